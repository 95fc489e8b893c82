//! Tests of scripts.

mod host;

//! Tests of transcript.

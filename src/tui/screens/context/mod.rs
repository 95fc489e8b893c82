//! context/mod

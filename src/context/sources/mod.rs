//! The files that feed the context.

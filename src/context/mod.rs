//! All that reaches the model.

pub mod estimate;
pub mod sources;

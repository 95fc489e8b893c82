//! The provider module.

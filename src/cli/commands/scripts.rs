//! The scripts commands.

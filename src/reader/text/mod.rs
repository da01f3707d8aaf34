//! Reads what is not HTML.

pub mod notebook;

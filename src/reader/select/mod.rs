//! Selects the part of a page that a call asks for.

mod names;
mod passages;
mod piece;
pub mod terms;

pub use piece::{Piece, Selection};

//! Selects the part of a page that a call asks for.
//!
//! A `piece` is a stretch of the text between two `cuts`, the section that a `fragment` names, or
//! the `passages` that match a query. The query is read as a `prompt`, whose `terms` and `names`
//! decide the `ranking`, and `packing` fits the best into the cap. `absence` finds the words that the
//! page lacks, and the `footer` says what was left out.

mod absence;
mod cuts;
mod footer;
mod fragment;
mod names;
mod packing;
mod passages;
mod piece;
mod prompt;
#[cfg(test)]
mod properties;
mod ranking;
mod terms;

pub use piece::{Piece, Selection};

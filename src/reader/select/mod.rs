//! Selects the part of a page that a call asks for.
//!
//! Without a query, a `piece` is a stretch of the text between two `cuts`. With one, `matches` builds
//! a single shape: an optional `lead`, and then the best passages in the room that is left. The lead
//! is our guess at what the `prompt` means: the section of a `fragment`, the entries with its
//! `names`, a span of releases, or the page's opening. The passages come from the `ranking` of its
//! `terms`, so a wrong guess costs only room. `packing` fits both into the cap, each passage under its
//! `path`. `absence` proves which words the page lacks, and the `footer` says what was left out.

mod absence;
mod cuts;
mod footer;
mod fragment;
mod lead;
mod matches;
mod names;
mod packing;
mod path;
mod piece;
mod prompt;
#[cfg(test)]
mod properties;
mod ranking;
mod terms;

pub use piece::{Piece, Selection};

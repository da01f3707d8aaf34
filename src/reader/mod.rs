//! Turns a body into a `Page`, and a `Page` into the `Piece` that one call returns.
//!
//! It is pure: it has no network, no clock and no runtime.

pub mod formats;
mod html;
pub mod page;
pub mod select;
mod text;

use crate::error::{Failure, Kind};

/// A failure of this one page, which another source may make up for.
pub fn page_failure(kind: Kind, cause: impl AsRef<str>) -> Failure {
    Failure::advise(
        kind,
        cause,
        "Trying again will not help. Try another source.",
    )
}

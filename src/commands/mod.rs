//! The commands.

pub mod doctor;
pub mod hook;
pub mod search;
pub mod serve;
pub mod setup;

use std::{fmt::Display, io::Write};

/// Prints a line. A reader that has left, as `head` does, is no error.
fn say(line: impl Display) {
    _ = writeln!(std::io::stdout(), "{line}");
}

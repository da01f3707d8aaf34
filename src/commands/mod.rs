//! The commands. Each reads its own input, calls a tool or `claude`, and prints.

pub mod adopt;
pub mod doctor;
pub mod fetch;
pub mod hook;
pub mod search;
pub mod serve;
pub mod setup;

use std::{
    fmt::Display,
    future::{Ready, ready},
    io::{self, IsTerminal, Write},
};

use serde::Serialize;

use crate::error::{CallError, Kind, Reader};

/// A reader that has left, as `head` does, is no error.
fn print_line(line: impl Display) {
    _ = writeln!(io::stdout(), "{line}");
}

fn print_json(value: &impl Serialize) {
    print_line(serde_json::to_string(value).expect("our wire types have only string keys"));
}

/// What `--json` prints for a failure.
#[derive(Serialize)]
struct ErrorReport {
    error: ErrorDetails,
}

#[derive(Serialize)]
struct ErrorDetails {
    kind: Kind,
    cause: String,
    hint: String,
}

/// Ends a command with the failure of its call.
fn fail(error: CallError, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        let details = ErrorDetails {
            kind: error.kind(),
            cause: error.cause(),
            hint: error.hint(Reader::Model),
        };
        print_json(&ErrorReport { error: details });
    }
    Err(error.into())
}

/// Shows each new message of a call's progress, if a person is watching.
fn progress_printer() -> impl FnMut(String) -> Ready<()> {
    let mut last = String::new();
    move |message| {
        if message != last && io::stderr().is_terminal() {
            _ = writeln!(io::stderr(), "{}…", message.trim_end_matches(['.', '…']));
        }
        last = message;
        ready(())
    }
}

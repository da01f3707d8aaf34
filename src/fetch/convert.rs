//! Makes a `Page` of a download, in a child copy of this program: the *converter*.
//!
//! A hostile page can keep a parser busy for minutes, or make it take all memory. A child can be
//! limited and cancelled, and it gives its memory back.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitCode, Output};

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::download::{Download, MAX_BODY_BYTES};
use crate::config::{Config, Secrets};
use crate::error::{Failure, Kind};
use crate::reader::formats::{self, Converted, Provenance, opens_with};
use crate::reader::page_failure;
use crate::system::call::time_left;
use crate::system::process::{self, Limits, Waiting};

/// What the launcher is given in place of a program.
pub const CONVERTER: &str = "__convert";
/// The text with its headings, links and anchors, as JSON.
const MAX_OUTPUT_BYTES: usize = 4 * MAX_BODY_BYTES;
/// Seconds of processor time, so that a busy machine does not make a page too complex.
const BASE_SECONDS: u64 = 5;
const SECONDS_PER_MEBIBYTE: u64 = 2;
/// The densest honest markup, a table of single digits, reserves most of this for each byte.
const MEMORY_PER_BYTE: u64 = 200;
const BASE_MEMORY: u64 = 128 << 20;

/// The converter reads the body, a newline, and then this as one line of JSON. So the server, which
/// keeps its memory, never copies a large body.
#[derive(Serialize, Deserialize)]
struct Job {
    provenance: Provenance,
    secrets: Secrets,
}

pub fn start_converter() -> Result<Waiting, Failure> {
    Waiting::start(process::command(CONVERTER)).map_err(child_failure)
}

pub async fn to_page(
    converter: Waiting,
    download: Download,
    config: &Config,
    deadline: Instant,
) -> Result<Converted, Failure> {
    let Download {
        mut provenance,
        mut body,
        ..
    } = download;
    if opens_with(&body, "%PDF-") || provenance.content_type.starts_with("application/pdf") {
        body = pdf_to_text(body, &config.program_folders, deadline).await?;
        provenance.content_type = "text/plain".into();
    }
    let secrets = config.secrets.clone();
    body.push(b'\n');
    serde_json::to_writer(
        &mut body,
        &Job {
            provenance,
            secrets,
        },
    )
    .map_err(|error| Failure::internal(error.to_string()))?;
    let mut limits = limits(deadline);
    limits.is_one_line = true;
    let output = converter
        .output(body, limits)
        .await
        .map_err(child_failure)?;
    match output.status.signal().map(Signal::try_from) {
        Some(Ok(Signal::SIGXCPU)) => Err(too_complex("processor time")),
        // A program aborts when it is refused memory.
        Some(Ok(Signal::SIGABRT)) => Err(too_complex("memory")),
        _ => {
            let crashed = |_| Failure::internal("the page's conversion crashed.");
            serde_json::from_slice(&output.stdout).map_err(crashed)?
        }
    }
}

fn too_complex(resource: &str) -> Failure {
    let cause = format!("the page is too complex: converting it needs too much {resource}.");
    page_failure(Kind::TooLarge, cause)
}

async fn pdf_to_text(
    pdf: Vec<u8>,
    folders: &[PathBuf],
    deadline: Instant,
) -> Result<Vec<u8>, Failure> {
    const PAGE_BREAK: u8 = 12;
    let Some(program) = process::find_programs("pdftotext", folders).next() else {
        let cause = "this is a PDF, and pdftotext was not found.";
        let action = "install pdftotext, which is in the package poppler or poppler-utils";
        return Err(Failure::fix(Kind::Unreadable, cause, action));
    };
    let mut command = process::command(program);
    command.args(["-q", "-enc", "UTF-8", "-", "-"]);
    let child = Waiting::start(command).map_err(child_failure)?;
    let output = child.output(pdf, limits(deadline)).await;
    let Output {
        status, mut stdout, ..
    } = output.map_err(child_failure)?;
    if !status.success() {
        let cause = "pdftotext could not read the PDF. It may be damaged or locked.";
        return Err(page_failure(Kind::Unreadable, cause));
    }
    if stdout.trim_ascii().is_empty() {
        let cause = "the PDF holds no text. It may be a scan.";
        return Err(page_failure(Kind::Unreadable, cause));
    }
    for byte in stdout.iter_mut().filter(|byte| **byte == PAGE_BREAK) {
        *byte = b'\n';
    }
    Ok(stdout)
}

fn limits(deadline: Instant) -> Limits {
    Limits {
        time: time_left(deadline),
        bytes: MAX_OUTPUT_BYTES,
        is_one_line: false,
    }
}

fn child_failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::TimedOut => {
            let cause = "the call timed out while the page was being converted.";
            let advice = "Try again when the machine is less busy, or try another source.";
            Failure::advise(Kind::Timeout, cause, advice)
        }
        io::ErrorKind::FileTooLarge => too_complex("space"),
        _ => process::spawn_failure(&error),
    }
}

/// The converter's whole life: a body and a job on stdin, and the outcome on stdout.
pub fn converter_main() -> ExitCode {
    match convert_stdin() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn convert_stdin() -> io::Result<()> {
    // Memory that is never touched costs nothing, and growing would copy.
    let mut input = Vec::with_capacity(1 << 20);
    io::stdin().read_to_end(&mut input)?;
    let body_len = input.iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
    let (body, job) = input.split_at(body_len);
    let Job {
        provenance,
        secrets,
    } = serde_json::from_slice(job)?;
    limit_resources(body_len as u64);
    let outcome = formats::read(body, provenance, &secrets);
    writeln!(io::stdout(), "{}", serde_json::to_string(&outcome)?)
}

/// Each call fails if the user's own limit is lower, and that then holds.
fn limit_resources(body_len: u64) {
    let seconds = BASE_SECONDS + SECONDS_PER_MEBIBYTE * (body_len >> 20);
    let memory = BASE_MEMORY + MEMORY_PER_BYTE * body_len;
    _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    _ = setrlimit(Resource::RLIMIT_CPU, seconds, seconds + 1);
    // macOS does not enforce this one.
    _ = setrlimit(Resource::RLIMIT_DATA, memory, memory);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A test over the wire would find the machine's own pdftotext, if it has one.
    #[tokio::test]
    async fn without_pdftotext_the_user_is_told_to_install_it() {
        let failure = pdf_to_text(Vec::new(), &[], Instant::now()).await;
        assert!(
            failure
                .unwrap_err()
                .to_string()
                .contains("install pdftotext")
        );
    }
}

//! Makes a `Page` of a download, in a child copy of this program: the *converter*.
//!
//! A hostile page can keep a parser busy for minutes, or make it take all memory. A child can be
//! limited and cancelled, and it gives its memory back.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::download::MAX_BODY_BYTES;
use crate::config::{Config, Secrets};
use crate::error::{Failure, Kind};
use crate::reader::{self, Converted, Provenance, page_failure, pdf};
use crate::system::call::time_left;
use crate::system::process::{self, Limits, Waiting};

/// The program name that makes the launcher run the converter, in place of an executable.
pub const CONVERTER: &str = "__convert";
/// The cap on the converter's output, which is the text with its outline and links, as JSON.
const MAX_OUTPUT_BYTES: usize = 8 * MAX_BODY_BYTES;
/// Seconds of processor time, so that a busy machine does not make a page too complex.
const BASE_SECONDS: u64 = 5;
const SECONDS_PER_MEBIBYTE: u64 = 2;
/// Bytes of memory for each byte of the body. A table of single digits, the densest real markup,
/// needs most of this.
const MEMORY_PER_BYTE: u64 = 200;
const BASE_MEMORY: u64 = 128 << 20;

/// The converter reads this as one line of JSON, and then the body.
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
    body: &[u8],
    mut provenance: Provenance,
    config: &Config,
    deadline: Instant,
) -> Result<Converted, Failure> {
    let mut body = Cow::Borrowed(body);
    if body.trim_ascii_start().starts_with(b"%PDF-")
        || provenance.content_type.starts_with(pdf::MEDIA_TYPE)
    {
        body = pdf_to_text(&body, &config.program_dirs, deadline)
            .await?
            .into_bytes()
            .into();
        provenance.content_type = format!("{}; charset=utf-8", pdf::MEDIA_TYPE);
    }
    let job = Job {
        provenance,
        secrets: config.secrets.clone(),
    };
    let job = serde_json::to_vec(&job).map_err(|error| Failure::internal(error.to_string()))?;
    let input = [job.as_slice(), b"\n", &body].concat();
    let output = converter
        .output(input, limits(deadline))
        .await
        .map_err(child_failure)?;
    match output.status.signal().map(Signal::try_from) {
        Some(Ok(Signal::SIGXCPU)) => Err(too_complex("processor time")),
        // A program aborts when it is refused memory.
        Some(Ok(Signal::SIGABRT)) => Err(too_complex("memory")),
        Some(Ok(signal @ (Signal::SIGKILL | Signal::SIGTERM))) => {
            let cause = format!("the process that converts the page was killed ({signal}).");
            Err(Failure::advise(
                Kind::Unknown,
                cause,
                "The machine may be short of memory. Try again.",
            ))
        }
        _ => read_outcome(&output.stdout),
    }
}

fn read_outcome(json: &[u8]) -> Result<Converted, Failure> {
    let crashed = |_| Failure::internal("the page's conversion crashed.");
    let mut outcome = serde_json::from_slice(json).map_err(crashed)?;
    if let Ok(Converted::Page(page) | Converted::PartOfThread(page)) = &mut outcome {
        page.size_in_bytes = json.len();
    }
    outcome
}

fn too_complex(resource: &str) -> Failure {
    let cause = format!("the page is too complex: converting it needs too much {resource}.");
    page_failure(Kind::TooLarge, cause)
}

async fn pdf_to_text(
    pdf: &[u8],
    directories: &[PathBuf],
    deadline: Instant,
) -> Result<String, Failure> {
    let Some(program) = process::find_programs("pdftotext", directories).next() else {
        let cause = "this is a PDF, and pdftotext was not found.";
        let action = "install pdftotext, which is in the package poppler or poppler-utils";
        return Err(Failure::fix(Kind::Unreadable, cause, action));
    };
    let (text, laid_out) = tokio::join!(
        run_pdftotext(&program, &[], pdf, deadline),
        run_pdftotext(&program, &["-layout"], pdf, deadline),
    );
    let text = text?;
    if text.trim().is_empty() {
        let cause = "the PDF holds no text. It may be a scan.";
        return Err(page_failure(Kind::Unreadable, cause));
    }
    Ok(pdf::merge(&text, &laid_out.unwrap_or_default()))
}

async fn run_pdftotext(
    program: &Path,
    options: &[&str],
    pdf: &[u8],
    deadline: Instant,
) -> Result<String, Failure> {
    let mut command = process::command(program);
    command
        .args(options)
        .args(["-q", "-enc", "UTF-8", "-", "-"]);
    let child = Waiting::start(command).map_err(child_failure)?;
    let output = child
        .output(pdf.into(), limits(deadline))
        .await
        .map_err(child_failure)?;
    if !output.status.success() {
        let cause = "pdftotext could not read the PDF. It may be damaged or locked.";
        return Err(page_failure(Kind::Unreadable, cause));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn limits(deadline: Instant) -> Limits {
    Limits {
        time: time_left(deadline),
        bytes: MAX_OUTPUT_BYTES,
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

/// The converter's `main`. It reads a job and a body from stdin, and writes the outcome to stdout.
pub fn converter_main() -> ExitCode {
    match convert_stdin() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn convert_stdin() -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    let mut job = String::new();
    stdin.read_line(&mut job)?;
    let mut body = Vec::new();
    stdin.read_to_end(&mut body)?;
    limit_resources((job.len() + body.len()) as u64);
    let Job {
        provenance,
        secrets,
    } = serde_json::from_str(&job)?;
    let outcome = reader::read(&body, provenance, &secrets);
    writeln!(io::stdout(), "{}", serde_json::to_string(&outcome)?)
}

/// `setrlimit` fails if the user's own limit is lower. That limit then applies, so the error is
/// ignored.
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
        let failure = pdf_to_text(&[], &[], Instant::now()).await;
        assert!(
            failure
                .unwrap_err()
                .to_string()
                .contains("install pdftotext")
        );
    }
}

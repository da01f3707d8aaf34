//! Makes a `Page` of a download.
//!
//! HTML and Markdown are parsed in a child copy of this program. A parser can take minutes over a
//! hostile page and cannot be cancelled on a thread. A child can, and it gives its memory back.

use std::{
    env,
    io::{self, Read, Write},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::process::Command;
use url::Url;

use super::{
    charset,
    download::{self, Download, MAX_BODY_BYTES},
    html,
    page::Page,
    page_failure,
};
use crate::{
    config::FetchSettings,
    error::{Failure, Hint, Kind},
    system::{
        process::{self, Limits},
        secrets::scrub,
    },
};

/// The child's only argument.
const CHILD_ARGUMENT: &str = "__convert";
const LIMITS: Limits = Limits {
    time: Duration::from_secs(5),
    // The text with its links and anchors, as JSON.
    bytes: 3 * MAX_BODY_BYTES,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Html,
    Markdown,
    /// Plain text, JSON or source code.
    Text,
    Pdf,
}

/// What the child reads.
#[derive(Serialize, Deserialize)]
struct Job {
    url: Url,
    source: Source,
}

#[derive(Serialize, Deserialize)]
enum Source {
    Html(String),
    Markdown(String),
}

#[derive(Serialize, Deserialize)]
pub enum Converted {
    Page(Page),
    /// The page only says where its content has moved to.
    Redirect(Url),
}

pub async fn to_page(download: Download, settings: &FetchSettings) -> Result<Converted, Failure> {
    let format =
        format_of(&download).ok_or_else(|| download::unreadable_type(&download.content_type))?;
    let Download {
        url,
        content_type,
        body,
    } = download;
    let text = match format {
        Format::Html => scrub(charset::decode_html(&body, &content_type)),
        Format::Markdown | Format::Text => scrub(charset::decode_text(&body, &content_type)),
        Format::Pdf => pdf_to_text(body, settings).await?,
    };
    if text.chars().all(|c| c.is_whitespace() || c.is_control()) {
        let cause = match format {
            Format::Pdf => "the PDF holds no text. It may be a scan.",
            _ => "the page is empty.",
        };
        return Err(page_failure(Kind::Unreadable, cause));
    }
    match format {
        Format::Html => {
            run_child(Job {
                url,
                source: Source::Html(text),
            })
            .await
        }
        Format::Markdown => {
            run_child(Job {
                url,
                source: Source::Markdown(text),
            })
            .await
        }
        Format::Text | Format::Pdf => Ok(Converted::Page(Page::from_text(url, &text))),
    }
}

/// `None` for what cannot be read.
fn format_of(download: &Download) -> Option<Format> {
    let Download {
        url,
        content_type,
        body,
    } = download;
    let opens_with = |prefix: &[u8]| {
        let opening = body.trim_ascii_start().get(..prefix.len());
        opening.is_some_and(|opening| opening.eq_ignore_ascii_case(prefix))
    };
    let media_type = content_type.split(';').next()?.trim();
    let is_text =
        media_type.starts_with("text/") || (!body.contains(&0) && str::from_utf8(body).is_ok());
    // Servers often give no type, or a general one, to Markdown, source code and PDFs.
    match media_type {
        _ if opens_with(b"%PDF-") => Some(Format::Pdf),
        "application/pdf" => Some(Format::Pdf),
        "text/html" | "application/xhtml+xml" => Some(Format::Html),
        "text/markdown" | "text/x-markdown" => Some(Format::Markdown),
        "" if opens_with(b"<!doctype html") || opens_with(b"<html") => Some(Format::Html),
        _ if is_text && url.path().to_lowercase().ends_with(".md") => Some(Format::Markdown),
        _ if is_text || content_type.contains("charset=") => Some(Format::Text),
        _ => None,
    }
}

async fn pdf_to_text(pdf: Vec<u8>, settings: &FetchSettings) -> Result<String, Failure> {
    let mut candidates = settings
        .search_path
        .iter()
        .map(|folder| folder.join("pdftotext"));
    let Some(program) = candidates.find_map(|candidate| which::which(candidate).ok()) else {
        let cause = "this is a PDF, and pdftotext is not on PATH.";
        let hint = Hint::fix("install pdftotext, which is in the package poppler or poppler-utils");
        return Err(Failure::new(Kind::Unreadable, cause, hint));
    };
    let mut command = Command::new(program);
    command.args(["-q", "-enc", "UTF-8", "-", "-"]);
    let output = process::output(command, pdf, LIMITS)
        .await
        .map_err(conversion_failure)?;
    if !output.succeeded {
        return Err(page_failure(
            Kind::Unreadable,
            "pdftotext could not read the PDF. It may be damaged or locked.",
        ));
    }
    let page_break = '\u{C}';
    Ok(scrub(output.stdout).replace(page_break, "\n"))
}

async fn run_child(job: Job) -> Result<Converted, Failure> {
    let input = serde_json::to_vec(&job).map_err(|error| Failure::internal(error.to_string()))?;
    drop(job);
    let mut command = Command::new(own_program().map_err(conversion_failure)?);
    command.arg(CHILD_ARGUMENT);
    let output = process::output(command, input, LIMITS)
        .await
        .map_err(conversion_failure)?;
    serde_json::from_slice(&output.stdout)
        .map_err(|_| Failure::internal("the page's conversion crashed."))?
}

/// On Linux, this still works after an upgrade has replaced the file.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        env::current_exe()
    }
}

fn conversion_failure(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::TimedOut => {
            let cause = format!(
                "the page is too complex: converting it took over {} s.",
                LIMITS.time.as_secs()
            );
            page_failure(Kind::TooLarge, cause)
        }
        io::ErrorKind::FileTooLarge => download::too_large(),
        _ => {
            let hint = Hint::retry_or_fix("restart the client, in case agy-search was upgraded");
            Failure::new(
                Kind::Unknown,
                format!("the page's conversion could not start: {error}"),
                hint,
            )
        }
    }
}

pub fn is_child() -> bool {
    env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == CHILD_ARGUMENT)
}

/// The child's whole life: a job on stdin, and its outcome on stdout.
pub fn child_main() -> ExitCode {
    let convert = || -> io::Result<()> {
        let mut input = Vec::new();
        io::stdin().read_to_end(&mut input)?;
        let Job { url, source } = serde_json::from_slice(&input)?;
        let outcome = match source {
            Source::Html(html) => html::convert(url, &html),
            Source::Markdown(markdown) => Ok(Converted::Page(Page::from_markdown(url, &markdown))),
        };
        let mut stdout = io::stdout();
        stdout.write_all(&serde_json::to_vec(&outcome)?)?;
        stdout.flush()
    };
    if convert().is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

#[cfg(test)]
mod tests {
    use super::{Format::*, *};

    #[test]
    fn formats() {
        for (path, content_type, body, expected) in [
            ("/", "text/html; charset=gbk", &b"\xb3\xb1"[..], Some(Html)),
            ("/", "", b"\n<!DOCTYPE HTML>", Some(Html)),
            ("/a.html", "text/plain", b"<html>", Some(Text)),
            ("/README.md", "text/plain", b"# A", Some(Markdown)),
            ("/", "application/json", b"{}", Some(Text)),
            (
                "/a.rs",
                "application/octet-stream",
                b"fn f() {}",
                Some(Text),
            ),
            ("/a", "application/octet-stream", b"%PDF-1.7\0", Some(Pdf)),
            ("/a.zip", "application/zip", b"PK\x03\x04\0", None),
        ] {
            let download = Download {
                url: format!("https://a.test{path}").parse().unwrap(),
                content_type: content_type.into(),
                body: body.into(),
            };
            assert_eq!(format_of(&download), expected, "{path} {content_type}");
        }
    }
}

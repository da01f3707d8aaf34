//! Makes a `Page` of a download.
//!
//! The work is done in a child copy of this program. A parser can take minutes over a hostile page
//! and cannot be cancelled on a thread. A child can, and it gives its memory back.

use std::{
    io::{self, Read, Write},
    process::ExitCode,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    charset,
    download::{self, Download, MAX_BODY_BYTES},
    html,
    page::Page,
    page_failure,
};
use crate::{
    config::{Config, FetchSettings, Secrets},
    error::{Failure, Hint, Kind},
    system::process::{self, Limits},
};

/// The child's only argument.
pub const CONVERTER: &str = "__convert";
const LIMITS: Limits = Limits {
    time: Duration::from_secs(5),
    // The text with its links and anchors, as JSON.
    bytes: 3 * MAX_BODY_BYTES,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Format {
    Html,
    Markdown,
    /// Plain text, JSON or source code.
    Text,
    Pdf,
}

/// The child reads the body as it was downloaded, a newline, and then this as one line of JSON. So
/// the server, which keeps its memory, never copies a large body.
#[derive(Serialize, Deserialize)]
struct Job {
    url: Url,
    content_type: String,
    format: Format,
    secrets: Secrets,
}

#[derive(Serialize, Deserialize)]
pub enum Converted {
    Page(Page),
    /// The page only says where its content has moved to.
    Redirect(Url),
}

pub async fn to_page(download: Download, config: &Config) -> Result<Converted, Failure> {
    let format =
        format_of(&download).ok_or_else(|| download::unreadable_type(&download.content_type))?;
    let Download {
        url,
        content_type,
        mut body,
    } = download;
    if format == Format::Pdf {
        body = pdf_to_text(body, &config.fetch).await?;
    }
    let secrets = config.secrets.clone();
    run_child(
        body,
        &Job {
            url,
            content_type,
            format,
            secrets,
        },
    )
    .await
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

async fn pdf_to_text(pdf: Vec<u8>, settings: &FetchSettings) -> Result<Vec<u8>, Failure> {
    let Some(program) = process::find_programs("pdftotext", &settings.search_path).next() else {
        let cause = "this is a PDF, and pdftotext is not on PATH.";
        let action = "install pdftotext, which is in the package poppler or poppler-utils";
        return Err(Failure::fix(Kind::Unreadable, cause, action));
    };
    let mut command = process::command(program);
    command.args(["-q", "-enc", "UTF-8", "-", "-"]);
    let output = process::output(command, pdf, LIMITS)
        .await
        .map_err(conversion_failure)?;
    if !output.status.success() {
        return Err(page_failure(
            Kind::Unreadable,
            "pdftotext could not read the PDF. It may be damaged or locked.",
        ));
    }
    Ok(output.stdout)
}

async fn run_child(body: Vec<u8>, job: &Job) -> Result<Converted, Failure> {
    let mut input = body;
    input.push(b'\n');
    serde_json::to_writer(&mut input, job).map_err(|error| Failure::internal(error.to_string()))?;
    let command = process::command(CONVERTER);
    let output = process::output(command, input, LIMITS)
        .await
        .map_err(conversion_failure)?;
    serde_json::from_slice(&output.stdout)
        .map_err(|_| Failure::internal("the page's conversion crashed."))?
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

/// The child's whole life: a body and a job on stdin, and the outcome on stdout.
pub fn converter_main() -> ExitCode {
    let run = || -> io::Result<()> {
        let mut input = Vec::new();
        io::stdin().read_to_end(&mut input)?;
        let body_len = input.iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
        let (body, job) = input.split_at(body_len);
        let outcome = convert(body, serde_json::from_slice(job)?);
        let mut stdout = io::stdout();
        stdout.write_all(&serde_json::to_vec(&outcome)?)?;
        stdout.flush()
    };
    if run().is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn convert(body: &[u8], job: Job) -> Result<Converted, Failure> {
    const PAGE_BREAK: char = '\u{C}';
    let text = job.secrets.hide_in(match job.format {
        Format::Html => charset::decode_html(body, &job.content_type),
        Format::Markdown | Format::Text => charset::decode_text(body, &job.content_type),
        Format::Pdf => String::from_utf8_lossy(body).replace(PAGE_BREAK, "\n"),
    });
    let is_blank = text.chars().all(|c| c.is_whitespace() || c.is_control());
    match job.format {
        Format::Pdf if is_blank => Err(page_failure(
            Kind::Unreadable,
            "the PDF holds no text. It may be a scan.",
        )),
        _ if is_blank => Err(page_failure(Kind::Unreadable, "the page is empty.")),
        Format::Html => html::convert(job.url, &text),
        Format::Markdown => Ok(Converted::Page(Page::from_markdown(job.url, &text))),
        Format::Text | Format::Pdf => Ok(Converted::Page(Page::from_text(job.url, &text))),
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

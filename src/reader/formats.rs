//! Decodes a body, and reads it as HTML or as a text file. Binary data becomes an error.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::{Converted, Provenance, github, html, notices, page_failure, text};
use crate::config::Secrets;
use crate::error::{Failure, Kind};
use crate::text::clip;

/// How much of a body declares its encoding, and shows whether it is text.
const SAMPLE_BYTES: usize = 16 << 10;
/// Compressed data has one control character in ten, and text next to none.
const MAX_CONTROL_SHARE: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Html,
    Xhtml,
    Text,
}

pub fn read(body: &[u8], provenance: Provenance, secrets: &Secrets) -> Result<Converted, Failure> {
    let Provenance {
        url,
        content_type,
        mut later_comments,
    } = provenance;
    // Some servers send the header twice.
    let media_type = content_type
        .split([';', ','])
        .next()
        .unwrap_or_default()
        .trim();
    let sample = String::from_utf8_lossy(&body[..body.len().min(SAMPLE_BYTES)]);
    let format = format_of(media_type, &sample);
    let encoding =
        declared_encoding(&content_type, &sample, format).unwrap_or_else(|| detect_encoding(body));
    let (text, ..) = encoding.decode(body);
    if is_binary(&text) || (!media_type.starts_with("text/") && text.contains('\0')) {
        return Err(unreadable_type(&content_type));
    }
    let secrets = secrets.for_pages();
    let text = secrets.hide_in(text.into_owned());
    for reply in later_comments
        .iter_mut()
        .flat_map(|comments| &mut comments.replies)
    {
        *reply = secrets.hide_in(std::mem::take(reply));
    }
    if text.chars().all(|c| c.is_whitespace() || c.is_control()) {
        return Err(page_failure(Kind::Unreadable, "the page is empty."));
    }
    let document = match format {
        Format::Html => html::parse(&text),
        Format::Xhtml => html::parse_xhtml(&text),
        Format::Text => {
            return Ok(Converted::Page(Box::new(text::read(
                url, media_type, &text,
            ))));
        }
    };
    if github::is_page(&url) {
        return github::read(url, &document, later_comments);
    }
    notices::judge(html::convert(url, &document))
}

fn format_of(media_type: &str, sample: &str) -> Format {
    let looks_like_html = || {
        let opening = sample
            .trim_start_matches(['\u{FEFF}', ' ', '\t', '\r', '\n'])
            .to_lowercase();
        opening.starts_with('<')
            && (opening.contains("<!doctype html") || opening.contains("<html"))
    };
    match media_type {
        "text/html" => Format::Html,
        "application/xhtml+xml" => Format::Xhtml,
        "" | "application/gzip" | "application/x-gzip" if looks_like_html() => Format::Html,
        _ => Format::Text,
    }
}

/// A byte order mark wins over all of these, when the body is decoded.
fn declared_encoding(
    content_type: &str,
    sample: &str,
    format: Format,
) -> Option<&'static Encoding> {
    if let Some(encoding) = encoding_after("charset", content_type) {
        return Some(encoding);
    }
    if content_type.contains("json") {
        return Some(UTF_8);
    }
    let metas = if format == Format::Text {
        Vec::new()
    } else {
        html::declared_encodings(sample)
    };
    let in_meta = metas
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    let prolog = sample
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split('>').next());
    let declared = in_meta.or_else(|| encoding_after("encoding", prolog?))?;
    // A declaration that reads as ASCII cannot be in the UTF-16 that it may name.
    Some(declared.output_encoding())
}

fn detect_encoding(body: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(body, true);
    detector.guess(None, Utf8Detection::Allow)
}

/// Reads `name=label`.
fn encoding_after(name: &str, text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once(name)?;
    let value = rest.trim_start().strip_prefix('=')?;
    let label = value
        .split(['"', '\'', ';', ' '])
        .find(|part| !part.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// The text of a terminal has its own controls, from the bell to the escape.
fn is_binary(text: &str) -> bool {
    let sample = &text.as_bytes()[..text.len().min(SAMPLE_BYTES)];
    let is_control = |byte: &&u8| matches!(byte, 0..=6 | 14..=26 | 28..=31);
    sample.iter().filter(is_control).count() > 1 + sample.len() / MAX_CONTROL_SHARE
}

pub fn unreadable_type(content_type: &str) -> Failure {
    let what = match content_type {
        "" => "binary data".into(),
        _ if content_type.starts_with("text/") => format!("binary data sent as {content_type}"),
        _ => content_type.to_owned(),
    };
    let what = clip(&what, 80);
    let cause = format!("this is {what}, and only web pages, text and PDFs can be read.");
    page_failure(Kind::Unreadable, cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text, the URL that it redirects to, or the error.
    fn outcome(path: &str, content_type: &str, body: &[u8]) -> String {
        let provenance = Provenance {
            url: format!("https://a.test/docs{path}").parse().unwrap(),
            content_type: content_type.into(),
            later_comments: None,
        };
        match read(body, provenance, &Secrets::default()) {
            Ok(Converted::Page(page) | Converted::PartOfThread(page)) => {
                if page.notes.is_empty() {
                    page.text
                } else {
                    page.notes.join(" ")
                }
            }
            Ok(Converted::Redirect(target)) => target.into(),
            Ok(Converted::RobotCheck(_)) => "checks for robots".into(),
            Err(failure) => failure.to_string(),
        }
    }

    #[test]
    #[rustfmt::skip]
    fn declarations() {
        let gbk = b"\xb3\xb1".as_slice();
        let utf8 = "潮".as_bytes();
        for (content_type, head, word) in [
            ("text/html; charset=\"gbk\"", "<meta charset=utf-8>", gbk),
            ("text/html", "<META charset = 'GB2312'/>", gbk),
            ("text/html", "<meta name=x><meta http-equiv=content-type content=\"text/html; charset=gbk\">", gbk),
            ("text/html; charset=gbk", "\u{FEFF}", utf8),
            ("text/html; charset=none", "<meta charset=utf-16>", utf8),
            ("text/html", "<script charset=gbk></script>", utf8),
            ("text/html", "<!-- <meta charset=gbk> --><script>'<meta charset=gbk>'</script>", utf8),
            ("text/html", "<meta charset=none><meta charset=gbk>", gbk),
            ("text/html", "<link charset=gbk><meta name=keywords content='charset=gbk'><meta charset=utf-8>", utf8),
            ("text/plain", "", b"\xb6\xc9\xc2\xd6\xc3\xbf\xcc\xec\xc9\xcf\xce\xe7\xb3\xf6\xb7\xa2\xa3\xac\xd5\xc7\xb3\xb1"),
            ("application/atom+xml", "<?xml version='1.0' encoding='GBK'?>", gbk),
        ] {
            let text = outcome("/", content_type, &[head.as_bytes(), word].concat());
            assert!(text.ends_with('潮'), "{content_type} {head}: {text}");
        }
    }

    #[test]
    #[rustfmt::skip]
    fn formats() {
        let picture = format!("![a](data:image/png;base64,{}) b", "Ab+/".repeat(99));
        for (path, content_type, body, expected) in [
            ("/", "", &b"\n<!DOCTYPE HTML>a"[..], "a"),
            ("/a.html", "text/plain", b"<html>", "<html>"),
            ("/a.rs", "application/octet-stream", b"fn f() {}", "fn f() {}"),
            ("/", "text/plain", b"a\rb\r\nc", "a\nb\nc"),
            ("/", "application/xhtml+xml", b"<html><head><script/><title/></head><body><p>a&nbsp;b</p></body></html>", "a b"),
            ("/", "text/plain", br#"["\u6f6e \ud83c\udf0a \\u6f6e \u0022 \u009b"]"#, r#"["潮 🌊 \\u6f6e \u0022 \u009b"]"#),
            ("/a.py", "text/plain", br#"a = "\u6f6e""#, r#"a = "\u6f6e""#),
            ("/a.md", "", picture.as_bytes(), "![a](data:image/png;base64,[396 characters of picture or other data left out]) b"),
        ] {
            assert_eq!(outcome(path, content_type, body), expected, "{path} {content_type}");
        }
    }

    #[test]
    #[rustfmt::skip]
    fn what_is_not_the_page() {
        let article = format!("<h1>Are you human?</h1>{}", "<p>Sites ask that to keep programs out.".repeat(20));
        for (content_type, body, expected) in [
            ("application/zip", "PK\x03\x04\0", "this is application/zip"),
            ("application/zip; charset=utf-8", "PK\x03\x04\0", "this is application/zip"),
            ("text/html", "\x01PNG\x1a\0\0", "binary data sent as text/html"),
            ("text/html", "<div id=root></div><script src=a.js></script>", "needs JavaScript"),
            ("text/html", "<noscript>Please enable JavaScript.</noscript><script></script>", "needs JavaScript"),
            ("text/html", "<noscript>It requires JavaScript. <a href=/p.md>Text</a></noscript><script></script>", "Markdown at https://a.test/p.md"),
            ("text/html", "<link rel=alternate type=text/markdown href=?raw><script></script>", "Markdown at https://a.test/docs/page?raw"),
            ("text/html", "<p>Loading…</p><script></script>", "needs JavaScript"),
            ("text/html", "<meta name=description content='On tides.'><a href=/>Home</a>", "It describes itself as “On tides.”"),
            ("text/html", "<meta property=og:description content='On tides.'><script></script>", "content. It describes itself as “On tides.”"),
            ("text/html", &format!("<meta name=description content='On tides.'>{article}"), "# Are you human?"),
            ("text/html", "<img src=a.png>", "has no text"),
            ("text/html", "<p>Confirm that you’re not a robot.", "checks for robots"),
            ("text/html", "<title>安全验证</title><p>请拖动滑块", "checks for robots"),
            ("text/html", "<p>Unusual traffic delays the ferry.", "delays the ferry"),
            ("text/html", &article, "# Are you human?"),
            ("text/html", "<meta http-equiv=Refresh content=\"0;URL='../new'\">Moved", "https://a.test/new"),
            ("text/html", "<meta http-equiv=refresh content='0.5, /new?url=a'>", "https://a.test/new?url=a"),
            ("text/html", "<meta http-equiv=refresh content=30>Scores", "Scores"),
            ("text/html", "<meta http-equiv=refresh content='900;url=/out'>Scores", "Scores"),
            ("text/html", "<p>A JavaScript library that you need.<script></script>", "library"),
            ("text/html", &format!("<h1>Ports</h1><script>{}</script>", "go();".repeat(999)), "may need JavaScript"),
        ] {
            let outcome = outcome("/page", content_type, body.as_bytes());
            assert!(outcome.contains(expected), "{body}: {outcome}");
        }
    }
}

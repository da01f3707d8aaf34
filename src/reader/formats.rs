//! Reads a body as what it is: HTML, Markdown, a notebook or other text. What is not the page, such
//! as binary data or a check for robots, becomes an error.
//!
//! A body is decoded as it declares, and otherwise as UTF-8. No encoding is guessed.

use encoding_rs::{Encoding, UTF_8};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use url::Url;

use super::page::Page;
use super::text::notebook;
use super::{html, page_failure};
use crate::config::Secrets;
use crate::error::{Failure, Kind};
use crate::json;
use crate::text::{char_count, clip, one_line};

/// How much of a body shows its encoding, and whether it is text.
const SAMPLE_BYTES: usize = 16 << 10;
/// Compressed data has one control character in ten, and text next to none.
const MAX_CONTROL_SHARE: usize = 30;
/// A page with less text than this may be just a notice, such as "Redirecting" or "Enable JavaScript".
const MAX_NOTICE_CHARS: usize = 300;
/// A check for robots says less than this. An article about such checks says more.
const MAX_CHECK_CHARS: usize = 600;
/// As long as "Loading…", with the name of the app.
const MAX_PLACEHOLDER_CHARS: usize = 30;
/// Shorter data may be an example that the text explains.
const MIN_PICTURE_BYTES: usize = 200;
#[rustfmt::skip]
const CHECK_PHRASES: &[&str] = &[
    "you are human", "you're human", "you are a human", "you are not a robot", "you're not a robot",
    "you are not a bot", "you're not a bot", "are you a robot", "are you human", "human verification",
    "checking your browser", "verifying your browser", "complete the security check",
    "complete the captcha", "solve the captcha", "unusual traffic",
    "环境异常", "完成验证", "安全验证", "人机验证", "访问验证", "滑块验证", "拖动滑块", "是真人", "不是机器人",
];
#[rustfmt::skip]
const DEMANDS: &[&str] = &["enable", "require", "need", "turn on", "disabled", "启用", "开启"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Html,
    Xhtml,
    Markdown,
    /// Plain text, XML, JSON or source code.
    Text,
}

/// What is known of a body.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provenance {
    /// The address after all redirects.
    pub url: Url,
    /// The header, in lower case and with its parameters. Empty if there was none.
    pub content_type: String,
}

#[derive(Serialize, Deserialize)]
pub enum Converted {
    Page(Box<Page>),
    /// The page only says where its content has moved to.
    Redirect(Url),
    /// The words of a check for robots, which stands in place of the page.
    RobotCheck(String),
}

pub fn read(body: &[u8], provenance: Provenance, secrets: &Secrets) -> Result<Converted, Failure> {
    let format = format_of(&provenance, body);
    let text = secrets
        .for_pages()
        .hide_in(decode(body, &provenance.content_type, format)?);
    if text.chars().all(|c| c.is_whitespace() || c.is_control()) {
        return Err(page_failure(Kind::Unreadable, "the page is empty."));
    }
    let url = provenance.url;
    let page = match format {
        Format::Html => return judge(html::convert(url, html::parse(text))),
        Format::Xhtml => return judge(html::convert(url, html::parse_xhtml(text))),
        Format::Markdown => Page::from_markdown(url, &without_pictures(&text)),
        Format::Text => match notebook::to_markdown(&text) {
            Some(markdown) => Page::from_markdown(url, &without_pictures(&markdown)),
            // A query must find what Python and PHP write as escapes.
            None if is_json(&provenance.content_type, &text) => {
                Page::from_text(url, &without_pictures(&json::unescape_letters(&text)))
            }
            None => Page::from_text(url, &without_pictures(&text)),
        },
    };
    Ok(Converted::Page(Box::new(page)))
}

pub fn opens_with(body: &[u8], prefix: &str) -> bool {
    let opening = body.trim_ascii_start().get(..prefix.len());
    opening.is_some_and(|opening| opening.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// Servers often give no type, or a general one, to Markdown and source code.
fn format_of(provenance: &Provenance, body: &[u8]) -> Format {
    match provenance
        .content_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
    {
        "text/html" => Format::Html,
        "application/xhtml+xml" => Format::Xhtml,
        "text/markdown" | "text/x-markdown" => Format::Markdown,
        "" if opens_with(body, "<!doctype html") || opens_with(body, "<html") => Format::Html,
        _ if provenance.url.path().to_lowercase().ends_with(".md") => Format::Markdown,
        _ => Format::Text,
    }
}

fn decode(body: &[u8], content_type: &str, format: Format) -> Result<String, Failure> {
    let in_body = || {
        let sample = String::from_utf8_lossy(&body[..body.len().min(SAMPLE_BYTES)]);
        let prolog = sample
            .strip_prefix("<?xml")
            .and_then(|rest| rest.split('>').next());
        let mut encoding = prolog.and_then(|prolog| encoding_after("encoding", prolog));
        if matches!(format, Format::Html | Format::Xhtml) {
            let metas = html::charset_declarations(&sample);
            encoding = metas
                .iter()
                .find_map(|meta| encoding_after("charset", meta))
                .or(encoding);
        }
        // A declaration that reads as ASCII cannot be in the UTF-16 that it may name.
        encoding.map(Encoding::output_encoding)
    };
    let declared = encoding_after("charset", content_type).or_else(in_body);
    let (text, _, has_errors) = declared.unwrap_or(UTF_8).decode(body);

    let is_typed_as_text = content_type.starts_with("text/") || format == Format::Xhtml;
    let is_sound = is_typed_as_text || declared.is_some() || !(has_errors || text.contains('\0'));
    if !is_sound || is_binary(&text) {
        return Err(unreadable_type(content_type));
    }
    Ok(text.into_owned())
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

fn is_json(content_type: &str, text: &str) -> bool {
    content_type.contains("json") || serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Puts a short mark in place of the data of each `data:image/png;base64,…`.
fn without_pictures(text: &str) -> String {
    const BEFORE_DATA: &str = ";base64,";
    let mut parts = text.split(BEFORE_DATA);
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest =
            part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+/=".contains(c));
        let length = part.len() - rest.len();
        kept += BEFORE_DATA;
        if length < MIN_PICTURE_BYTES {
            kept += part;
        } else {
            kept += &format!("[{length} characters of picture or other data left out]{rest}");
        }
    }
    kept
}

/// A short page may only stand in the way of the real one.
fn judge(web_page: html::WebPage) -> Result<Converted, Failure> {
    let page = web_page.page;
    let length = char_count(&page.text);
    if length <= MAX_NOTICE_CHARS
        && let Some(target) = web_page
            .refresh
            .and_then(|refresh| page.address_of(refresh_target(&refresh)))
        && target != page.url
    {
        return Ok(Converted::Redirect(target));
    }
    if length <= MAX_CHECK_CHARS && is_check_for_robots(&page) {
        return Ok(Converted::RobotCheck(page.text));
    }
    if length <= MAX_NOTICE_CHARS && web_page.has_scripts && is_javascript_shell(&page.text) {
        let advice = "Try another source, or a plain version such as the site's API or repository.";
        let cause = "the page needs JavaScript to show its content.";
        return Err(Failure::advise(Kind::Unreadable, cause, advice));
    }
    if page.text.is_empty() {
        let cause = "the page has no text. It may need JavaScript.";
        return Err(page_failure(Kind::Unreadable, cause));
    }
    Ok(Converted::Page(Box::new(page)))
}

/// The address in `0; url=/new`, where `url=` is optional. It is empty for the page itself.
fn refresh_target(refresh: &str) -> &str {
    let rest = refresh.trim_start_matches(|c: char| c.is_ascii_digit() || " .".contains(c));
    let rest = rest.trim_start_matches([';', ',', ' ']);
    let target = match rest.split_once('=') {
        Some((name, target)) if name.trim().eq_ignore_ascii_case("url") => target,
        _ => rest,
    };
    target.trim_matches([' ', '"', '\''])
}

fn is_check_for_robots(page: &Page) -> bool {
    let words = one_line(&format!("{} {}", page.title, page.text));
    let words = words.to_lowercase().replace('’', "'");
    CHECK_PHRASES.iter().any(|phrase| words.contains(phrase))
}

fn is_javascript_shell(text: &str) -> bool {
    let text = text.to_lowercase();
    let is_demand = text.contains("javascript") && DEMANDS.iter().any(|word| text.contains(word));
    let is_placeholder = char_count(&text) <= MAX_PLACEHOLDER_CHARS
        && (text.contains("loading") || text.contains("加载"));
    text.is_empty() || is_placeholder || is_demand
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

    /// The text, the address that it redirects to, or the error.
    fn outcome(path: &str, content_type: &str, body: &[u8]) -> String {
        let provenance = Provenance {
            url: format!("https://a.test/docs{path}").parse().unwrap(),
            content_type: content_type.into(),
        };
        match read(body, provenance, &Secrets::default()) {
            Ok(Converted::Page(page)) => page.text,
            Ok(Converted::Redirect(target)) => target.into(),
            Ok(Converted::RobotCheck(_)) => "checks for robots".into(),
            Err(failure) => failure.cause,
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
            ("text/html", "<p>Loading…</p><script></script>", "needs JavaScript"),
            ("text/html", "<img src=a.png>", "has no text"),
            ("text/html", "<p>Confirm that you’re not a robot.", "checks for robots"),
            ("text/html", "<title>安全验证</title><p>请稍候", "checks for robots"),
            ("text/html", &article, "# Are you human?"),
            ("text/html", "<meta http-equiv=Refresh content=\"0;URL='../new'\">Moved", "https://a.test/new"),
            ("text/html", "<meta http-equiv=refresh content='0.5, /new?url=a'>", "https://a.test/new?url=a"),
            ("text/html", "<meta http-equiv=refresh content=30>Scores", "Scores"),
        ] {
            let outcome = outcome("/page", content_type, body.as_bytes());
            assert!(outcome.contains(expected), "{body}: {outcome}");
        }
    }
}

//! Decodes a body as its BOM, its header or its `<meta>` declares, and otherwise as UTF-8.

use encoding_rs::{Encoding, UTF_8};

/// Browsers look at the first 1,024 bytes, but also accept a declaration later in the head.
const META_SCAN_BYTES: usize = 16 << 10;

pub fn decode_text(body: &[u8], content_type: &str) -> String {
    decode(body, charset_in(content_type))
}

pub fn decode_html(body: &[u8], content_type: &str) -> String {
    decode(
        body,
        charset_in(content_type).or_else(|| meta_charset(body)),
    )
}

fn decode(body: &[u8], declared: Option<&'static Encoding>) -> String {
    let (text, ..) = declared.unwrap_or(UTF_8).decode(body);
    text.into_owned()
}

fn meta_charset(html: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&html[..html.len().min(META_SCAN_BYTES)]).to_lowercase();
    let mut tags = head
        .split("<meta")
        .skip(1)
        .filter_map(|rest| rest.split('>').next());
    // A page whose `<meta>` reads as ASCII cannot be the UTF-16 that it may claim to be.
    tags.find_map(charset_in).map(Encoding::output_encoding)
}

/// The encoding after `charset=`.
fn charset_in(text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once("charset")?;
    let value = rest
        .trim_start()
        .strip_prefix('=')?
        .trim_start_matches([' ', '"', '\'']);
    let label = value.split(['"', '\'', ';', ' ', '/']).next()?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations() {
        let gbk = b"\xb3\xb1".as_slice();
        let utf8 = "潮".as_bytes();
        for (content_type, head, word) in [
            ("text/html; charset=\"gbk\"", "<meta charset=utf-8>", gbk),
            ("text/html", "<META charset = 'GB2312'/>", gbk),
            (
                "text/html",
                "<meta name=x><meta content=\"text/html; charset=gbk\">",
                gbk,
            ),
            ("text/html; charset=gbk", "\u{FEFF}", utf8),
            ("text/html; charset=none", "<meta charset=utf-16>", utf8),
            ("", "<script charset=gbk></script>", utf8),
        ] {
            let text = decode_html(&[head.as_bytes(), word].concat(), content_type);
            assert!(text.ends_with('潮'), "{content_type} {head}: {text}");
        }
    }
}

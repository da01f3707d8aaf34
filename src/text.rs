//! String helpers that never split a character.

use std::time::Duration;

use unicode_normalization::char::decompose_compatible;

pub fn char_count(text: &str) -> usize {
    text.chars().count()
}

/// The byte offset after the first `count` characters, or the text's length if it has fewer.
pub fn byte_offset(text: &str, count: usize) -> usize {
    if text.len() <= count {
        return text.len();
    }
    // `Chars` skips many characters at a time, which `CharIndices` does not.
    let mut rest = text.chars();
    match rest.nth(count) {
        Some(next) => text.len() - rest.as_str().len() - next.len_utf8(),
        None => text.len(),
    }
}

/// At most `limit` characters, of which the last is an ellipsis if any were cut.
pub fn clip(text: &str, limit: usize) -> String {
    if byte_offset(text, limit) == text.len() {
        return text.into();
    }
    if limit == 0 {
        return String::new();
    }
    format!("{}…", &text[..byte_offset(text, limit - 1)])
}

/// Turns each run of white space and control characters into one space.
pub fn one_line(text: &str) -> String {
    let words: Vec<_> = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}

/// Removes the control characters other than newline and tab, which could drive a terminal.
pub fn strip_controls(text: &str) -> String {
    let mut stripped = String::with_capacity(text.len());
    push_without_controls(&mut stripped, text);
    stripped
}

pub fn push_without_controls(target: &mut String, text: &str) {
    // In UTF-8, the controls beyond ASCII begin with 0xC2. Most text has none of either kind.
    let may_be_control = |byte| matches!(byte, 0..=8 | 11..=31 | 0x7F | 0xC2);
    if !text.bytes().any(may_be_control) {
        return target.push_str(text);
    }
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' | '\t' => target.push(c),
            // A control such as a carriage return or a form feed still separates words.
            _ if c.is_control() && c.is_whitespace() => target.push(' '),
            _ if c.is_control() => {}
            _ => target.push(c),
        }
    }
}

/// The letters and digits of a text, without case, accents or compatibility forms. Each character is
/// reduced by itself, so a stretch of a text reduces to a stretch of the reduced text.
pub fn reduce(text: &str) -> String {
    let mut reduced = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_alphanumeric() {
            reduced.push(c.to_ascii_lowercase());
        } else if !c.is_ascii() {
            decompose_compatible(c, |part| {
                // Going through upper case makes `ß` equal to `ss`, and `ς` to `σ`.
                let folded = part.to_uppercase().flat_map(char::to_lowercase);
                reduced.extend(folded.filter(|c| c.is_alphanumeric()));
            });
        }
    }
    reduced
}

/// Chinese, Japanese and Korean, which say much in few characters.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

/// Puts `> ` before each line that has text, so that none can pass for our own.
pub fn quote(text: &str) -> String {
    let lines = text.split(['\n', '\u{2028}', '\u{2029}']);
    let lines = lines.filter(|line| !line.trim().is_empty());
    Vec::from_iter(lines.map(|line| format!("> {line}"))).join("\n")
}

/// Writes `1 source` or `2 sources`.
pub fn plural(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// Reads `90s`, `2m`, `83h48m12s` or bare seconds.
pub fn parse_duration(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let signed: jiff::SignedDuration = text.parse().ok()?;
    signed.try_into().ok()
}

/// Writes `45 seconds`, `3 minutes` or `2 hours`, rounded up.
pub fn rough_duration(time: Duration) -> String {
    match time.as_secs() as usize {
        seconds @ ..120 => plural(seconds, "second"),
        seconds @ ..7200 => plural(seconds.div_ceil(60), "minute"),
        seconds => plural(seconds.div_ceil(3600), "hour"),
    }
}

/// Joins words as a shell would need them typed.
pub fn shell_line(words: &[String]) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips() {
        for (text, limit, expected) in [
            ("tide", 4, "tide"),
            ("tides", 4, "tid…"),
            ("潮汐🌊表", 3, "潮汐…"),
            ("tide", 0, ""),
            ("", 0, ""),
        ] {
            assert_eq!(clip(text, limit), expected, "{text} to {limit}");
        }
    }

    #[test]
    fn controls() {
        assert_eq!(strip_controls("a\x1b[2J\u{9b}\r\n\tb\0"), "a[2J\n\tb");
        assert_eq!(one_line(" a\x1b\r\n\tb\u{2028}c "), "a b c");
    }

    #[test]
    fn durations() {
        for (text, seconds) in [
            ("90", Some(90)),
            ("2m", Some(120)),
            ("1h2m3s", Some(3723)),
            ("-1", None),
            ("soon", None),
        ] {
            let expected = seconds.map(Duration::from_secs);
            assert_eq!(parse_duration(text), expected, "{text}");
        }
    }
}

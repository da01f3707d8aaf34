//! Small string helpers that never split a character.

use std::time::Duration;

pub fn chars(text: &str) -> usize {
    text.chars().count()
}

/// At most `limit` characters, the last an ellipsis if any were cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    text.chars()
        .take(limit.saturating_sub(1))
        .chain((limit > 0).then_some('…'))
        .collect()
}

/// Runs of white space and control characters become single spaces.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Reads `90s`, `2m`, `83h48m12s` or bare seconds.
pub fn duration(text: &str) -> Option<Duration> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.parse::<jiff::SignedDuration>().ok()?.try_into().ok(),
    }
}

/// Words as a shell would need them typed.
pub fn shell_line(words: &[String]) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

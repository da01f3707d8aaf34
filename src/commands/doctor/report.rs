//! Prints the doctor's lines, made safe to paste into a bug report.

use std::io::Write;
use std::path::Path;

use clap::builder::styling::AnsiColor;

use crate::config::scrub;
use crate::engines::diagnosis::{Check, Status};
use crate::text::one_line;

pub struct Report {
    /// The home directory to hide, with a closing slash.
    home: Option<String>,
}

impl Report {
    pub fn new(home: Option<&Path>) -> Self {
        let home = home.filter(|home| home.parent().is_some());
        Self {
            home: home.map(|home| home.join("").to_string_lossy().into_owned()),
        }
    }

    pub fn print(&self, checks: &[Check]) {
        for check in checks {
            let (label, colour) = match check.status {
                Status::Ok => ("ok", AnsiColor::Green),
                Status::Note => ("note", AnsiColor::Cyan),
                Status::Warn => ("warn", AnsiColor::Yellow),
                Status::Fail => ("FAIL", AnsiColor::Red),
            };
            let style = colour.on_default();
            let name = check.name;
            let text = self.text_of(check);
            // anstream removes the colour where it is not wanted.
            _ = writeln!(
                anstream::stdout(),
                "{style}{label:4}{style:#}  {name:13}{text}"
            );
        }
    }

    fn text_of(&self, check: &Check) -> String {
        let mut text = check.detail.clone();
        if !check.advice.is_empty() {
            text = format!(
                "{}. {}",
                text.trim_end().trim_end_matches('.'),
                check.advice
            );
        }
        text = one_line(&scrub(text));
        if let Some(home) = &self.home {
            text = text.replace(home, "~/");
        }
        // agy's errors can name the account.
        let words: Vec<_> = text.split(' ').map(hide_mail_address).collect();
        words.join(" ")
    }
}

fn hide_mail_address(word: &str) -> String {
    let Some((before, after)) = word.split_once('@') else {
        return word.into();
    };
    let prefix = before.trim_end_matches(|c: char| c.is_alphanumeric() || "._%+-".contains(c));
    let domain = after
        .split(|c: char| !c.is_alphanumeric() && c != '.' && c != '-')
        .next();
    let domain = domain.unwrap_or_default().trim_end_matches('.');
    let ending = domain.rsplit_once('.').map_or("", |(_, ending)| ending);
    let has_domain = ending.len() >= 2 && ending.chars().all(char::is_alphabetic);
    let suffix = hide_mail_address(&after[domain.len()..]);
    if has_domain && prefix.len() < before.len() {
        format!("{prefix}***{suffix}")
    } else {
        format!("{before}@{domain}{suffix}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mail_addresses() {
        for (word, expected) in [
            ("me@mail.test.", "***."),
            ("(a.b+c@mail.test,d@mail.test)", "(***,***)"),
            ("/opt/node@22/bin", "/opt/node@22/bin"),
            ("python@3.11", "python@3.11"),
            ("lib/@scope/x.js", "lib/@scope/x.js"),
            ("http://***@proxy.test", "http://***@proxy.test"),
        ] {
            assert_eq!(hide_mail_address(word), expected);
        }
    }
}

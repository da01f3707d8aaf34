//! The doctor's lines, made safe to paste into a bug report.

use std::{fmt::Display, io::IsTerminal, path::Path};

use clap::builder::styling::{AnsiColor, Style};

use crate::{commands::say, error::Failure, system::secrets::scrub, text::one_line};

pub struct Report {
    home: Option<String>,
    is_coloured: bool,
}

/// Each method prints a line, and returns whether a search can still work.
impl Report {
    pub fn new(home: Option<&Path>) -> Self {
        let wants_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let home = home
            .map(|home| home.join("").to_string_lossy().into_owned())
            .filter(|home| home != "/");
        Self {
            home,
            is_coloured: std::io::stdout().is_terminal() && !wants_plain,
        }
    }

    pub fn ok(&self, name: &str, detail: impl Display) -> bool {
        self.line("ok", AnsiColor::Green, name, &detail.to_string(), "");
        true
    }

    pub fn warn(&self, name: &str, detail: impl Display, fix: &str) -> bool {
        self.line("warn", AnsiColor::Yellow, name, &detail.to_string(), fix);
        true
    }

    pub fn fail(&self, name: &str, detail: impl Display, fix: &str) -> bool {
        self.line("FAIL", AnsiColor::Red, name, &detail.to_string(), fix);
        false
    }

    /// A passing failure of a free check proves nothing about a search.
    pub fn failure(&self, name: &str, failure: &Failure) -> bool {
        let show = if failure.kind.is_passing() {
            Self::warn
        } else {
            Self::fail
        };
        show(self, name, &failure.cause, &failure.kind.hint_for_person())
    }

    fn line(&self, status: &str, colour: AnsiColor, name: &str, detail: &str, fix: &str) {
        let mut text = match fix {
            "" => scrub(detail),
            _ => scrub(format!(
                "{}. {fix}",
                detail.trim_end().trim_end_matches('.')
            )),
        };
        if let Some(home) = &self.home {
            text = text.replace(home, "~/");
        }
        // agy's errors can name the account.
        let is_address = |word: &str| word.contains('@') && !word.contains("***@");
        let text = one_line(&text);
        let words: Vec<_> = text
            .split(' ')
            .map(|word| if is_address(word) { "***" } else { word })
            .collect();
        let style = if self.is_coloured {
            colour.on_default()
        } else {
            Style::new()
        };
        say(format!(
            "{style}{status:4}{style:#}  {name:13}{}",
            words.join(" ")
        ));
    }
}

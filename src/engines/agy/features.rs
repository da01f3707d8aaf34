//! What agy offers beyond the baseline command, and which of it an error rejects.
//!
//! The baseline command is `agy --prompt TEXT --output-format json --print-timeout 90s`, which every
//! supported agy knows. A feature is used only if `agy --help` lists it, and until agy rejects it.

use std::collections::BTreeSet;

use super::error_log::ErrorLog;
use crate::error::ErrorText;

/// A model's slug with such an ending sets the effort itself.
pub const EFFORT_SUFFIXES: [&str; 5] = ["-low", "-medium", "-high", "-xhigh", "-max"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Stream,
    Stdin,
    Effort,
    Model,
    LogFile,
    NoSlashCommands,
    Agent,
    AddDir,
    Settings,
}

use Feature::*;

pub type Features = BTreeSet<Feature>;

impl Feature {
    const ALL: [Self; 9] = [
        Stream,
        Stdin,
        Effort,
        Model,
        LogFile,
        NoSlashCommands,
        Agent,
        AddDir,
        Settings,
    ];

    pub fn flag(self) -> &'static str {
        match self {
            Stream => "--output-format",
            Stdin => "--input-format",
            Effort => "--effort",
            Model => "--model",
            LogFile => "--log-file",
            NoSlashCommands => "--disable-slash-commands",
            Agent => "--agent",
            AddDir => "--add-dir",
            Settings => "--settings",
        }
    }

    /// Whether it limits what agy can do. The stream lets us watch for forbidden tools.
    pub fn confines(self) -> bool {
        matches!(self, Stream | NoSlashCommands | Agent | AddDir | Settings)
    }

    /// The feature that a word such as `--model=x` names. agy's errors write only one dash.
    fn named_by(word: &str) -> Option<Self> {
        let name = word.strip_prefix('-')?.trim_start_matches('-');
        let name = name.split(['=', ':', ',']).next()?;
        Self::ALL
            .into_iter()
            .find(|feature| feature.flag().trim_start_matches('-') == name)
    }
}

pub fn offered(help: &str) -> Features {
    let mut features = Features::new();
    for line in help.lines() {
        let flags = line
            .split_whitespace()
            .take_while(|word| word.starts_with('-'));
        features.extend(flags.filter_map(Feature::named_by));
    }
    if !help.contains("stream-json") {
        features.remove(&Stream);
    }
    features
}

/// Leaves out of the available features those that cannot be used with the others.
pub fn usable(mut features: Features, model: Option<&str>) -> Features {
    if !features.contains(&Stream) {
        features.remove(&Stdin);
    }
    let Some(slug) = model else {
        features.remove(&Model);
        return features;
    };
    let sets_effort = EFFORT_SUFFIXES.iter().any(|suffix| slug.ends_with(suffix));
    if sets_effort && features.contains(&Model) {
        features.remove(&Effort);
    }
    features
}

/// The features among those `used` that agy's errors reject.
pub fn rejected(errors: &ErrorLog, query: &str, used: &Features) -> Features {
    let message = errors.lines().join("\n");
    let error = ErrorText::new(&message, query);
    let suspects: &[Feature] = if error.mentions(&["not recognized as a known model"]) {
        &[Model]
    } else if error.mentions(&["invalid model selection", "conflicts with --effort"]) {
        // The message names both. The effort goes first, since the user chose the model.
        &[Effort, Model]
    } else if error.mentions(&["unknown agent", "failed to construct executor"]) {
        &[Agent]
    } else if error.mentions(&["--settings:"]) {
        &[Settings]
    } else if errors.is_usage_error() {
        let words = message.split(|c: char| c.is_whitespace() || "\"'`()".contains(c));
        let named: Features = words.filter_map(Feature::named_by).collect();
        return &named & used;
    } else {
        &[]
    };
    let first_used = suspects.iter().find(|suspect| used.contains(suspect));
    first_used.into_iter().copied().collect()
}

pub fn names(features: &Features) -> String {
    if features.is_empty() {
        return "none".into();
    }
    let name = |feature: &Feature| match feature {
        Stream => "stream-json",
        _ => feature.flag(),
    };
    features.iter().map(name).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_pages() {
        for (help, expected) in [
            ("  --prompt\n  --output-format (text, json)", "none"),
            ("  --output-format  json or stream-json", "stream-json"),
            ("  -m, --model string\n  -agent", "--model, --agent"),
            ("  --mode  Conflicts with --model\n  --agents", "none"),
        ] {
            assert_eq!(names(&offered(help)), expected, "{help}");
        }
    }
}

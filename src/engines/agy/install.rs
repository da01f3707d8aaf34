//! One agy binary: where it is, which features it offers, and how it is updated.
//!
//! The baseline command is `agy --prompt TEXT --output-format json --print-timeout 90s`, which
//! every supported agy knows. A `Feature` is any option beyond it, and is left out if `agy --help`
//! shows that it is missing.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use Feature::*;

use super::stream::ErrorLog;
use crate::config::AgySettings;
use crate::error::{ErrorText, Failure, Kind};
use crate::system::process;
use crate::system::store::Key;

#[derive(Clone, PartialEq)]
pub struct Install {
    pub path: PathBuf,
    /// What tells this build from any other. It changes when agy updates itself.
    pub build: Key,
    /// What its help lists, or `None` if that could not be read.
    pub offered: Option<Features>,
    /// Whether this is the launcher of the Antigravity editor, which can have the same name.
    pub is_editor: bool,
}

impl Install {
    pub fn at(path: PathBuf) -> Result<Self, Failure> {
        let file = path
            .metadata()
            .map_err(|error| missing(&format!("could not start {}: {error}", path.display())))?;
        Ok(Self {
            build: Key::of((&path, file.ino(), file.size(), file.modified().ok())),
            path,
            offered: None,
            is_editor: false,
        })
    }
}

/// The programs that could be agy, in the order to try. There is at least one.
pub fn locate(settings: &AgySettings, directories: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    if let Some(path) = &settings.path {
        let cause = format!(
            "--agy-path is {}, which is not an executable file.",
            path.display()
        );
        return Ok(vec![which::which(path).map_err(|_| missing(&cause))?]);
    }
    let found = Vec::from_iter(process::find_programs("agy", directories));
    if found.is_empty() {
        return Err(missing(
            "agy was not found on PATH, in ~/.local/bin, or where Homebrew and Nix put it.",
        ));
    }
    Ok(found)
}

/// Whether this is VS Code's help, as the editor's launcher prints it. That would open a window for
/// a query.
pub fn is_editor_help(help: &str) -> bool {
    !help.contains("--print-timeout")
        && (help.contains("--new-window") || help.contains("[paths...]"))
}

pub fn missing(cause: &str) -> Failure {
    let action = "install Google's Antigravity CLI (https://antigravity.google), or set \
                  AGY_SEARCH_AGY_PATH to it";
    Failure::fix(Kind::AgyMissing, cause, action)
}

/// The failure of an agy that died even of `--help`.
pub fn cannot_run(status: ExitStatus, stderr: &str) -> Failure {
    let words = stderr.lines().next().unwrap_or_default();
    let cause = format!("agy cannot run on this system, not even with --help ({status}). {words}");
    let action = "install a build of agy for this system, such as that of nixpkgs on NixOS, or use \
                  another engine";
    Failure::fix(Kind::AgyMissing, cause, action)
}

/// How to update the agy at `path`. `agy update` cannot replace a package manager's copy.
pub fn update_action(path: &Path) -> &'static str {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let target = target.to_string_lossy();
    if target.contains("/nix/store/") {
        "update antigravity-cli through Nix"
    } else if target.contains("/Caskroom/") || target.contains("/Cellar/") {
        "run `brew upgrade --cask antigravity-cli`"
    } else {
        "run `agy update`"
    }
}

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

pub type Features = BTreeSet<Feature>;

const FLAGS: [(Feature, &str); 9] = [
    (Stream, "--output-format"),
    (Stdin, "--input-format"),
    (Effort, "--effort"),
    (Model, "--model"),
    (LogFile, "--log-file"),
    (NoSlashCommands, "--disable-slash-commands"),
    (Agent, "--agent"),
    (AddDir, "--add-dir"),
    (Settings, "--settings"),
];

impl Feature {
    pub fn all() -> Features {
        FLAGS.iter().map(|(feature, _)| *feature).collect()
    }

    pub fn flag(self) -> &'static str {
        let row = FLAGS.iter().find(|(feature, _)| *feature == self);
        row.map_or("", |(_, flag)| flag)
    }

    /// The feature that a word such as `--model=x` names. agy's errors write only one dash.
    fn named_by(word: &str) -> Option<Self> {
        let name = word.strip_prefix('-')?.trim_start_matches('-');
        let name = name.split(['=', ':', ',']).next()?;
        let row = FLAGS.iter().find(|(_, flag)| flag[2..] == *name);
        row.map(|(feature, _)| *feature)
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

/// Whether agy's errors refuse the model. Beside `--effort`, the same words may mean the effort.
pub fn refuses_model(errors: &ErrorLog, query: &str, used: &Features) -> bool {
    let error = ErrorText::new(&errors.lines().join("\n"), query);
    let is_refusal =
        error.mentions(&["invalid model selection", "not recognized as a known model"]);
    is_refusal && used.contains(&Model) && !used.contains(&Effort)
}

/// Whether agy lacks a flag of the baseline command, so that no command can work.
pub fn lacks_baseline(errors: &ErrorLog) -> bool {
    let is_baseline = |word| matches!(word, "-prompt" | "-output-format" | "-print-timeout");
    let lines = errors.lines().into_iter();
    let mut lists = lines.filter_map(|line| line.split_once("provided but not defined:"));
    lists.any(|(_, flags)| flags.split_whitespace().any(is_baseline))
}

pub fn feature_names(features: &Features) -> String {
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
            assert_eq!(feature_names(&offered(help)), expected, "{help}");
        }
    }
}

//! A process's environment as a value, and the directories that it names.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::config::{NESTED_MARKER, variable_of};

/// What a `Config` reads, besides the variable of each option.
#[rustfmt::skip]
pub const OTHER_VARIABLES: &[&str] = &[
    "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "KEENABLE_API_KEY",
    "KEENABLE_API_URL", "PARALLEL_API_KEY", "SEARXNG_URL", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR",
    "HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "all_proxy",
    "no_proxy",
];
// Where agy and pdftotext are installed. A desktop app starts us with a PATH that has none of
// these.
#[rustfmt::skip]
const HOME_DIRS: [&str; 4] = [
    ".local/bin", ".gemini/bin", ".nix-profile/bin", ".local/state/nix/profile/bin",
];
#[rustfmt::skip]
const SYSTEM_DIRS: [&str; 5] = [
    "/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin",
    "/run/current-system/sw/bin", "/nix/var/nix/profiles/default/bin",
];

#[derive(Clone, Default, PartialEq)]
pub struct Variables(pub BTreeMap<OsString, OsString>);

impl Variables {
    pub fn of_this_process() -> Self {
        Self(env::vars_os().collect())
    }

    /// Drops the variable of every option.
    pub fn without_options(mut self) -> Self {
        let prefix = variable_of("");
        self.0.retain(|name, _| {
            name == NESTED_MARKER || !name.to_string_lossy().starts_with(&prefix)
        });
        self
    }

    /// Sets variables, in place of any with the same names.
    pub fn extend(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            self.0.insert(name.into(), value.into());
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    /// A blank variable counts as unset.
    pub fn raw(&self, name: &str) -> Option<&OsStr> {
        let value = self.0.get(OsStr::new(name))?;
        let is_blank = value.as_encoded_bytes().trim_ascii().is_empty();
        (!is_blank).then_some(value)
    }

    /// The value without the spaces or the CR that a file can leave around it.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.raw(name)?.to_str()?.trim().into())
    }

    /// The variables of ours whose whole value is a reference, such as `${KEY}`. A client passes that
    /// on as text if the variable that it names is not set.
    pub fn unexpanded(&self) -> Vec<String> {
        let prefix = variable_of("");
        let names = self.0.keys().filter_map(|name| name.to_str());
        names
            .filter(|name| name.starts_with(&prefix) || OTHER_VARIABLES.contains(name))
            .filter(|name| self.is_reference(name))
            .map(String::from)
            .collect()
    }

    pub fn is_reference(&self, name: &str) -> bool {
        let value = self.text(name).unwrap_or_default();
        let Some(reference) = value.strip_prefix('$') else {
            return false;
        };
        let mut named = reference
            .trim_start_matches('{')
            .trim_end_matches('}')
            .chars();
        named.all(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    pub fn home(&self) -> Option<PathBuf> {
        let home = self.raw("HOME").map(PathBuf::from).or_else(env::home_dir)?;
        home.is_absolute().then_some(home)
    }

    pub fn state_home(&self) -> Option<PathBuf> {
        match self.raw("XDG_STATE_HOME").map(PathBuf::from) {
            Some(directory) if directory.is_absolute() => Some(directory),
            _ => Some(self.home()?.join(".local/state")),
        }
    }

    /// The directories of PATH, then the usual places of an install. A relative directory would run
    /// a program from whatever project the client has open, and is left out.
    pub fn program_dirs(&self) -> Vec<PathBuf> {
        let path = env::split_paths(self.raw("PATH").unwrap_or_default());
        let mut directories: Vec<_> = path.filter(|directory| directory.is_absolute()).collect();
        if let Some(home) = self.home() {
            directories.extend(HOME_DIRS.map(|directory| home.join(directory)));
        }
        directories.extend(SYSTEM_DIRS.map(PathBuf::from));
        if let Some(user) = self.text("USER") {
            // Where home-manager puts packages as a NixOS or nix-darwin module.
            directories.push(format!("/etc/profiles/per-user/{user}/bin").into());
        }
        directories
    }
}

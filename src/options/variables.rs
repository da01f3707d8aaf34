//! A process's environment as a value, and the folders that it names.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    path::PathBuf,
};

// Where agy and pdftotext are installed. A desktop app starts us with a PATH that has none of these.
const HOME_FOLDERS: [&str; 3] = [
    ".local/bin",
    ".nix-profile/bin",
    ".local/state/nix/profile/bin",
];
const SYSTEM_FOLDERS: [&str; 5] = [
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/run/current-system/sw/bin",
    "/nix/var/nix/profiles/default/bin",
];

#[derive(Clone, Default)]
pub struct Variables(BTreeMap<OsString, OsString>);

impl Variables {
    pub fn of_this_process() -> Self {
        Self(env::vars_os().collect())
    }

    /// Sets variables, in place of any with the same names.
    pub fn extend(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            self.0.insert(name.into(), value.into());
        }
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

    pub fn home(&self) -> Option<PathBuf> {
        let home = self.raw("HOME").map(PathBuf::from).or_else(env::home_dir)?;
        home.is_absolute().then_some(home)
    }

    pub fn state_home(&self) -> Option<PathBuf> {
        match self.raw("XDG_STATE_HOME").map(PathBuf::from) {
            Some(folder) if folder.is_absolute() => Some(folder),
            _ => Some(self.home()?.join(".local/state")),
        }
    }

    /// The folders of PATH, then the usual places of an install. A relative folder would run a
    /// program from whatever project the client has open, and is left out.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        let path = env::split_paths(self.raw("PATH").unwrap_or_default());
        let mut folders: Vec<_> = path.filter(|folder| folder.is_absolute()).collect();
        if let Some(home) = self.home() {
            folders.extend(HOME_FOLDERS.map(|folder| home.join(folder)));
        }
        folders.extend(SYSTEM_FOLDERS.map(PathBuf::from));
        if let Some(user) = self.text("USER") {
            // Where home-manager puts packages as a NixOS or nix-darwin module.
            folders.push(format!("/etc/profiles/per-user/{user}/bin").into());
        }
        folders
    }
}

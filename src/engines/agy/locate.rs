//! Finds agy, also when a desktop app gave us a bare PATH.

use std::{env, path::PathBuf};

use crate::{
    config::Config,
    error::{Failure, Kind},
};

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

pub fn locate(config: &Config) -> Result<PathBuf, Failure> {
    let missing = |cause: String| Failure::new(Kind::AgyMissing, cause);
    if let Some(path) = &config.agy_path {
        let cause = format!(
            "--agy-path is {}, which is not an executable file.",
            path.display()
        );
        return which::which(path).map_err(|_| missing(cause));
    }
    let home = config.home.iter();
    let mut usual: Vec<_> = home
        .flat_map(|home| HOME_FOLDERS.map(|f| home.join(f)))
        .collect();
    usual.extend(SYSTEM_FOLDERS.map(PathBuf::from));
    // Where home-manager puts packages as a NixOS or nix-darwin module.
    usual.extend(env::var("USER").map(|user| format!("/etc/profiles/per-user/{user}/bin").into()));

    let path = env::var_os("PATH").unwrap_or_default();
    // A relative entry would run an `agy` from whatever project the client has open.
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    let found = folders
        .chain(usual.clone())
        .find_map(|folder| which::which(folder.join("agy")).ok());
    found.ok_or_else(|| {
        let usual: Vec<_> = usual
            .iter()
            .map(|folder| folder.to_string_lossy())
            .collect();
        missing(format!(
            "agy was not found on PATH or in {}.",
            usual.join(", ")
        ))
    })
}

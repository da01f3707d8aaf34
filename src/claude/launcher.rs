//! The path by which Claude Code should start us.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::config::PROGRAM_NAME;

/// Paths in these name one version, and go away with it.
const VERSIONED_STORES: [&str; 2] = ["/Cellar/", "/nix/store/"];

pub struct Launcher {
    /// An absolute path to this program.
    pub path: String,
    /// If not, an upgrade may move it.
    pub is_on_path: bool,
}

pub fn find() -> anyhow::Result<Launcher> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&folders).map(|folder| folder.join(PROGRAM_NAME));
    let on_path = candidates.find(|path| survives_upgrades(path));
    let as_typed = env::args_os()
        .next()
        .map(PathBuf::from)
        .filter(|path| survives_upgrades(path));
    let is_on_path = on_path.is_some();
    let path = match on_path.or(as_typed) {
        Some(path) => path,
        None => env::current_exe()?.canonicalize()?,
    };
    let path = path
        .to_str()
        .context("This program's path is not UTF-8. Move it.")?;
    Ok(Launcher {
        path: path.into(),
        is_on_path,
    })
}

pub fn is_this_program(path: &Path) -> bool {
    let Ok(own) = env::current_exe().and_then(|own| own.canonicalize()) else {
        return false;
    };
    path.is_absolute() && path.canonicalize().is_ok_and(|target| target == own)
}

fn survives_upgrades(path: &Path) -> bool {
    let is_versioned = VERSIONED_STORES
        .iter()
        .any(|store| path.to_string_lossy().contains(store));
    is_this_program(path) && !is_versioned
}

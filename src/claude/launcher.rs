//! The path by which Claude Code should start us.

use std::{env, path::PathBuf};

use anyhow::Context;

use super::PROGRAM_NAME;

/// Paths in these name one version, and go away with it.
const VERSIONED_STORES: [&str; 2] = ["/Cellar/", "/nix/store/"];

/// An absolute path to this program, and whether it is one that upgrades keep.
pub fn path() -> anyhow::Result<(String, bool)> {
    let real = env::current_exe()?.canonicalize()?;
    let is_lasting = |path: &PathBuf| {
        path.is_absolute()
            && path.canonicalize().is_ok_and(|target| target == real)
            && !VERSIONED_STORES
                .iter()
                .any(|store| path.to_string_lossy().contains(store))
    };
    let folders = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&folders)
        .map(|folder| folder.join(PROGRAM_NAME))
        .find(is_lasting);
    let as_typed = env::args_os().next().map(PathBuf::from).filter(is_lasting);
    let path = on_path.clone().or(as_typed).unwrap_or(real);
    Ok((
        path.to_str()
            .context("This program's path is not UTF-8. Move it.")?
            .into(),
        on_path.is_some(),
    ))
}

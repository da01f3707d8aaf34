//! What the tools need from the machine. Nothing here knows an engine or a tool.
//!
//! This file has what the rest share: locks, and files that only their owner can read.

pub mod cache;
pub mod call;
pub mod http;
pub mod logging;
pub mod process;
pub mod proxy;
pub mod shutdown;
pub mod slots;
pub mod store;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

/// Locks past a poisoning, because one call's panic must not fail every later call.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub const PRIVATE_DIR: u32 = 0o700;
pub const PRIVATE_FILE: u32 = 0o600;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_DIR)
        .create(path)
}

/// Opens a file for appending, and creates it if need be.
pub fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(PRIVATE_FILE)
        .open(path)
}

/// Writes a private temporary file in `directory`. Persisting it replaces another file atomically.
pub fn stage(directory: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    create_private_dir(directory)?;
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(content)?;
    Ok(file)
}

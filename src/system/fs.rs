//! Folders that only their owner can read.

use std::{fs::DirBuilder, io, os::unix::fs::DirBuilderExt, path::Path};

pub const PRIVATE: u32 = 0o700;

pub fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(path)
}

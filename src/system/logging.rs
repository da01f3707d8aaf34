//! Private daily log files, or stderr when their directory is unusable. Never stdout.

use std::fmt;
use std::fs::{self};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Context;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format;
use tracing_subscriber::prelude::*;

use super::{create_private_dir, open_private};
use crate::config::Config;

const FILES_KEPT: usize = 7;

pub fn init(config: &Config) {
    let log = DailyLog {
        directory: config.log_dir.clone(),
        day: None,
        file: None,
    };
    // Several processes share a file.
    let time_and_pid: fn(&mut format::Writer) -> fmt::Result =
        |line| write!(line, "{:.3} pid={}", Timestamp::now(), std::process::id());
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Mutex::new(log))
        .with_timer(time_and_pid)
        .with_target(false)
        .log_internal_errors(false);
    // rmcp logs whole messages, queries included, at any level.
    let protocol_level = match config.log_level {
        Level::TRACE => LevelFilter::TRACE,
        _ => LevelFilter::OFF,
    };
    let targets = Targets::new()
        .with_target("agy_search", config.log_level)
        .with_target("rmcp", protocol_level);
    tracing_subscriber::registry()
        .with(lines)
        .with(targets)
        .init();
}

/// Opens a file at the first line of each day, so that the handshake never waits for a disk.
struct DailyLog {
    directory: Option<PathBuf>,
    day: Option<Date>,
    file: Option<RollingFileAppender>,
}

impl Write for DailyLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.day != Some(today()) {
            self.day = Some(today());
            self.file = open(self.directory.as_deref()).ok();
        }
        match &mut self.file {
            Some(file) => file.write(line),
            None => io::stderr().write(line),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Opens today's file. The appender's own rotation is not used, because it makes files that others
/// can read, and prunes any file whose name merely begins and ends like ours.
pub fn open(directory: Option<&Path>) -> anyhow::Result<RollingFileAppender> {
    let directory = directory.context("there is no home directory")?;
    let name = file_name(today());
    create_private_dir(directory)?;
    open_private(&directory.join(&name))?;
    prune(directory)?;
    let builder = RollingFileAppender::builder().rotation(Rotation::NEVER);
    Ok(builder.filename_prefix(name).build(directory)?)
}

/// Deletes our oldest files.
fn prune(directory: &Path) -> io::Result<()> {
    let mut days: Vec<Date> = fs::read_dir(directory)?
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
        .filter_map(|entry| day_of(entry.file_name().to_str()?))
        .filter(|day| *day <= today())
        .collect();
    days.sort();
    for day in days.into_iter().rev().skip(FILES_KEPT) {
        _ = fs::remove_file(directory.join(file_name(day)));
    }
    Ok(())
}

fn today() -> Date {
    Offset::UTC.to_datetime(Timestamp::now()).date()
}

fn file_name(day: Date) -> String {
    format!("agy-search.{day}.log")
}

/// The day of a file that has exactly our form of name.
fn day_of(name: &str) -> Option<Date> {
    let day = name.split('.').nth(1)?.parse().ok()?;
    (name == file_name(day)).then_some(day)
}

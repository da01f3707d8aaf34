//! Daily log files, or stderr when their folder is unusable. Never stdout.

use std::{fmt, io, path::Path, sync::LazyLock};

use anyhow::Context;
use tracing::{Level, level_filters::LevelFilter};
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::{
    filter::Targets,
    fmt::{MakeWriter, format, writer::EitherWriter},
    prelude::*,
};

use crate::{config::Config, system::fs as folder};

const DAYS_KEPT: usize = 7;

pub fn init(config: &Config) {
    let log_dir = config.log_dir.clone();
    // Opened at the first line, so that the handshake never waits for a disk.
    let file = &*Box::leak(Box::new(LazyLock::new(move || {
        open(log_dir.as_deref()).ok()
    })));
    let writer = move || match &**file {
        Some(file) => EitherWriter::A(file.make_writer()),
        None => EitherWriter::B(io::stderr()),
    };
    // Several servers share a file.
    let time_and_pid: fn(&mut format::Writer) -> fmt::Result = |line| {
        write!(
            line,
            "{:.3} pid={}",
            jiff::Timestamp::now(),
            std::process::id()
        )
    };
    // Libraries log whole messages, queries included, at any level.
    let level = config.log_level;
    let protocol = if level == Level::TRACE {
        LevelFilter::TRACE
    } else {
        LevelFilter::OFF
    };
    let targets = Targets::new()
        .with_target("agy_search", level)
        .with_target("rmcp", protocol);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_timer(time_and_pid);
    let lines = lines.with_target(false).log_internal_errors(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(targets)
        .init();
}

pub fn open(log_dir: Option<&Path>) -> anyhow::Result<RollingFileAppender> {
    let log_dir = log_dir.context("there is no home folder")?;
    folder::create_private(log_dir)?;
    let files = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .max_log_files(DAYS_KEPT);
    Ok(files
        .filename_prefix("agy-search")
        .filename_suffix("log")
        .build(log_dir)?)
}

//! Has Linux kill a child when the thread that started it ends, even by SIGKILL.
//!
//! process-wrap does this, but does not compile for musl with that feature. There, the child starts
//! as a copy of us, asks for the signal itself, and then becomes the real program.

use std::{env, io, os::unix::process::CommandExt, path::Path};

use nix::sys::{prctl::set_pdeathsig, signal::SIGKILL};
use process_wrap::tokio::CommandWrap;
use tokio::process::Command;

/// The copy's `argv[0]`. Our pid, the program and its arguments follow.
const COPY: &str = "agy-search-tether";
const OURSELVES: &str = "/proc/self/exe";

pub fn tie(command: &mut CommandWrap) -> io::Result<()> {
    #[cfg(target_env = "gnu")]
    command.wrap(process_wrap::tokio::PropagateThreadDeath::new(
        SIGKILL as i32,
    )?);
    if cfg!(target_env = "gnu") || !Path::new(OURSELVES).exists() {
        return Ok(());
    }
    let real = std::mem::replace(command.command_mut(), Command::new(OURSELVES)).into_std();
    let copy = command
        .command_mut()
        .arg0(COPY)
        .arg(std::process::id().to_string());
    copy.arg(real.get_program()).args(real.get_args());
    for (name, value) in real.get_envs() {
        match value {
            Some(value) => copy.env(name, value),
            None => copy.env_remove(name),
        };
    }
    if let Some(folder) = real.get_current_dir() {
        copy.current_dir(folder);
    }
    Ok(())
}

/// Returns at once, unless this process is the copy.
pub fn become_child_if_copy() {
    let arguments: Vec<_> = env::args_os().collect();
    let [name, parent, program, arguments @ ..] = &arguments[..] else {
        return;
    };
    if cfg!(target_env = "gnu") || name != COPY {
        return;
    }
    _ = set_pdeathsig(SIGKILL);
    // The parent may have died before that.
    if *parent == *std::os::unix::process::parent_id().to_string() {
        let error = std::process::Command::new(program).args(arguments).exec();
        eprintln!("error: could not start {}: {error}", program.display());
    }
    std::process::exit(127);
}

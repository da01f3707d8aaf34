//! Has Linux kill a child when the thread that started it ends, even by SIGKILL.
//!
//! process-wrap does this, but does not compile for musl with that feature. There, the child starts
//! as a launcher: a copy of us that asks for the signal, and then becomes the real program.

use std::{env, io, os::unix::process::CommandExt, path::Path};

use nix::sys::{prctl::set_pdeathsig, signal::SIGKILL};
use process_wrap::tokio::CommandWrap;
use tokio::process::Command;

/// The launcher's `argv[0]`. Our pid, the program and its arguments follow.
const LAUNCHER_NAME: &str = "agy-search-launcher";
const OWN_PROGRAM: &str = "/proc/self/exe";

pub fn kill_with_parent(command: &mut CommandWrap) -> io::Result<()> {
    #[cfg(target_env = "gnu")]
    command.wrap(process_wrap::tokio::PropagateThreadDeath::new(
        SIGKILL as i32,
    )?);
    if cfg!(target_env = "gnu") || !Path::new(OWN_PROGRAM).exists() {
        return Ok(());
    }
    let real = std::mem::replace(command.command_mut(), Command::new(OWN_PROGRAM)).into_std();
    let launcher = command
        .command_mut()
        .arg0(LAUNCHER_NAME)
        .arg(std::process::id().to_string());
    launcher.arg(real.get_program()).args(real.get_args());
    for (name, value) in real.get_envs() {
        match value {
            Some(value) => launcher.env(name, value),
            None => launcher.env_remove(name),
        };
    }
    if let Some(folder) = real.get_current_dir() {
        launcher.current_dir(folder);
    }
    Ok(())
}

/// Returns at once, unless this process is the launcher.
pub fn exec_if_launcher() {
    let arguments: Vec<_> = env::args_os().collect();
    let [name, parent, program, arguments @ ..] = &arguments[..] else {
        return;
    };
    if cfg!(target_env = "gnu") || name != LAUNCHER_NAME {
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

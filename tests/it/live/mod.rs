//! Checks of the real services, for what the rest of the tests take on trust.
//!
//! The tests here are ignored, since they leave loopback. Run them with
//! `cargo test --test it live -- --ignored`. `checks` says what must hold, and `stand_ins` shows in
//! the ordinary tests that each check can pass and can fail.

mod checks;
mod stand_ins;

use std::process::Command;

use checks::{Check, Program};
use tempfile::TempDir;

use crate::support::BINARY;

/// Runs a check with the user's proxy, keys and sign-in, but none of their caches or settings.
#[track_caller]
fn check_for_real(check: Check) {
    let directory = TempDir::new().unwrap();
    let command = || {
        let mut command = Command::new(BINARY);
        command.env("XDG_STATE_HOME", directory.path());
        command.env("CLAUDE_CONFIG_DIR", directory.path());
        command
    };
    if let Err(error) = check(&Program::new(&command)) {
        panic!("{error:#}");
    }
}

/// These need no account.
mod public {
    use super::{check_for_real, checks};

    #[test]
    #[ignore = "searches on Keenable"]
    fn keenable() {
        check_for_real(checks::keenable);
    }

    #[test]
    #[ignore = "searches on Parallel"]
    fn parallel() {
        check_for_real(checks::parallel);
    }

    #[test]
    #[ignore = "reads a page on the web"]
    fn http2() {
        check_for_real(checks::http2);
    }

    #[test]
    #[ignore = "reads GitHub and its API"]
    fn github_issue() {
        check_for_real(checks::issue);
    }

    #[test]
    #[ignore = "reads GitHub"]
    fn github_pull_request() {
        check_for_real(checks::pull_request);
    }

    #[test]
    #[ignore = "reads GitHub"]
    fn github_discussion() {
        check_for_real(checks::discussion);
    }

    #[test]
    #[ignore = "reads GitHub"]
    fn github_directory() {
        check_for_real(checks::directory);
    }

    #[test]
    #[ignore = "reads GitHub"]
    fn github_file() {
        check_for_real(checks::file);
    }

    #[test]
    #[ignore = "reads GitHub"]
    fn github_commit() {
        check_for_real(checks::commit);
    }
}

/// Each of these spends one search of an account's quota.
mod account {
    use super::{check_for_real, checks};

    #[test]
    #[ignore = "needs an agy that is signed in or has a key"]
    fn agy() {
        check_for_real(checks::agy);
    }

    #[test]
    #[ignore = "needs GEMINI_API_KEY"]
    fn gemini() {
        check_for_real(checks::gemini);
    }
}

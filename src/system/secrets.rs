//! Hides the configuration's keys and logins in whatever a child, a file or a server tells us.

use std::sync::OnceLock;

use crate::config::Secrets;

static SECRETS: OnceLock<Secrets> = OnceLock::new();

pub fn init(secrets: &Secrets) {
    SECRETS.get_or_init(|| secrets.clone());
}

/// Turns bytes from outside into text without secrets.
pub fn scrub(bytes: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    match SECRETS.get() {
        Some(secrets) => secrets.hide_in(text),
        None => text,
    }
}

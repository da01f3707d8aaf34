//! The keys and logins in the configuration.
//!
//! Only `Secrets::add_key` can make an `ApiKey`, so every key that an engine can send is also one
//! that is hidden. `scrub` hides them in whatever a child, a file or a server tells us.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

const HIDDEN: &str = "***";
/// Replacing anything shorter wherever it occurs would garble ordinary text.
const MIN_SECRET_LEN: usize = 8;
/// A key of letters alone, and no longer than this, is a dummy such as `placeholder`.
const MAX_WORD_LEN: usize = 20;
/// No service issues a shorter key.
const MIN_ISSUED_LEN: usize = 16;

#[derive(Clone, Hash)]
pub struct ApiKey {
    /// The variable that held it.
    pub variable: &'static str,
    value: String,
}

impl ApiKey {
    pub fn expose(&self) -> &str {
        &self.value
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets {
    keys: Vec<String>,
    /// Each `user:password@`. A password alone may be an ordinary word, and hiding that word
    /// everywhere would give it away.
    logins: Vec<String>,
}

impl Secrets {
    /// Makes these the secrets that `scrub` hides.
    pub fn install(&self) {
        SECRETS.get_or_init(|| self.clone());
    }

    pub fn add_key(&mut self, variable: &'static str, value: String) -> ApiKey {
        self.add_possible_key(&value);
        ApiKey { variable, value }
    }

    pub fn add_possible_key(&mut self, value: &str) {
        let is_word = value.len() <= MAX_WORD_LEN && value.chars().all(char::is_alphabetic);
        if value.len() >= MIN_SECRET_LEN && !is_word {
            self.keys.push(value.into());
        }
    }

    pub fn add_login_of(&mut self, raw_url: &str) {
        if let Some(login) = login_in(raw_url) {
            self.logins.push(format!("{login}@"));
        }
    }

    /// The secrets to hide in a page, where a dummy such as `your-api-key` is one of its words.
    pub fn for_pages(&self) -> Self {
        let mut secrets = self.clone();
        secrets.keys.retain(|key| looks_issued(key));
        secrets
    }

    pub fn hide_in(&self, mut text: String) -> String {
        for key in &self.keys {
            text = text.replace(key, HIDDEN);
        }
        for login in &self.logins {
            text = text.replace(login, &format!("{HIDDEN}@"));
        }
        text
    }
}

/// A random key has a digit, or letters of both cases.
fn looks_issued(key: &str) -> bool {
    let has_both_cases = key.contains(char::is_uppercase) && key.contains(char::is_lowercase);
    key.len() >= MIN_ISSUED_LEN && (has_both_cases || key.contains(char::is_numeric))
}

/// What stands before the `@` of a URL, if that is a password or long enough to be a token.
pub fn login_in(raw_url: &str) -> Option<&str> {
    let after_scheme = raw_url.split_once("://").map_or(raw_url, |(_, rest)| rest);
    let (login, _) = after_scheme.rsplit_once('@')?;
    let is_token = login.len() >= MIN_SECRET_LEN && !login.contains('/');
    let is_secret = login.contains(':') || is_token;
    is_secret.then_some(login)
}

/// A word of a command line, without the login of a URL in it.
pub fn without_login(word: &str) -> String {
    let flag_len = if word.starts_with("--") {
        word.find('=').map_or(0, |equals| equals + 1)
    } else {
        0
    };
    match login_in(&word[flag_len..]) {
        Some(login) => word.replacen(&format!("{login}@"), "", 1),
        None => word.into(),
    }
}

static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// Turns bytes from outside into text without secrets.
pub fn scrub(bytes: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    match SECRETS.get() {
        Some(secrets) => secrets.hide_in(text),
        None => text,
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn logins() {
        for (word, expected) in [
            ("http://me:p@ss@proxy.test", "http://proxy.test"),
            ("--proxy=me:pw@proxy.test:80", "--proxy=proxy.test:80"),
            ("https://a-long-token@searx.test", "https://searx.test"),
            ("socks5://me@proxy.test", "socks5://me@proxy.test"),
            (
                "/opt/homebrew/node@22/bin/agy",
                "/opt/homebrew/node@22/bin/agy",
            ),
        ] {
            assert_eq!(without_login(word), expected);
        }
    }
}

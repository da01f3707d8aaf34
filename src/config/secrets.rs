//! The keys and logins in the configuration.
//!
//! Only `Secrets::add_key` can make an `ApiKey`, so every key that an engine can send is also one
//! that is hidden.

const HIDDEN: &str = "***";
/// Replacing anything shorter wherever it occurs would garble ordinary text.
const MIN_SECRET_LEN: usize = 8;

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

#[derive(Clone, Default)]
pub struct Secrets {
    keys: Vec<String>,
    /// Each `user:password@`. A password alone may be an ordinary word, and hiding that word
    /// everywhere would give it away.
    logins: Vec<String>,
}

impl Secrets {
    pub fn add_key(&mut self, variable: &'static str, value: String) -> ApiKey {
        if value.len() >= MIN_SECRET_LEN {
            self.keys.push(value.clone());
        }
        ApiKey { variable, value }
    }

    pub fn add_login_of(&mut self, address: &str) {
        if let Some(login) = login_in(address) {
            self.logins.push(format!("{login}@"));
        }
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

/// What stands before the `@` of an address, if that is a password or long enough to be a token.
pub fn login_in(address: &str) -> Option<&str> {
    let after_scheme = address.split_once("://").map_or(address, |(_, rest)| rest);
    let (login, _) = after_scheme.rsplit_once('@')?;
    let is_secret = login.contains(':') || login.len() >= MIN_SECRET_LEN;
    is_secret.then_some(login)
}

//! Removes keys and proxy passwords from whatever a child or a server tells us.

use std::sync::LazyLock;

pub const PROXY_VARIABLES: [&str; 6] = [
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
    "HTTP_PROXY",
    "http_proxy",
];
const HIDDEN: &str = "***";
/// Replacing anything shorter wherever it occurs would garble ordinary text.
const MIN_SECRET_LEN: usize = 8;

/// Pairs of what to hide and what to show instead.
static SECRETS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let read = |name: &str| Some(std::env::var(name).ok()?.trim().to_owned());
    let addresses = PROXY_VARIABLES
        .into_iter()
        .chain(["GOOGLE_GEMINI_BASE_URL"])
        .filter_map(read);
    let logins = addresses.filter_map(|address| {
        let (front, _) = address.rsplit_once('@')?;
        Some(
            front
                .split_once("://")
                .map_or(front, |(_, login)| login)
                .to_owned(),
        )
    });
    // Not the password alone: it may be an ordinary word, and hiding that would give it away.
    let logins = logins.filter(|login| login.contains(':') || login.len() >= MIN_SECRET_LEN);
    let keys = ["GEMINI_API_KEY", "GOOGLE_API_KEY"]
        .into_iter()
        .filter_map(read);
    (keys
        .filter(|key| key.len() >= MIN_SECRET_LEN)
        .map(|key| (key, HIDDEN.into())))
    .chain(logins.map(|login| (format!("{login}@"), format!("{HIDDEN}@"))))
    .collect()
});

pub fn scrub(bytes: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    SECRETS
        .iter()
        .fold(text, |text, (secret, shown)| text.replace(secret, shown))
}

//! Swaps Google's redirect links for the publishers' URLs, without visiting the publishers.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::{StreamExt, stream};
use reqwest::Method;
use reqwest::header::LOCATION;
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::answer::Answer;
use crate::system::call::time_left;
use crate::system::http::Http;
use crate::web_url::web_url;

/// The time for resolving all links. An answer with long links beats a late one.
const MAX_TIME: Duration = Duration::from_secs(3);
/// An answer that came at the deadline still gets this long.
const MIN_TIME: Duration = Duration::from_millis(500);
/// The most lookups at once. Each takes a socket, and macOS allows a process 256 files.
const MAX_AT_ONCE: usize = 32;

/// Resolves the answer's links. One that fails stays as it is.
pub async fn resolve(answer: &mut Answer, http: &Http, deadline: Instant) {
    let deadline = Instant::now() + time_left(deadline).clamp(MIN_TIME, MAX_TIME);
    let redirects = answer.sources().filter(|source| source.is_redirect());
    let links: HashSet<Url> = redirects.map(|source| source.url.clone()).collect();
    let mut lookups = stream::iter(links)
        .map(|link| look_up(link, http))
        .buffer_unordered(MAX_AT_ONCE);
    let mut targets = HashMap::new();
    while let Ok(Some(lookup)) = timeout_at(deadline, lookups.next()).await {
        targets.extend(lookup);
    }

    for source in answer.sources_mut() {
        if let Some(target) = targets.get(&source.url) {
            source.url = target.clone();
            source.was_resolved = true;
        }
    }
}

/// The link, and where it leads.
async fn look_up(link: Url, http: &Http) -> Option<(Url, Url)> {
    // Only the path is the link's own: a reply could name another port, or plain http.
    let mut url = Url::parse(&format!("https://{}", link.host_str()?)).ok()?;
    url.set_path(link.path());
    url.set_query(link.query());
    let response = match http.send(http.request(Method::HEAD, url).ok()?).await {
        Ok(response) if response.status().is_redirection() => response,
        Ok(_) => return None,
        Err(failure) => {
            tracing::debug!(failure.cause, "a link stays unresolved");
            return None;
        }
    };
    let location = response.headers().get(LOCATION)?;
    let target = web_url(str::from_utf8(location.as_bytes()).ok()?)?;
    (target.host() != link.host()).then_some((link, target))
}

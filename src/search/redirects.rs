//! Swaps Google's redirect links for the publishers' addresses, without visiting the publishers.

use std::time::Duration;

use futures::{StreamExt, stream::FuturesUnordered};
use reqwest::{Url, header::LOCATION};
use tokio::time::{Instant, timeout_at};

use crate::{answer::Source, system::http};

/// For all links together: an answer with long links beats a late one.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// Each takes a socket, and macOS allows a process 256 files.
const SIDE_BY_SIDE: usize = 32;

/// A link that fails stays as it is. Returns how many were resolved.
pub async fn resolve(sources: &mut [Source], deadline: Instant) -> usize {
    let deadline = deadline.min(Instant::now() + TIME_LIMIT);
    let mut waiting = sources.iter_mut().filter(|source| source.is_redirect());
    let mut running: FuturesUnordered<_> = waiting.by_ref().take(SIDE_BY_SIDE).map(swap).collect();
    let mut resolved = 0;
    while let Ok(Some(swapped)) = timeout_at(deadline, running.next()).await {
        resolved += usize::from(swapped.is_some());
        running.extend(waiting.next().map(swap));
    }
    resolved
}

async fn swap(source: &mut Source) -> Option<()> {
    // Only the path is the link's own: a reply could name another port, or plain http.
    let mut link = Url::parse(&format!("https://{}", source.url.host_str()?)).ok()?;
    link.set_path(source.url.path());
    link.set_query(source.url.query());
    let response = async {
        http::client()?
            .head(link)
            .send()
            .await
            .map_err(http::failure)
    }
    .await;
    let response = response
        .inspect_err(|failure| tracing::debug!(failure.cause, "link kept"))
        .ok()?;
    let location = response
        .headers()
        .get(LOCATION)
        .filter(|_| response.status().is_redirection())?;
    let target = Source::new(str::from_utf8(location.as_bytes()).ok()?, "")?;
    (!target.is_redirect()).then(|| *source = target)
}

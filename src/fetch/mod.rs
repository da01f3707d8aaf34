//! The `web_fetch` tool, which reads the right part of one page.
//!
//! `schema` describes it to a model, and `arguments` reads the model's call into an `address` and
//! the part that is wanted. `download` gets the body past the `guard`, and `convert` makes a `Page`
//! of it, using `html` for a web page. The page is cached, and each call takes one `Piece` of it:
//! a stretch of its text, or the `passages` that match a query.

mod address;
pub mod arguments;
mod charset;
pub mod convert;
mod download;
mod guard;
mod html;
mod names;
mod page;
mod passages;
mod piece;
pub mod schema;
mod terms;

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
pub use piece::Piece;
use tokio::time::{Instant, timeout};
use url::Url;

use self::{convert::Converted, download::Downloader, page::Page};
use crate::{
    config::{Config, FetchPolicy},
    error::{Failure, Kind},
    system::{
        cache::Cache, deadline::time_left, progress::Progress, single_flight::SingleFlight,
        slots::Slots, tool_call::ToolCall,
    },
    text::one_line,
};

/// How the text of every failure begins.
pub const FAILED: &str = "Fetch failed";

const CACHE_BYTES: usize = 24 << 20;
const CACHE_LIFETIME: Duration = Duration::from_mins(10);
/// Each can hold a body of 16 MB.
const MAX_DOWNLOADS: usize = 8;
/// Redirects that are written in a page, and so need a conversion each.
const MAX_REFRESHES: usize = 3;

/// Which page to read, and which part of it.
#[derive(Debug)]
pub struct FetchRequest {
    /// Its fragment names the place to start at.
    url: Url,
    query: Option<String>,
    /// In characters. Above 0, it wins over the query and the fragment.
    offset: usize,
}

impl FetchRequest {
    pub fn new(address: &str, query: &str, offset: usize) -> Result<Self, Failure> {
        let has_query = !crate::query::is_placeholder(query);
        Ok(Self {
            url: address::parse(address)?,
            query: has_query.then(|| one_line(query)),
            offset,
        })
    }
}

pub struct FetchTool {
    config: Arc<Config>,
    downloader: Downloader,
    slots: Slots,
    /// By the address that was asked for, without its fragment.
    pages: Cache<Url, Arc<Page>>,
    downloads: SingleFlight<Url, Result<Arc<Page>, Failure>>,
}

impl FetchTool {
    /// `None` if page reading is turned off.
    pub fn new(config: &Arc<Config>) -> Option<Arc<Self>> {
        if config.fetch.policy == FetchPolicy::Off {
            return None;
        }
        Some(Arc::new(Self {
            config: config.clone(),
            downloader: Downloader::new(config),
            slots: Slots::new(None, "fetch", MAX_DOWNLOADS),
            pages: Cache::new(CACHE_BYTES),
            downloads: SingleFlight::new(),
        }))
    }

    /// `show` is told what is happening, and dropping the future cancels the call.
    pub async fn fetch<F: Future>(
        self: &Arc<Self>,
        request: FetchRequest,
        show: impl FnMut(String) -> F,
    ) -> Result<Piece, Failure> {
        tracing::debug!(url = %request.url, query = request.query, offset = request.offset);
        let mut call = ToolCall::start("fetch");
        let outcome = call.run(self.piece(request, &call.progress), show).await;
        call.summary = match &outcome {
            Ok(piece) => format!("answered total_chars={}", piece.total_chars),
            Err(failure) => format!("failed kind={:?}", failure.kind),
        };
        outcome
    }

    async fn piece(
        self: &Arc<Self>,
        request: FetchRequest,
        progress: &Progress,
    ) -> Result<Piece, Failure> {
        let mut url = request.url.clone();
        url.set_fragment(None);
        let page = match self.pages.get(&url) {
            Some(page) => page,
            None => {
                let work = self.clone().read_and_cache(url.clone(), progress.clone());
                self.downloads.run(url, progress, work.boxed()).await?
            }
        };
        // Ranking the sections of a huge page takes long enough to hold up other calls.
        let max_chars = self.config.max_chars;
        let piece =
            tokio::task::spawn_blocking(move || Piece::of(&page, &request, max_chars)).await;
        piece.map_err(|_| Failure::internal("agy-search panicked."))?
    }

    async fn read_and_cache(
        self: Arc<Self>,
        url: Url,
        progress: Progress,
    ) -> Result<Arc<Page>, Failure> {
        let deadline = Instant::now() + self.config.timeout;
        progress.report("Queued behind other pages");
        let Ok(_slot) = timeout(time_left(deadline) / 2, self.slots.acquire()).await else {
            let advice = "Wait for the other pages, then try again.";
            return Err(Failure::advise(
                Kind::Busy,
                "too many pages are being read.",
                advice,
            ));
        };
        let page = Arc::new(self.read(url.clone(), deadline, &progress).await?);
        self.pages
            .insert(url, page.clone(), page.size_in_bytes(), CACHE_LIFETIME);
        Ok(page)
    }

    async fn read(
        &self,
        mut url: Url,
        deadline: Instant,
        progress: &Progress,
    ) -> Result<Page, Failure> {
        for _ in 0..=MAX_REFRESHES {
            progress.report("Downloading the page");
            let download = self.downloader.get(url, deadline).await?;
            progress.report("Reading the page");
            match convert::to_page(download, &self.config).await? {
                Converted::Page(page) => return Ok(page),
                Converted::Redirect(target) => url = target,
            }
        }
        Err(download::redirect_loop())
    }
}

/// A failure of this one page, which another source may make up for.
fn page_failure(kind: Kind, cause: impl AsRef<str>) -> Failure {
    Failure::advise(
        kind,
        cause,
        "Trying again will not help. Try another source.",
    )
}

//! The pages that a server has read, so that a later piece or another query needs no download.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use url::Url;

use super::download::Route;
use super::urls;
use crate::reader::{Page, Selection};
use crate::system::cache::Cache;
use crate::system::lock;
use crate::system::store::Key;
use crate::text::rough_duration;

const MAX_BYTES: usize = 24 << 20;
const LIFETIME: Duration = Duration::from_mins(10);

pub struct CachedPage {
    pub page: Page,
    pub route: Route,
    downloaded: SystemTime,
    /// The selections that this copy of a volatile page has served.
    served: Mutex<HashSet<Key>>,
}

impl CachedPage {
    pub fn new(page: Page, route: Route) -> Self {
        Self {
            page,
            route,
            downloaded: SystemTime::now(),
            served: Mutex::default(),
        }
    }

    /// Says that the page comes from the cache.
    pub fn note(&self) -> String {
        let age = self.downloaded.elapsed().unwrap_or_default();
        // An age of seconds would tell the model nothing.
        if age < Duration::from_mins(1) {
            return "This copy is cached.".into();
        }
        format!("This copy was cached {} ago.", rough_duration(age))
    }

    /// Whether this copy may serve a call. On a volatile page, a repeated call is polling for a
    /// change and needs a new download. Any other call needs the offsets to stay valid.
    pub fn admit(&self, selection: &Selection) -> bool {
        !self.route.is_volatile || lock(&self.served).insert(Key::of(selection))
    }

    /// Says that the site led from `requested` to another page, such as a sign-in form.
    pub fn redirect_note(&self, requested: &Url) -> Option<String> {
        let requested = urls::to_request(requested.clone());
        let is_requested = |url: &Url| urls::is_same_page(&requested, url);
        let was_redirected =
            !is_requested(self.route.landing.as_ref()?) && !is_requested(&self.page.url);
        was_redirected
            .then(|| "The request was redirected here, so this may be another page.".into())
    }

    /// The URL that a result shows.
    pub fn shown_url(&self) -> Url {
        let mut url = self.page.url.clone();
        url.set_fragment(None);
        url
    }
}

pub struct PageCache(Cache<Url, Arc<CachedPage>>);

impl PageCache {
    pub fn new() -> Self {
        Self(Cache::new(MAX_BYTES))
    }

    pub fn get(&self, url: &Url, selection: &Selection) -> Option<Arc<CachedPage>> {
        self.0.get(url).filter(|copy| copy.admit(selection))
    }

    /// A model goes on with the URL that it asked for, or with the one that it was shown. Both
    /// share the page's weight, so neither evicts the other.
    pub fn insert(&self, requested: Url, copy: &Arc<CachedPage>) {
        let keys = BTreeSet::from([requested, copy.shown_url()]);
        let weight = copy.page.size_in_bytes.min(MAX_BYTES) / keys.len();
        for key in keys {
            self.0.insert(key, copy.clone(), weight, LIFETIME);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_old_copy_has_an_age() {
        let page = Page::from_text("https://a.test/".parse().unwrap(), "Tides");
        let mut copy = CachedPage::new(page, Route::default());
        assert_eq!(copy.note(), "This copy is cached.");
        copy.downloaded -= Duration::from_secs(290);
        assert_eq!(copy.note(), "This copy was cached 5 minutes ago.");
    }
}

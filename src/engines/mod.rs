//! The services that can answer a query.
//!
//! `Engine` is the only place that matches on them. Each has a `Profile` of fixed facts, answers a
//! `Request`, writes the hints of its own failures, and diagnoses itself for `doctor`. Retries,
//! queues and the cache are not its concern: `search` does those for all of them.

mod agy;
mod gemini;
mod google;
mod keenable;
mod parallel;
mod request;
mod searxng;

use std::{sync::Arc, time::Duration};

pub use request::Request;

use self::{agy::Agy, gemini::Gemini, keenable::Keenable, parallel::Parallel, searxng::Searxng};
use crate::{
    answer::Answer,
    config::{Config, EngineName, KeenableSettings},
    diagnosis::Check,
    error::Failure,
    system::{http::Http, store::Key},
};

/// What is true of an engine whatever its settings are.
pub struct Profile {
    pub name: &'static str,
    /// Whether it returns a list of pages with excerpts, and not an answer from Google.
    pub gives_excerpts: bool,
    pub default_cache_ttl: Duration,
    pub resolves_links_by_default: bool,
    /// Its share of the deadline, relative to the other engines of a chain.
    pub time_weight: u32,
    /// What `setup` tells the user about it.
    pub notice: &'static str,
}

impl Profile {
    const fn of_excerpts(name: &'static str, notice: &'static str) -> Self {
        Self {
            name,
            gives_excerpts: true,
            default_cache_ttl: Duration::from_mins(10),
            resolves_links_by_default: false,
            time_weight: 1,
            notice,
        }
    }

    pub fn resolves_links(&self, config: &Config) -> bool {
        config
            .resolve_links
            .unwrap_or(self.resolves_links_by_default)
    }
}

pub enum Engine {
    Agy(Box<Agy>),
    Gemini(Gemini),
    Keenable(Keenable),
    Parallel(Parallel),
    Searxng(Searxng),
}

impl Engine {
    /// The chosen engines in order, each once.
    pub fn chosen(config: &Config, http: &Arc<Http>) -> Vec<Self> {
        let mut engines: Vec<Self> = Vec::new();
        for engine in config
            .engines
            .iter()
            .flat_map(|name| Self::named(*name, config, http))
        {
            if engines
                .iter()
                .all(|earlier| earlier.identity() != engine.identity())
            {
                engines.push(engine);
            }
        }
        engines
    }

    fn named(name: EngineName, config: &Config, http: &Arc<Http>) -> Vec<Self> {
        match name {
            EngineName::Agy => vec![Self::Agy(Box::new(Agy::new(config)))],
            EngineName::Gemini => vec![Self::Gemini(Gemini::new(&config.gemini, http))],
            EngineName::Keenable => {
                vec![Self::Keenable(Keenable::new(config.keenable.clone(), http))]
            }
            EngineName::Parallel => vec![Self::Parallel(Parallel::new(
                config.parallel_key.clone(),
                http,
            ))],
            EngineName::Searxng => vec![Self::Searxng(Searxng::new(
                config.searxng_url.clone(),
                http,
            ))],
            EngineName::Free => {
                let keyless = KeenableSettings {
                    key: None,
                    ..config.keenable.clone()
                };
                vec![
                    Self::Keenable(Keenable::new(keyless, http)),
                    Self::Parallel(Parallel::new(None, http)),
                ]
            }
        }
    }

    pub fn profile(&self) -> &'static Profile {
        match self {
            Self::Agy(_) => &agy::PROFILE,
            Self::Gemini(_) => &gemini::PROFILE,
            Self::Keenable(_) => &keenable::PROFILE,
            Self::Parallel(_) => &parallel::PROFILE,
            Self::Searxng(_) => &searxng::PROFILE,
        }
    }

    /// Differs between engines whose settings could give another answer or another failure.
    pub fn identity(&self) -> Key {
        let settings = match self {
            Self::Agy(agy) => agy.identity(),
            Self::Gemini(gemini) => Key::of(&gemini.settings),
            Self::Keenable(keenable) => Key::of(&keenable.settings),
            Self::Parallel(parallel) => Key::of(&parallel.key),
            Self::Searxng(searxng) => Key::of(&searxng.address),
        };
        Key::of((self.profile().name, settings))
    }

    /// One attempt, which ends by the request's deadline.
    pub async fn search(&self, request: &Request<'_>) -> Result<Answer, Failure> {
        match self {
            Self::Agy(agy) => agy.search(request).await,
            Self::Gemini(gemini) => gemini.search(request).await,
            Self::Keenable(keenable) => keenable.search(request).await,
            Self::Parallel(parallel) => parallel.search(request).await,
            Self::Searxng(searxng) => searxng.search(request).await,
        }
    }

    /// Fails if something that the engine needs is missing. It starts nothing and asks no host.
    pub fn check_settings(&self) -> Result<(), Failure> {
        match self {
            Self::Agy(agy) => agy.locate().map(drop),
            Self::Gemini(gemini) => gemini.key().map(drop),
            Self::Keenable(_) | Self::Parallel(_) => Ok(()),
            Self::Searxng(searxng) => searxng.endpoint().map(drop),
        }
    }

    /// Checks the engine as cheaply as it can. Each step may take `limit`.
    pub async fn diagnose(&self, limit: Duration) -> Vec<Check> {
        match self {
            Self::Agy(agy) => agy.diagnose(limit).await,
            Self::Gemini(gemini) => vec![gemini.diagnose(limit).await],
            Self::Keenable(keenable) => vec![keenable.diagnose(limit).await],
            Self::Parallel(parallel) => vec![parallel.diagnose(limit).await],
            Self::Searxng(searxng) => vec![searxng.diagnose(limit).await],
        }
    }

    /// What a real search has shown about the engine. `answer` is its own, if it gave one.
    pub async fn diagnose_search(&self, answer: Option<&Answer>) -> Vec<Check> {
        match self {
            Self::Agy(agy) => agy.diagnose_search(answer).await,
            _ => Vec::new(),
        }
    }
}

/// Offers the engines that could search now and are not chosen. They are never used unasked.
pub fn alternatives(config: &Config) -> Option<String> {
    let is_chosen = |name| config.engines.contains(&name);
    let mut offers = Vec::new();
    if !is_chosen(EngineName::Free) {
        offers.push("`--engine free` needs no account");
    }
    if !is_chosen(EngineName::Gemini) && config.gemini.key.is_some() {
        offers.push("`--engine gemini` uses the API key that is set");
    }
    (!offers.is_empty())
        .then(|| format!("There is another way to search: {}.", offers.join(", and ")))
}

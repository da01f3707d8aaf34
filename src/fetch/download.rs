//! Downloads one page. Redirects are followed by hand, so that the guard sees each URL.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE, COOKIE, LINK, LOCATION, SET_COOKIE};
use reqwest::{Method, Response, StatusCode};
use tokio::time::{Instant, timeout};
use url::Url;

use super::deny::DenyRules;
use super::{guard, urls};
use crate::config::FetchPolicy;
use crate::error::{Failure, Kind};
use crate::reader::{Provenance, github, page_failure, unreadable_type};
use crate::system::call::{run_until, time_left};
use crate::system::http::{self, Http, header};
use crate::text::rough_duration;
use crate::web_url::join_web_url;

/// The largest body, after decompression.
pub const MAX_BODY_BYTES: usize = 16 << 20;
/// How much of an error's body is read, since it only explains the error.
const MAX_ERROR_BYTES: usize = 64 << 10;
const ERROR_TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_REDIRECTS: usize = 10;
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// The most requests to GitHub's API for one thread. An IP address gets 60 an hour.
const MAX_API_PAGES: usize = 5;
const API_TIME_LIMIT: Duration = Duration::from_secs(15);
const ACCEPTED: &str = "text/html;q=0.9, text/plain;q=0.8, */*;q=0.5";
const LIMITED: &str = "The site is limiting requests. Try again later, or try another source.";
/// The types that are refused before their body is downloaded.
const MEDIA_TYPES: [&str; 4] = ["image/", "audio/", "video/", "font/"];
/// Servers take TypeScript's `.ts` for these.
const TYPESCRIPT_TYPES: [&str; 2] = ["video/mp2t", "video/vnd.dlna.mpeg-tts"];

pub struct Download {
    pub provenance: Provenance,
    pub body: Vec<u8>,
    /// The HTTP error, if there was one. The body may then explain it.
    pub refusal: Option<Refusal>,
}

/// A reply that is not the page.
#[derive(Clone, Copy)]
pub struct Refusal {
    status: StatusCode,
    wait: Option<Duration>,
    has_spent_allowance: bool,
}

/// Which form of a page is asked for.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// The Markdown that some documentation sites offer, or the file or diff behind GitHub's page.
    Source,
    /// What a browser gets.
    Shown,
    /// JSON from GitHub's API, with the comments as HTML.
    GitHubApi,
}

/// How a page was reached.
#[derive(Default)]
pub struct Route {
    /// Each URL on the way, which a later deny rule may forbid.
    pub hops: Vec<Url>,
    /// The last URL that a site led to, before any rewrite of ours.
    pub landing: Option<Url>,
    /// Whether the site sent `no-store`, `no-cache` or `max-age=0`, as a status page does.
    pub is_volatile: bool,
}

/// The requests for one page. Its cookies end with it.
pub struct Visit<'a> {
    http: &'a Http,
    policy: FetchPolicy,
    rules: DenyRules,
    pub route: Route,
    /// True if we derived the current URL from a GitHub page. It may then redirect only to GitHub's
    /// hosts.
    is_rewritten: bool,
    /// The cookies by host, so that not even a cookie for a whole domain reaches another.
    cookies: HashMap<String, Jar>,
}

impl<'a> Visit<'a> {
    pub fn new(http: &'a Http, policy: FetchPolicy, rules: DenyRules) -> Self {
        Self {
            http,
            policy,
            rules,
            route: Route::default(),
            is_rewritten: false,
            cookies: HashMap::new(),
        }
    }

    pub async fn get(&mut self, url: Url, deadline: Instant) -> Result<Download, Failure> {
        let download = async {
            let source = self.download(url.clone(), Form::Source).await;
            let has_no_source = match &source {
                Ok(Download {
                    refusal: Some(refusal),
                    ..
                }) => self.is_rewritten || matches!(refusal.status.as_u16(), 404 | 406),
                Ok(download) => self.is_rewritten && download.body.is_empty(),
                Err(failure) => self.is_rewritten && failure.kind != Kind::Unreadable,
            };
            if has_no_source && let Ok(shown) = self.download(url, Form::Shown).await {
                return Ok(shown);
            }
            source
        };
        let deadline = deadline.min(Instant::now() + TIME_LIMIT);
        run_until(deadline, download).await.unwrap_or_else(|| {
            let cause = "the site is too slow, and the download timed out.";
            Err(Failure::advise(
                Kind::Timeout,
                cause,
                "Try again later, or try another source.",
            ))
        })
    }

    /// The comments on an issue, as many as GitHub gives in time.
    pub async fn comments(&mut self, issue: &Url, deadline: Instant) -> github::Comments {
        let mut comments = github::Comments::default();
        let read_all = async {
            for url in (1..=MAX_API_PAGES).filter_map(|page| github::comments_url(issue, page)) {
                let Ok((url, response)) = self.follow_redirects(url, Form::GitHubApi).await else {
                    return;
                };
                let is_last = !header(response.headers(), LINK).contains(r#"rel="next""#);
                let Ok(Download {
                    body,
                    refusal: None,
                    ..
                }) = read(url, response).await
                else {
                    return;
                };
                comments.replies.push(String::from_utf8_lossy(&body).into());
                comments.is_complete = is_last;
                if is_last {
                    return;
                }
            }
        };
        // The rest of the time is for converting them.
        _ = timeout(API_TIME_LIMIT.min(time_left(deadline) / 2), read_all).await;
        comments
    }

    async fn download(&mut self, url: Url, form: Form) -> Result<Download, Failure> {
        let (url, response) = self.follow_redirects(url, form).await?;
        self.route.is_volatile = forbids_reuse(&response);
        read(url, response).await
    }

    async fn follow_redirects(
        &mut self,
        mut url: Url,
        form: Form,
    ) -> Result<(Url, Response), Failure> {
        self.is_rewritten = form == Form::GitHubApi;
        for _ in 0..=MAX_REDIRECTS {
            url = urls::to_request(url);
            // The hosts of GitHub's raw files, diffs and API are a part of our rewrite.
            if !self.is_rewritten || github::is_page(&url) {
                self.route.landing = Some(url.clone());
            }
            if form == Form::Source
                && let Some(source) = github::source_url(&url)
            {
                self.permit(&url)?;
                url = source;
                self.is_rewritten = true;
            }
            if self.is_rewritten && !github::is_own_host(&url) {
                return Err(page_failure(
                    Kind::HttpError,
                    "GitHub redirects to another site.",
                ));
            }
            let response = self.send(&url, form).await?;
            let location = header(response.headers(), LOCATION);
            if !response.status().is_redirection() || location.is_empty() {
                return Ok((url, response));
            }
            let cause = "the page redirects to something that is not an http or https URL.";
            url = join_web_url(&url, &location)
                .ok_or_else(|| page_failure(Kind::HttpError, cause))?;
        }
        Err(redirect_loop())
    }

    fn permit(&mut self, url: &Url) -> Result<(), Failure> {
        self.rules.check(url)?;
        self.route.hops.push(url.clone());
        Ok(())
    }

    async fn send(&mut self, url: &Url, form: Form) -> Result<Response, Failure> {
        self.permit(url)?;
        if self.policy == FetchPolicy::Public {
            guard::check(url)?;
            if self.http.proxy_for(url)?.is_some() {
                guard::check_lookup(url).await?;
            }
        }
        let mut request = self.http.request(Method::GET, url.clone())?;
        request = match form {
            Form::Source => request.header(ACCEPT, format!("text/markdown, {ACCEPTED}")),
            Form::Shown => request.header(ACCEPT, ACCEPTED),
            Form::GitHubApi => request.header(ACCEPT, "application/vnd.github.html+json"),
        };
        let host = url.host_str().unwrap_or_default();
        let jar = self.cookies.entry(host.into()).or_default();
        if let Some(cookies) = jar.cookies(url) {
            request = request.header(COOKIE, cookies);
        }
        let response = self.http.send(request).await?;
        jar.set_cookies(&mut response.headers().get_all(SET_COOKIE).iter(), url);
        Ok(response)
    }
}

async fn read(url: Url, mut response: Response) -> Result<Download, Failure> {
    let content_type = header(response.headers(), CONTENT_TYPE).to_lowercase();
    let is_typed_as = |types: &[&str]| types.iter().any(|name| content_type.starts_with(name));
    let mut refusal = None;
    let body = if !matches!(response.status().as_u16(), 200 | 203) {
        refusal = Some(Refusal {
            status: response.status(),
            wait: http::retry_after(response.headers()),
            has_spent_allowance: header(response.headers(), "x-ratelimit-remaining") == "0",
        });
        match timeout(
            ERROR_TIME_LIMIT,
            http::read_body(&mut response, MAX_ERROR_BYTES),
        )
        .await
        {
            Ok(Ok(Some(body))) => body,
            _ => Vec::new(),
        }
    } else if is_typed_as(&MEDIA_TYPES) && !is_typed_as(&TYPESCRIPT_TYPES) {
        return Err(unreadable_type(&content_type));
    } else {
        let mut body = http::read_body(&mut response, MAX_BODY_BYTES).await?;
        // A file can itself be in gzip, as sitemaps and changelogs often are.
        if let Some(packed) = body.take_if(|body| body.starts_with(&http::GZIP_MAGIC)) {
            body = http::gunzip(packed, MAX_BODY_BYTES).await?;
        }
        body.ok_or_else(too_large)?
    };
    Ok(Download {
        provenance: Provenance {
            url,
            content_type,
            later_comments: None,
        },
        body,
        refusal,
    })
}

fn forbids_reuse(response: &Response) -> bool {
    let values = response.headers().get_all(CACHE_CONTROL).iter();
    let lists = values.filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|directive| {
        let directive = directive.trim().to_lowercase();
        ["no-store", "no-cache", "max-age=0"].contains(&directive.as_str())
    })
}

impl Refusal {
    /// `explanation` is empty, or a sentence that quotes the site.
    pub fn failure(self, url: &Url, explanation: &str) -> Failure {
        let is_limit =
            self.has_spent_allowance || explanation.to_lowercase().contains("rate limit");
        let advice = match (self.status.as_u16(), self.wait) {
            (404 | 410, _) => match github::directory_around(url) {
                Some(directory) => &format!(
                    "That path is not there, or the repository is private. For the files that are \
                     there, read {directory}"
                ),
                None if github::is_own_host(url) => {
                    "The page is not there, or it is in a private repository, which this tool cannot read."
                }
                None => "The page is not there. Search for its current URL.",
            },
            (_, Some(wait)) => &format!(
                "The site asks for a wait of {}. Until then, try another source.",
                rough_duration(wait)
            ),
            (202, _) => {
                "That is a notice, and not the page. Try again later, or try another source."
            }
            (429, _) => LIMITED,
            _ if is_limit => LIMITED,
            (401 | 402, _) => "The site needs a login. Try another source.",
            (403 | 451, _) => "The site refuses this request. Try another source.",
            (408 | 500.., _) => "Try again in a minute, or try another source.",
            _ => "Try another source.",
        };
        let host = http::host_and_port(url);
        let cause = format!("{host} answered HTTP {}.{explanation}", self.status);
        Failure::advise(Kind::HttpError, cause, advice)
    }
}

pub fn redirect_loop() -> Failure {
    page_failure(
        Kind::HttpError,
        "the page redirects in a loop, or too many times.",
    )
}

fn too_large() -> Failure {
    page_failure(
        Kind::TooLarge,
        format!("the page is over {} MB.", MAX_BODY_BYTES >> 20),
    )
}

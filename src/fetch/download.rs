//! Downloads one page. Redirects are followed by hand, so that the guard sees each address.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{ACCEPT, AsHeaderName, CONTENT_TYPE, COOKIE, LOCATION, SET_COOKIE};
use reqwest::{Method, Response, StatusCode};
use tokio::time::{Instant, timeout};
use url::Url;

use super::{address, guard};
use crate::error::{Failure, Kind};
use crate::reader::formats::{Provenance, unreadable_type};
use crate::reader::page_failure;
use crate::system::call::run_until;
use crate::system::http::{self, Http};
use crate::text::rough_duration;
use crate::web_url::join_web_url;

/// After decompression.
pub const MAX_BODY_BYTES: usize = 16 << 20;
/// An error's body only explains it, and is not worth more than this.
const MAX_ERROR_BYTES: usize = 64 << 10;
const ERROR_TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_REDIRECTS: usize = 10;
const TIME_LIMIT: Duration = Duration::from_secs(30);
const ACCEPTED: &str = "text/html;q=0.9, text/plain;q=0.8, */*;q=0.5";
const LIMITED: &str = "The site is limiting requests. Try again later, or try another source.";
/// These are refused before their body is downloaded.
const MEDIA_TYPES: [&str; 4] = ["image/", "audio/", "video/", "font/"];
/// Servers take TypeScript's `.ts` for these.
const TYPESCRIPT_TYPES: [&str; 2] = ["video/mp2t", "video/vnd.dlna.mpeg-tts"];

pub struct Download {
    pub provenance: Provenance,
    pub body: Vec<u8>,
    /// If so, the body is at most an explanation.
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
    /// The Markdown that some documentation sites offer, or the raw file behind GitHub's page.
    Source,
    /// What a browser gets.
    Shown,
}

/// The requests for one page. Its cookies end with it.
pub struct Visit<'a> {
    http: &'a Http,
    is_guarded: bool,
    /// By host, so that not even a cookie for a whole domain reaches another.
    cookies: HashMap<String, Jar>,
}

impl<'a> Visit<'a> {
    pub fn new(http: &'a Http, is_guarded: bool) -> Self {
        Self {
            http,
            is_guarded,
            cookies: HashMap::new(),
        }
    }

    pub async fn get(&mut self, url: Url, deadline: Instant) -> Result<Download, Failure> {
        let download = async {
            let (mut last, mut response) = self.follow_redirects(url.clone(), Form::Source).await?;
            if matches!(response.status().as_u16(), 404 | 406) {
                // Not every page has a source. If this fails too, the first reply says why.
                let shown = self.follow_redirects(url, Form::Shown).await;
                (last, response) = shown.unwrap_or((last, response));
            }
            read(last, response).await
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

    async fn follow_redirects(
        &mut self,
        mut url: Url,
        form: Form,
    ) -> Result<(Url, Response), Failure> {
        for _ in 0..=MAX_REDIRECTS {
            url = address::to_request(url);
            if form == Form::Source {
                url = address::github_raw(&url).unwrap_or(url);
            }
            let response = self.send(&url, form).await?;
            let location = header(&response, LOCATION);
            if !response.status().is_redirection() || location.is_empty() {
                return Ok((url, response));
            }
            let cause = "the page redirects to something that is not a web address.";
            url = join_web_url(&url, &location)
                .ok_or_else(|| page_failure(Kind::HttpError, cause))?;
        }
        Err(redirect_loop())
    }

    async fn send(&mut self, url: &Url, form: Form) -> Result<Response, Failure> {
        if self.is_guarded {
            guard::check(url)?;
            if self.http.proxy_for(url)?.is_some() {
                guard::check_lookup(url).await?;
            }
        }
        let mut request = self.http.request(Method::GET, url.clone())?;
        request = match form {
            Form::Source => request.header(ACCEPT, format!("text/markdown, {ACCEPTED}")),
            Form::Shown => request.header(ACCEPT, ACCEPTED),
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
    let content_type = header(&response, CONTENT_TYPE).to_lowercase();
    let is_typed_as = |types: &[&str]| types.iter().any(|name| content_type.starts_with(name));
    let mut refusal = None;
    let body = if !matches!(response.status().as_u16(), 200 | 203) {
        refusal = Some(Refusal {
            status: response.status(),
            wait: http::retry_after(response.headers()),
            has_spent_allowance: header(&response, "x-ratelimit-remaining") == "0",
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
        let body = http::read_body(&mut response, MAX_BODY_BYTES).await?;
        body.ok_or_else(too_large)?
    };
    Ok(Download {
        provenance: Provenance { url, content_type },
        body,
        refusal,
    })
}

fn header(response: &Response, name: impl AsHeaderName) -> String {
    let value = response.headers().get(name).map(|value| value.as_bytes());
    String::from_utf8_lossy(value.unwrap_or_default()).into()
}

impl Refusal {
    /// `explanation` is empty, or a sentence that quotes the site.
    pub fn failure(self, url: &Url, explanation: &str) -> Failure {
        let is_limit =
            self.has_spent_allowance || explanation.to_lowercase().contains("rate limit");
        let advice = match (self.status.as_u16(), self.wait) {
            (404 | 410, _) => "The page is not there. Search for its current address.",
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

pub fn too_large() -> Failure {
    page_failure(
        Kind::TooLarge,
        format!("the page is over {} MB.", MAX_BODY_BYTES >> 20),
    )
}

//! Downloads one page. Redirects are followed by hand, so that the guard sees each address.

use std::{sync::Arc, time::Duration};

use reqwest::{
    Method, Response, StatusCode,
    dns::Resolve,
    header::{ACCEPT, CONTENT_ENCODING, CONTENT_TYPE, HeaderName, LOCATION},
};
use tokio::time::Instant;
use url::Url;

use super::{
    address,
    guard::{self, PublicResolver},
    page_failure,
};
use crate::{
    answer::join_web_url,
    config::{Config, FetchPolicy},
    error::{Failure, Kind},
    system::{
        deadline,
        http::{self, Http},
    },
    text::clip,
};

/// After decompression.
pub const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_REDIRECTS: usize = 10;
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Some documentation sites serve their Markdown source when it is asked for first.
const ACCEPTED: &str = "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5";
/// These are refused before their body is downloaded.
const MEDIA_TYPES: [&str; 4] = ["image/", "audio/", "video/", "font/"];

pub struct Download {
    /// The address after all redirects.
    pub url: Url,
    /// The header, in lower case and with its parameters. Empty if there was none.
    pub content_type: String,
    pub body: Vec<u8>,
}

pub struct Downloader {
    http: Http,
    is_guarded: bool,
}

impl Downloader {
    pub fn new(config: &Config) -> Self {
        let is_guarded = config.fetch.policy != FetchPolicy::Any;
        let resolver = is_guarded.then(|| Arc::new(PublicResolver) as Arc<dyn Resolve>);
        Self {
            http: Http::new(&config.proxy, resolver),
            is_guarded,
        }
    }

    pub async fn get(&self, url: Url, deadline: Instant) -> Result<Download, Failure> {
        let deadline = deadline.min(Instant::now() + TIME_LIMIT);
        let download = deadline::run_until(deadline, self.follow_redirects(url)).await;
        download.unwrap_or_else(|| {
            let advice = "Try again later, or try another source.";
            Err(Failure::advise(
                Kind::Timeout,
                "the site is too slow, and the download timed out.",
                advice,
            ))
        })
    }

    async fn follow_redirects(&self, mut url: Url) -> Result<Download, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            url = address::to_request(url);
            if self.is_guarded {
                guard::check(&url)?;
            }
            let request = self
                .http
                .request(Method::GET, url.clone())?
                .header(ACCEPT, ACCEPTED);
            let response = self.http.send(request).await?;
            let location = header(&response, LOCATION);
            if !response.status().is_redirection() || location.is_empty() {
                return read(url, response).await;
            }
            url = join_web_url(&url, &location).ok_or_else(|| {
                page_failure(
                    Kind::HttpError,
                    "the page redirects to something that is not a web address.",
                )
            })?;
        }
        Err(redirect_loop())
    }
}

async fn read(url: Url, mut response: Response) -> Result<Download, Failure> {
    if !response.status().is_success() {
        return Err(http_failure(&url, response.status()));
    }
    let content_type = header(&response, CONTENT_TYPE).to_lowercase();
    if MEDIA_TYPES
        .iter()
        .any(|media| content_type.starts_with(media))
    {
        return Err(unreadable_type(&content_type));
    }
    // reqwest removes this header when it decompresses.
    let encoding = header(&response, CONTENT_ENCODING).to_lowercase();
    if matches!(encoding.as_str(), "br" | "zstd" | "deflate") {
        return Err(page_failure(
            Kind::Unreadable,
            format!("the site sent {encoding} compression, which was not asked for."),
        ));
    }
    let Some(body) = http::read_body(&mut response, MAX_BODY_BYTES).await? else {
        return Err(too_large());
    };
    Ok(Download {
        url,
        content_type,
        body,
    })
}

fn header(response: &Response, name: HeaderName) -> String {
    let value = response.headers().get(name);
    value.map_or_else(String::new, |value| {
        String::from_utf8_lossy(value.as_bytes()).into()
    })
}

fn http_failure(url: &Url, status: StatusCode) -> Failure {
    let advice = match status.as_u16() {
        404 | 410 => "The page is not there. Search for its current address.",
        401 | 402 | 403 | 451 => "The site needs a login, or refuses programs. Try another source.",
        408 | 429 | 500.. => "Try again in a minute, or try another source.",
        _ => "Try another source.",
    };
    let cause = format!("{} answered HTTP {status}.", http::host_and_port(url));
    Failure::advise(Kind::HttpError, cause, advice)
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

pub fn unreadable_type(content_type: &str) -> Failure {
    let content_type = if content_type.is_empty() {
        "binary data"
    } else {
        content_type
    };
    let cause = format!(
        "this is {}, and only web pages, text and PDFs can be read.",
        clip(content_type, 80)
    );
    page_failure(Kind::Unreadable, cause)
}

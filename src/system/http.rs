//! HTTP requests, through the user's proxy and with the system's trust store.
//!
//! `Http` picks a client for each request, and falls back to HTTP/1.1 where HTTP/2 fails. No client
//! follows a redirect or keeps a cookie: a followed redirect could visit a publisher, carry a key to
//! another host, or reach a private address.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::io::{self, Read};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flate2::bufread::GzDecoder;
use h2::Reason;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::dns::Resolve;
use reqwest::header::{
    ACCEPT_ENCODING, AsHeaderName, CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderValue,
    RETRY_AFTER, TRANSFER_ENCODING,
};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Request, RequestBuilder, Response, StatusCode, Version};
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use url::{Position, Url};

use super::call::run_until;
use super::{lock, proxy};
use crate::config::{ApiKey, ProxySettings, scrub};
use crate::error::{Failure, Hint, Kind};
use crate::json;
use crate::text::{clip, parse_duration};

/// The time to connect. It is enough for a second DNS server, which is asked after 5 s.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(7);
/// A reply may have 1,000 headers, or 256 kB of them. HTTP/2 counts 32 more bytes for each, and
/// HTTP/1.1 allows 400 kB by itself.
const MAX_HEADERS: usize = 1024;
const MAX_HEADER_BYTES: u32 = 320 << 10;
/// The cap on a search service's reply. Real ones reach a few hundred kilobytes.
const MAX_REPLY_BYTES: usize = 4 << 20;
/// How much of a strange body an error repeats.
const MAX_QUOTED_CHARS: usize = 200;
/// Where a user adds a certificate authority. macOS ignores `SSL_CERT_FILE`.
const TRUST_STORE: &str = if cfg!(target_os = "macos") {
    "the keychain"
} else {
    "the system's store or SSL_CERT_FILE"
};
/// The compressions that we never ask for, and cannot read.
const OTHER_COMPRESSIONS: [&str; 4] = ["br", "zstd", "deflate", "compress"];

#[derive(PartialEq, Eq, Hash)]
struct ClientKind {
    proxy: Option<Url>,
    /// Whether the client loads the CA certificates, which is slow and which plain HTTP does not
    /// need.
    uses_tls: bool,
    protocols: Protocols,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Protocols {
    Any,
    Http1Only,
}

pub struct Http {
    proxy: ProxySettings,
    /// Resolves the names of direct connections in place of the system's resolver.
    resolver: Option<Arc<dyn Resolve>>,
    /// The clients. Each is built at its first use, since that is slow and can fail.
    clients: Mutex<HashMap<ClientKind, Client>>,
    /// The search services on which HTTP/2 has failed, by host and port.
    http1_hosts: Mutex<HashSet<String>>,
}

/// A search service's whole reply.
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: String,
    /// The proxy, if the status is one with which a proxy says that it could not reach the service.
    pub suspected_proxy: Option<String>,
}

impl Http {
    pub fn new(proxy: &ProxySettings, resolver: Option<Arc<dyn Resolve>>) -> Self {
        Self {
            proxy: proxy.clone(),
            resolver,
            clients: Mutex::default(),
            http1_hosts: Mutex::default(),
        }
    }

    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Failure> {
        let client = self.client_for(&url, Protocols::Any)?;
        Ok(client.request(method, url).header(ACCEPT_ENCODING, "gzip"))
    }

    /// Sends a request that is harmless to repeat, and returns once the headers have arrived.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let request = request.build().map_err(unbuildable)?;
        let mut response = self.execute(&request, Protocols::Any).await?;
        if response.as_ref().is_err_and(may_be_fault_of_http2) {
            response = self.execute(&request, Protocols::Http1Only).await?;
        }
        response.map_err(|error| self.send_failure(error, request.url()))
    }

    /// Sends a search, which is repeated only if the service says that it has not taken it. If
    /// HTTP/2 fails in another way, the search's own retry goes over HTTP/1.1.
    async fn send_search(&self, request: &Request) -> Result<Response, Failure> {
        let host = host_and_port(request.url());
        let protocols = if lock(&self.http1_hosts).contains(host) {
            Protocols::Http1Only
        } else {
            Protocols::Any
        };
        let mut response = self.execute(request, protocols).await?;
        if response.as_ref().is_err_and(may_be_fault_of_http2) {
            lock(&self.http1_hosts).insert(host.into());
        }
        if response.as_ref().is_err_and(was_not_taken) {
            response = self.execute(request, Protocols::Http1Only).await?;
        }
        response.map_err(|error| self.send_failure(error, request.url()))
    }

    /// Sends a copy of the request. The outer error means that there is no client for it.
    async fn execute(
        &self,
        request: &Request,
        protocols: Protocols,
    ) -> Result<reqwest::Result<Response>, Failure> {
        let client = self.client_for(request.url(), protocols)?;
        let copy = request.try_clone().expect("no body of ours is a stream");
        let response = client.execute(copy).await;
        if let Ok(response) = &response {
            tracing::debug!(version = ?response.version(), status = %response.status(), "reply");
        }
        Ok(response)
    }

    fn send_failure(&self, error: reqwest::Error, url: &Url) -> Failure {
        if let Some(refusal) = cause_of_type::<Failure>(&error) {
            return refusal.clone(); // The resolver gave its own reason.
        }
        let has_timed_out = error.is_connect() && error.is_timeout();
        let host = host_and_port(url);
        let reason = describe(error);
        if reason.contains("peer certificate") {
            let advice = format!(
                "Trying again will not help. The site's certificate is at fault, unless the user's \
             network has an authority of its own, which belongs in {TRUST_STORE}."
            );
            let cause = format!("the certificate of {host} is not trusted: {reason}");
            return Failure::advise(Kind::Network, cause, &advice).without_retry();
        }
        let proxy = self.proxy_for(url).unwrap_or_default();
        let failure = match proxy.as_ref().map(host_and_port) {
            Some(proxy) => Failure::new(
                Kind::Network,
                format!("could not reach {host} through the proxy {proxy}: {reason}"),
                Hint::retry_or_fix(
                    "check that the proxy runs, or correct it in HTTPS_PROXY or with `agy-search setup --proxy URL`",
                ),
            ),
            None => Failure::new(
                Kind::Network,
                format!("could not reach {host}: {reason}"),
                Hint::retry_or_fix(
                    "check the URL and the network, and run `agy-search setup --proxy URL` if it needs a proxy",
                ),
            ),
        };
        // A second wait for the same connection would double the time to the error.
        if has_timed_out {
            failure.without_retry()
        } else {
            failure
        }
    }

    /// Sends a request to a search service, and reads its reply as text without secrets.
    pub async fn exchange(
        &self,
        request: RequestBuilder,
        deadline: Instant,
    ) -> Result<Reply, Failure> {
        let request = request.build().map_err(unbuildable)?;
        let host = host_and_port(request.url());
        let exchange = async {
            let mut response = self.send_search(&request).await?;
            let Some(body) = read_body(&mut response, MAX_REPLY_BYTES).await? else {
                let cause = format!("the reply of {host} was too large.");
                return Err(Failure::unknown(cause));
            };
            let is_gateway_error = matches!(response.status().as_u16(), 502..=504);
            let proxy = self.proxy_for(request.url())?.filter(|_| is_gateway_error);
            Ok(Reply {
                suspected_proxy: proxy.map(|proxy| host_and_port(&proxy).into()),
                status: response.status(),
                headers: response.headers().clone(),
                body: scrub(body),
            })
        };
        run_until(deadline, exchange).await.unwrap_or_else(|| {
            let cause = format!("{host} timed out.");
            Err(Failure::new(Kind::Timeout, cause, network_hint()))
        })
    }

    pub fn proxy_for(&self, url: &Url) -> Result<Option<Url>, Failure> {
        proxy::for_url(&self.proxy, url)
    }

    fn client_for(&self, url: &Url, protocols: Protocols) -> Result<Client, Failure> {
        let proxy = self.proxy_for(url)?;
        let kind = ClientKind {
            uses_tls: is_https(url) || proxy.as_ref().is_some_and(is_https),
            proxy,
            protocols,
        };
        let mut clients = lock(&self.clients);
        if let Some(client) = clients.get(&kind) {
            return Ok(client.clone());
        }
        let client = self.build_client(&kind).map_err(|error| {
            let action = format!("check that {TRUST_STORE} has valid CA certificates");
            Failure::fix(Kind::Network, describe(error), action).without_retry()
        })?;
        clients.insert(kind, client.clone());
        Ok(client)
    }

    fn build_client(&self, kind: &ClientKind) -> reqwest::Result<Client> {
        let mut builder = Client::builder()
            .redirect(Policy::none())
            .user_agent(user_agent(env!("CARGO_PKG_REPOSITORY")))
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_max_headers(MAX_HEADERS)
            .http2_max_header_list_size(MAX_HEADER_BYTES)
            // An idle connection can die in silence, and servers punish the pings that would show it.
            .pool_max_idle_per_host(0)
            .connect_timeout(CONNECT_TIMEOUT);
        if kind.protocols == Protocols::Http1Only {
            builder = builder.http1_only();
        }
        if !kind.uses_tls {
            builder = builder.tls_certs_only([]);
        }
        if let Some(proxy) = &kind.proxy {
            return builder.proxy(reqwest::Proxy::all(proxy.clone())?).build();
        }
        if let Some(resolver) = &self.resolver {
            builder = builder.dns_resolver(resolver.clone());
        }
        builder.no_proxy().build()
    }
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        json::parse(&self.body).map_err(|_| {
            // Most often this is the page of a captive portal or a proxy.
            let cause = format!("the reply is not the expected JSON: {}", self.quote());
            Failure::new(Kind::Network, cause, network_hint())
        })
    }

    /// The beginning of the body, for an error.
    pub fn quote(&self) -> String {
        clip(&self.body, MAX_QUOTED_CHARS)
    }

    /// The cause of a failed search: the service's `message`, or else its body.
    pub fn cause(&self, service: &str, message: &str) -> String {
        let quote = self.quote();
        let message = if message.is_empty() { &quote } else { message };
        format!(
            "{service}, HTTP {}{}: {message}",
            self.status.as_u16(),
            self.proxy_note()
        )
    }

    /// Follows the status in an error. It is empty unless the proxy may have given that status.
    pub fn proxy_note(&self) -> String {
        let proxy = self.suspected_proxy.as_ref();
        proxy.map_or(String::new(), |proxy| {
            format!(", perhaps from the proxy {proxy}")
        })
    }

    pub fn retry_after(&self) -> Option<Duration> {
        retry_after(&self.headers)
    }
}

/// Our name and version, with the repository's URL for sites that ask programs for a contact.
fn user_agent(repository: &str) -> String {
    let name = concat!("agy-search/", env!("CARGO_PKG_VERSION"));
    // `packaging/set-owner` replaces this placeholder wherever it is written whole.
    if repository.contains(concat!("OW", "NER")) {
        return name.into();
    }
    format!("{name} (+{repository})")
}

/// Reads `Retry-After`, which is a number of seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match DateTimeParser::new().parse_timestamp(value) {
        Ok(date) => date.duration_since(Timestamp::now()).try_into().ok(),
        Err(_) => parse_duration(value),
    }
}

/// `prefix` and the key, as the value of a header that is never logged.
pub fn key_header(prefix: &str, key: &ApiKey) -> Result<HeaderValue, Failure> {
    let Ok(mut value) = HeaderValue::from_str(&format!("{prefix}{}", key.expose())) else {
        let cause = format!("{} holds a control character.", key.variable);
        return Err(Failure::fix(
            Kind::BadKey,
            cause,
            format!("set {} to the key alone", key.variable),
        ));
    };
    value.set_sensitive(true);
    Ok(value)
}

/// The body after decompression, or `None` as soon as it is known to be over `max_bytes`.
pub async fn read_body(
    response: &mut Response,
    max_bytes: usize,
) -> Result<Option<Vec<u8>>, Failure> {
    if response
        .content_length()
        .is_some_and(|length| length > max_bytes as u64)
    {
        return Ok(None);
    }
    let headers = response.headers();
    let has_framing = response.version() >= Version::HTTP_2
        || headers.contains_key(CONTENT_LENGTH)
        || headers.contains_key(TRANSFER_ENCODING);
    let mut body = Vec::new();
    loop {
        match response.chunk().await.map_err(describe) {
            Ok(Some(chunk)) if body.len() + chunk.len() > max_bytes => return Ok(None),
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => break,
            // Such a body ends with its connection, and many servers do not close TLS first.
            Err(reason) if !has_framing && reason.contains("close_notify") => break,
            Err(reason) => return Err(Failure::new(Kind::Network, reason, network_hint())),
        }
    }
    // reqwest could unpack it, but would remove the length by which a cut body is known.
    let compression = header(response.headers(), CONTENT_ENCODING).to_lowercase();
    if OTHER_COMPRESSIONS
        .iter()
        .any(|other| compression.contains(other))
    {
        let name = clip(&compression, MAX_QUOTED_CHARS);
        return Err(unreadable(&format!(
            "{name} compression, which was not asked for"
        )));
    }
    if compression.contains("gzip") && !body.is_empty() {
        return gunzip(body, max_bytes).await;
    }
    Ok(Some(body))
}

pub const GZIP_MAGIC: [u8; 2] = [0x1F, 0x8B];

/// Unpacks gzip, or gives `None` if that is over `max_bytes`. As in browsers, what follows the last
/// member is ignored.
pub async fn gunzip(packed: Vec<u8>, max_bytes: usize) -> Result<Option<Vec<u8>>, Failure> {
    // Very many members take seconds, in which the server must go on answering.
    let unpacking = tokio::task::spawn_blocking(move || {
        let mut members = packed.as_slice();
        let mut text = Vec::new();
        loop {
            let room = (max_bytes + 1 - text.len()) as u64;
            GzDecoder::new(&mut members)
                .take(room)
                .read_to_end(&mut text)?;
            if text.len() > max_bytes || !members.starts_with(&GZIP_MAGIC) {
                return io::Result::Ok(text);
            }
        }
    });
    let Ok(Ok(text)) = unpacking.await else {
        return Err(unreadable(
            "gzip compression, which is damaged or cut short",
        ));
    };
    Ok((text.len() <= max_bytes).then_some(text))
}

fn unreadable(what: &str) -> Failure {
    let cause = format!("the site sent {what}.");
    Failure::advise(Kind::Unreadable, cause, "Try another source.")
}

/// A header's value, which is empty if there is none.
pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> String {
    let value = headers.get(name).map(HeaderValue::as_bytes);
    String::from_utf8_lossy(value.unwrap_or_default()).into()
}

pub fn network_hint() -> Hint {
    Hint::retry_or_fix("check the network and the proxy, as `agy-search doctor` does")
}

pub fn host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn is_https(url: &Url) -> bool {
    url.scheme() == "https"
}

/// Whether a request failed on a connection that may have spoken HTTP/2. The error does not always
/// say which version that was.
fn may_be_fault_of_http2(error: &reqwest::Error) -> bool {
    !error.is_connect() && error.url().is_some_and(is_https)
}

/// Whether an HTTP/2 server has said that it did not process the request.
fn was_not_taken(error: &reqwest::Error) -> bool {
    let Some(error) = cause_of_type::<h2::Error>(error).filter(|error| error.is_remote()) else {
        return false;
    };
    match error.reason() {
        Some(Reason::HTTP_1_1_REQUIRED | Reason::REFUSED_STREAM) => true,
        Some(Reason::NO_ERROR) => error.is_go_away(),
        _ => false,
    }
}

fn cause_of_type<T: Error + 'static>(error: &reqwest::Error) -> Option<&T> {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref())
}

fn unbuildable(error: reqwest::Error) -> Failure {
    Failure::internal(describe(error))
}

/// The innermost cause, since the outer ones only say that a request failed.
fn describe(error: reqwest::Error) -> String {
    scrub(
        anyhow::Error::from(error.without_url())
            .root_cause()
            .to_string(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_user_agent_has_only_a_real_repository() {
        let name = format!("agy-search/{}", env!("CARGO_PKG_VERSION"));
        let real = "https://code.test/auk/agy-search";
        assert_eq!(user_agent(real), format!("{name} (+{real})"));
        let placeholder = real.replace("auk", &"owner".to_uppercase());
        assert_eq!(user_agent(&placeholder), name);
    }
}

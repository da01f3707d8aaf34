//! The one HTTP client. It honours the proxy variables and the system's trust store.

use std::sync::LazyLock;

use reqwest::{Client, redirect::Policy};

use crate::{
    error::{Failure, Kind},
    system::secrets::scrub,
};

/// Built at first use: that reads every CA certificate, and fails where there are none.
pub fn client() -> Result<&'static Client, Failure> {
    static CLIENT: LazyLock<Result<Client, Failure>> = LazyLock::new(|| {
        // A followed redirect would visit a publisher, or carry the API key to another host.
        let client = Client::builder().redirect(Policy::none());
        client
            .user_agent(concat!("agy-search/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(failure)
    });
    CLIENT.as_ref().map_err(Failure::clone)
}

pub fn failure(error: reqwest::Error) -> Failure {
    Failure::new(
        Kind::Network,
        scrub(format!("{:#}", anyhow::Error::from(error.without_url()))),
    )
}

//! Why a search failed, and what a small model should do about it.

use std::{fmt, time::Duration};

use crate::text::{clip, one_line};

/// Keeps a stack trace or an HTML page out of the model's context.
const MAX_CAUSE_CHARS: usize = 500;
/// Lets a capacity or rate limit clear before the retry.
const OVERLOAD_PAUSE: Duration = Duration::from_secs(2);
/// An upgraded plan or another account must work soon, without a restart.
const MAX_REMEMBERED: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    BadQuery,
    Busy,
    Nested,
    Timeout,
    Internal,
    AgyMissing,
    AgyOutdated,
    SignedOut,
    WantsBrowser,
    Eligibility,
    Overloaded,
    Network,
    Denied,
    ForbiddenTool,
    Quota,
    Credits,
    Suspended,
    Region,
    BadKey,
    Billing,
    ApiRejected,
    Refused,
    Unknown,
}

impl Kind {
    /// Whether the same search may work a moment later.
    pub fn is_passing(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Busy | Timeout | SignedOut | Eligibility | Overloaded | Network | Denied | Unknown
        )
    }

    pub fn hint_for_person(self) -> String {
        self.hint()
            .replace("Ask the user to", "Please")
            .replace("ask the user to", "please")
    }

    pub fn hint(self) -> &'static str {
        match self {
            Self::BadQuery => r#"Call again with a short query: {"query": "latest Rust release"}"#,
            Self::Busy => "Wait for the other searches to finish, then try again.",
            Self::Nested => "Use agy's own search_web tool. Trying again will not help.",
            Self::Timeout => {
                "Trying once more may help. If not, ask the user to run `agy-search doctor`."
            }
            Self::Internal => {
                "This is a bug in agy-search; ask the user to report it. Another query may work."
            }
            Self::AgyMissing => {
                "Ask the user to install Google's Antigravity CLI (https://antigravity.google), or \
                 to set AGY_SEARCH_AGY_PATH to it. Trying again will not help until then."
            }
            Self::AgyOutdated => {
                "Ask the user to run `agy update`: 1.1.8 or newer is needed. Trying again will not \
                 help until then."
            }
            Self::SignedOut | Self::WantsBrowser => {
                "Ask the user to run `agy` in a terminal and sign in, with the keyring unlocked. \
                 Trying again will not help until then."
            }
            Self::Eligibility | Self::Network => {
                "Trying again may help. If not, ask the user to check the network and HTTPS_PROXY."
            }
            Self::Overloaded => "Google is busy or limiting the rate. Try again in a minute.",
            Self::Denied => "agy may only search, not open pages. Try again with words, not a URL.",
            Self::ForbiddenTool => "Ask the user to run `agy update`. Do not try this query again.",
            Self::Quota => "The quota is spent. Trying again will not help until it resets.",
            Self::Credits => "Ask the user to add credit. Trying again will not help until then.",
            Self::Suspended => {
                "Ask the user to run `agy` and read Google's notice; `--engine gemini` is a route \
                 that Google supports. Trying again will not help."
            }
            Self::Region => "Google does not serve this location. Trying again will not help.",
            Self::BadKey => {
                "Ask the user to set GEMINI_API_KEY to a valid API key \
                 (https://aistudio.google.com/apikey). Trying again will not help until then."
            }
            Self::Billing => {
                "This key has no search quota. Ask the user to enable billing for its project. \
                 Trying again will not help until then."
            }
            Self::ApiRejected => {
                "Ask the user to check --gemini-model, GOOGLE_GEMINI_BASE_URL and that the API is \
                 enabled for the key. Trying again will not help until then."
            }
            Self::Refused => "Reword the query. Trying the same one again will not help.",
            Self::Unknown => {
                "Trying again may help. If not, ask the user to run `agy-search doctor --live`."
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: Kind,
    /// In agy's or Google's own words where they gave any.
    pub cause: String,
    /// How long the service said to wait.
    pub wait: Option<Duration>,
}

impl Failure {
    pub fn new(kind: Kind, cause: impl AsRef<str>) -> Self {
        Self {
            kind,
            cause: clip(&one_line(cause.as_ref()), MAX_CAUSE_CHARS),
            wait: None,
        }
    }

    /// Keeps the cause of an `earlier` failure beside this one's.
    pub fn after(mut self, earlier: Option<Self>) -> Self {
        if let Some(earlier) = earlier.filter(|earlier| earlier.cause != self.cause) {
            self.cause += &format!(" (Before that: {})", earlier.cause);
        }
        self
    }

    /// The pause before a retry, if one is worth making.
    pub fn retry_after(&self) -> Option<Duration> {
        let usual = if self.kind == Kind::Overloaded {
            OVERLOAD_PAUSE
        } else {
            Duration::ZERO
        };
        self.kind.is_passing().then(|| self.wait.unwrap_or(usual))
    }

    /// How long to give this failure again without asking the engine.
    pub fn remembered_for(&self) -> Option<Duration> {
        matches!(self.kind, Kind::Quota | Kind::Suspended)
            .then(|| self.wait.unwrap_or(MAX_REMEMBERED).min(MAX_REMEMBERED))
    }
}

/// Addresses a model, or with `{:#}` a person.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let hint = if f.alternate() {
            self.kind.hint_for_person()
        } else {
            self.kind.hint().into()
        };
        write!(f, "Search failed: {}\n{hint}", self.cause)
    }
}

impl std::error::Error for Failure {}

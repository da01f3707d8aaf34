//! Tells the Gemini API's errors apart, and writes their hints.

use reqwest::StatusCode;

use super::OptionalField;
use crate::config::ApiKey;
use crate::engines;
use crate::error::{ErrorText, Failure, Hint, Kind};
use crate::json::{List, lenient};
use crate::system::http::{Reply, network_hint};
use crate::text::parse_duration;

/// The ways in which an error names the field `store`, and not just any store.
#[rustfmt::skip]
const STORE_PHRASES: [&str; 9] = [
    "\"store\"", "'store'", "`store`", "field store", "field: store", "store field",
    "parameter store", "parameter: store", "store parameter",
];

/// What some models say of a field that they do not take, without naming it.
const BARE_REJECTION: &str = "Request contains an invalid argument";

lenient! {
    struct ErrorReply {
        error: ApiError,
    }

    struct ApiError {
        message: String,
        status: String,
        details: List<Detail>,
    }

    #[serde(rename_all = "camelCase")]
    struct Detail {
        #[serde(rename = "@type")]
        type_url: String,
        reason: String,
        retry_delay: String,
        violations: List<QuotaViolation>,
        field_violations: List<FieldViolation>,
    }

    #[serde(rename_all = "camelCase")]
    struct QuotaViolation {
        quota_id: String,
    }

    struct FieldViolation {
        field: String,
    }
}

impl ApiError {
    fn read(reply: &Reply) -> Self {
        let mut error = reply.json::<ErrorReply>().unwrap_or_default().error;
        if error.message.is_empty() {
            error.message = reply.quote();
        }
        error
    }

    fn is_daily_quota(&self) -> bool {
        let mut violations = self
            .details
            .iter()
            .flat_map(|detail| detail.violations.iter());
        violations.any(|violation| violation.quota_id.contains("PerDay"))
    }

    /// A key that has no search quota at all gets a 429 that names no limit.
    fn has_only_help(&self) -> bool {
        let is_help = |detail: &Detail| detail.type_url.ends_with(".Help");
        !self.details.is_empty() && self.details.iter().all(is_help)
    }
}

pub fn classify(reply: &Reply, query: &str, key: &ApiKey) -> Failure {
    let error = ApiError::read(reply);
    let text = ErrorText::new(&error.message, query);
    let status = reply.status.as_u16();
    // Such reasons are `API_KEY_INVALID` and `API_KEY_SERVICE_BLOCKED`.
    let mut reasons = error.details.iter().map(|detail| &detail.reason);
    let blames_key = reasons.any(|reason| reason.starts_with("API_KEY"))
        || text.mentions(&["api key", "api_key", "denied access"]);
    let (kind, hint) = match status {
        400 | 403 if blames_key => (Kind::BadKey, key_hint(key.variable)),
        400 if error.status == "FAILED_PRECONDITION" => {
            (Kind::Region, Hint::text(engines::REGION_NOT_SERVED))
        }
        401 => (Kind::BadKey, key_hint(key.variable)),
        402 => (Kind::Credits, Hint::fix("add credit")),
        407 | 408 => (Kind::Network, network_hint()),
        429 if text.mentions(&["spending cap", "prepayment credits"]) => (
            Kind::Credits,
            Hint::fix("add credit, or raise the project's spending cap"),
        ),
        // A limit of zero does not reset, even if it is a daily one.
        429 if text.mentions(&["limit: 0"]) => (Kind::Billing, Hint::fix(engines::ENABLE_BILLING)),
        429 if error.is_daily_quota() || text.mentions(&["perday"]) => {
            (Kind::Quota, Hint::text(engines::QUOTA_SPENT))
        }
        429 if error.has_only_help() => (Kind::Billing, Hint::fix(engines::ENABLE_BILLING)),
        429 | 500.. => return overloaded(reply, &error),
        _ if engines::refuses_query(status) => (
            Kind::Refused,
            Hint::text(
                "Try a shorter query. If every query is refused, the user can choose another model with `agy-search setup --gemini-model NAME`.",
            ),
        ),
        300.. => (
            Kind::ApiRejected,
            Hint::fix(
                "check GOOGLE_GEMINI_BASE_URL and that the API is enabled for the key, or choose \
                 another model with `agy-search setup --gemini-model NAME`",
            ),
        ),
        _ => (Kind::Unknown, Hint::Retry),
    };
    Failure::new(
        kind,
        format!("Gemini API, HTTP {status}: {}", error.message),
        hint,
    )
}

fn overloaded(reply: &Reply, error: &ApiError) -> Failure {
    let wait = error
        .details
        .iter()
        .find_map(|detail| parse_duration(&detail.retry_delay));
    let retry = wait.map(|wait| format!(", retry in {}s", wait.as_secs()));
    let cause = format!(
        "Gemini API, HTTP {}{}{}: {}",
        reply.status.as_u16(),
        reply.proxy_note(),
        retry.unwrap_or_default(),
        error.message
    );
    Failure::overloaded("Google", cause, wait)
}

pub fn key_hint(variable: &str) -> Hint {
    Hint::fix(format!(
        "set {variable} to a valid API key (https://aistudio.google.com/apikey)"
    ))
}

/// The fields, among those that were `sent`, for which the request may have been refused.
pub fn rejected_fields(reply: &Reply, query: &str, sent: &[OptionalField]) -> Vec<OptionalField> {
    if reply.status != StatusCode::BAD_REQUEST {
        return Vec::new();
    }
    let error = ApiError::read(reply);
    let text = ErrorText::new(&error.message, query);
    let mut violations = error
        .details
        .iter()
        .flat_map(|detail| detail.field_violations.iter());
    let names_store = violations.any(|violation| violation.field == "store")
        || text.mentions(&STORE_PHRASES)
        || error.message.to_lowercase().split([' ', ':']).next() == Some("store");
    let is_named = |field: &OptionalField| match field {
        OptionalField::Thinking => text.mentions(&["thinking"]),
        OptionalField::Store => names_store,
    };
    let named: Vec<_> = sent.iter().copied().filter(is_named).collect();
    if named.is_empty() && error.message.trim().starts_with(BARE_REJECTION) {
        return sent.into();
    }
    named
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::OptionalField::*;
    use super::*;

    #[test]
    fn rejections() {
        for (message, query, expected) in [
            ("Thinking level is not supported.", "q", Some(Thinking)),
            (
                "Unknown name \"store\": Cannot find field.",
                "q",
                Some(Store),
            ),
            ("store is not supported for this model", "q", Some(Store)),
            ("The data store could not be restored.", "q", None),
            ("Cannot search for \"store\".", "what is \"store\"", None),
            (
                "Cannot search for wishful thinking.",
                "wishful thinking",
                None,
            ),
        ] {
            let reply = Reply {
                status: StatusCode::BAD_REQUEST,
                headers: Default::default(),
                suspected_proxy: None,
                body: json!({"error": {"message": message}}).to_string(),
            };
            assert_eq!(
                rejected_fields(&reply, query, &[Thinking, Store]),
                Vec::from_iter(expected),
                "{message}"
            );
        }
    }
}

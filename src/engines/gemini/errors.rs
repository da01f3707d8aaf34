//! Tells the Gemini API's errors apart.

use serde_json::Value;

use crate::{
    error::{Failure, Kind},
    text::{clip, duration},
};

pub fn classify(status: u16, body: &str) -> Failure {
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    let error = &reply["error"];
    let message = error["message"]
        .as_str()
        .map_or_else(|| clip(body, 200), String::from);
    let details = error["details"].as_array().map_or(&[][..], Vec::as_slice);
    let mentions = |text| error["details"].to_string().contains(text) || message.contains(text);
    let is_help = |detail: &Value| {
        detail["@type"]
            .as_str()
            .is_some_and(|t| t.ends_with(".Help"))
    };
    let kind = match status {
        400 if mentions("API_KEY_INVALID") || mentions("API key") => Kind::BadKey,
        400 if error["status"] == "FAILED_PRECONDITION" => Kind::Region,
        401 => Kind::BadKey,
        402 => Kind::Credits,
        407 | 408 => Kind::Network,
        429 if mentions("PerDay") || mentions("limit: 0") => Kind::Quota,
        429 if !details.is_empty() && details.iter().all(is_help) => Kind::Billing,
        429 | 500.. => Kind::Overloaded,
        300.. => Kind::ApiRejected,
        _ => Kind::Unknown,
    };
    // A daily quota also comes with a delay, which means nothing.
    let delay = details
        .iter()
        .find_map(|detail| duration(detail["retryDelay"].as_str()?));
    let wait = delay.filter(|_| kind == Kind::Overloaded);
    let again = wait
        .map(|wait| format!(", retry in {}s", wait.as_secs()))
        .unwrap_or_default();
    Failure {
        wait,
        ..Failure::new(kind, format!("Gemini API, HTTP {status}{again}: {message}"))
    }
}

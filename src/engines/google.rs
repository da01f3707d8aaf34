//! The advice for the failures that Google gives through both agy and the Gemini API.

pub const QUOTA_SPENT: &str = "The quota is spent. Trying again will not help until it resets.";
pub const REGION_NOT_SERVED: &str =
    "Google does not serve this location. Trying again will not help.";
pub const QUERY_REFUSED: &str = "Reword the query. Trying the same one again will not help.";

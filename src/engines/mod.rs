//! The services that can answer a query.

pub mod agy;
pub mod gemini;
pub mod request;

//! What an engine is given for one try at a search.

use tokio::time::Instant;

use crate::{system::process::Slot, system::progress::Progress};

pub struct Attempt<'a> {
    pub prompt: &'a str,
    pub deadline: Instant,
    pub progress: &'a Progress,
    pub slot: &'a Slot,
}

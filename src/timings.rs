//! Where the time of a call went.

use std::{fmt, time::Duration};

use serde::Serialize;

#[derive(Clone, Copy)]
pub enum Phase {
    Queue,
    Start,
    Plan,
    Search,
    Reply,
    Links,
}

/// Milliseconds in each phase. The names are promised: `search --json` prints them.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Timings {
    queue_ms: u128,
    start_ms: u128,
    plan_ms: u128,
    search_ms: u128,
    reply_ms: u128,
    links_ms: u128,
    pub total_ms: u128,
}

impl Timings {
    pub fn add(&mut self, phase: Phase, time: Duration) {
        let spent = match phase {
            Phase::Queue => &mut self.queue_ms,
            Phase::Start => &mut self.start_ms,
            Phase::Plan => &mut self.plan_ms,
            Phase::Search => &mut self.search_ms,
            Phase::Reply => &mut self.reply_ms,
            Phase::Links => &mut self.links_ms,
        };
        *spent += time.as_millis();
    }
}

/// Names the total, and each phase that took any time.
impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let phases = [
            ("queue", self.queue_ms),
            ("start", self.start_ms),
            ("plan", self.plan_ms),
            ("search", self.search_ms),
            ("reply", self.reply_ms),
            ("links", self.links_ms),
        ];
        for (name, milliseconds) in phases {
            if milliseconds > 0 {
                write!(f, "{name}_ms={milliseconds} ")?;
            }
        }
        write!(f, "total_ms={}", self.total_ms)
    }
}

//! What each kind of failure means for retries, cooldowns and `doctor`. No other file decides these
//! by a failure's kind.

use std::time::Duration;

use super::Failure;
use super::Kind::{self, *};

/// The longest cooldown. An upgraded plan or another account must work soon, without a restart.
pub const MAX_COOLDOWN: Duration = Duration::from_mins(5);
/// The pause that lets a capacity or rate limit clear before the retry.
const OVERLOAD_PAUSE: Duration = Duration::from_secs(2);

/// Whether a failure is repeated for a while, in place of asking its engine again.
pub enum Cooldown {
    /// The next search may well succeed.
    None,
    /// A timeout or a server error earns a cooldown only when it follows another.
    IfRepeated,
    For(Duration),
}

impl Kind {
    /// Whether the fault may be gone in a moment. `doctor` only warns when a probe fails like this,
    /// since a search talks to other services and is retried.
    pub fn is_transient(self) -> bool {
        matches!(self, Timeout | Eligibility | Overloaded | Network | Unknown)
    }

    /// Whether the same request is worth a second attempt.
    pub(super) fn is_retryable(self) -> bool {
        self.is_transient() || matches!(self, SignedOut | Denied)
    }

    /// Whether the engine is too slow or too busy, so that the next engine is quicker than a retry.
    pub fn is_congestion(self) -> bool {
        matches!(self, Timeout | Overloaded)
    }

    /// Whether a cooldown holds even when no other engine can take over. Otherwise the last engine
    /// is always asked, so that the user's fix works at once.
    pub fn forbids_asking(self) -> bool {
        matches!(self, Quota | Suspended)
    }

    /// Whether the engine may be unusable for so long that another one is worth offering.
    pub fn is_out_of_service(self) -> bool {
        matches!(
            self,
            AgyMissing | Quota | Credits | Billing | Suspended | Region
        )
    }

    /// Whether it may be only a symptom, so that any other error of the same run says more.
    pub fn is_vague(self) -> bool {
        matches!(self, Unknown | Timeout | Denied)
    }
}

impl Failure {
    /// How long to wait before a second attempt. `None` if there is to be none.
    pub fn retry_pause(&self) -> Option<Duration> {
        match self.kind {
            _ if !self.is_retryable => None,
            Overloaded => Some(self.wait.unwrap_or(OVERLOAD_PAUSE)),
            _ => Some(Duration::ZERO),
        }
    }

    /// Whether the engine hung or answered with a server error, which may or may not happen again.
    pub fn is_outage(&self) -> bool {
        self.is_retryable && self.kind.is_congestion()
    }

    pub fn cooldown(&self) -> Cooldown {
        match (self.kind, self.wait) {
            (Overloaded | Quota, Some(wait)) => Cooldown::For(wait.min(MAX_COOLDOWN)),
            (Quota | Credits | Billing | Suspended | Region, _) => Cooldown::For(MAX_COOLDOWN),
            (AgyOutdated | SignedOut | WantsBrowser | BadKey | ApiRejected, _) => {
                Cooldown::For(MAX_COOLDOWN)
            }
            // The host could not be connected to.
            (Network, _) if !self.is_retryable => Cooldown::For(MAX_COOLDOWN),
            _ if self.is_outage() => Cooldown::IfRepeated,
            _ => Cooldown::None,
        }
    }
}

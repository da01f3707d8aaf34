//! Deadlines that do not lose a result which has already arrived.

use std::{pin::pin, time::Duration};

use tokio::time::{Instant, timeout, timeout_at};

/// After a sleep or Ctrl-Z, the deadline has passed while the result waits unread in a pipe or a
/// socket. This is the time to read it.
const CATCH_UP: Duration = Duration::from_millis(100);

/// The output of `work`, or `None` if it is not done by the deadline.
pub async fn run_until<T>(deadline: Instant, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    match timeout_at(deadline, &mut work).await {
        Ok(output) => Some(output),
        Err(_) => timeout(CATCH_UP, work).await.ok(),
    }
}

pub fn time_left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}

//! The end of the program: telling background work to stop, and waiting for its clean-up.

use std::sync::LazyLock;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// The wait before the exit. It is longer than any clean-up, so that only a child in
/// uninterruptible sleep is left behind.
const MAX_WAIT: Duration = Duration::from_secs(2);

static STOP: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
static HURRY: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
static CLEAN_UPS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// A token that the shutdown cancels. Cancelling it stops nothing else.
pub fn token() -> CancellationToken {
    STOP.child_token()
}

/// The program does not exit while this is held.
pub fn delay_exit() -> TaskTrackerToken {
    CLEAN_UPS.token()
}

/// Announces that our client is about to kill us.
pub fn hurry() {
    HURRY.cancel();
}

pub async fn hurried() {
    HURRY.cancelled().await;
}

/// Stops all background work, and waits until it has cleaned up.
pub async fn finish() {
    STOP.cancel();
    CLEAN_UPS.close();
    _ = tokio::time::timeout(MAX_WAIT, CLEAN_UPS.wait()).await;
}

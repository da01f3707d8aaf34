//! What every call of a tool needs: a guard against panics, a heartbeat, and one line in the log.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures::FutureExt;

use super::progress::Progress;
use crate::error::Failure;

/// Progress is promised at least every 5 s.
const HEARTBEAT: Duration = Duration::from_secs(4);

/// Its line is logged when it is dropped, so that a cancelled call has one too.
pub struct ToolCall {
    tool: &'static str,
    pub progress: Progress,
    /// How the call ended. It must not hold the user's words, which are logged only from `debug`.
    pub summary: String,
}

impl ToolCall {
    pub fn start(tool: &'static str) -> Self {
        Self {
            tool,
            progress: Progress::start(),
            summary: "cancelled".into(),
        }
    }

    /// Runs `work` while `show` is told of the progress. A panic becomes an error, since it would
    /// otherwise leave the client waiting for ever.
    pub async fn run<T, E, F: Future>(
        &self,
        work: impl Future<Output = Result<T, E>>,
        show: impl FnMut(String) -> F,
        wrap: fn(Failure) -> E,
    ) -> Result<T, E> {
        let outcome = tokio::select! {
            biased;
            outcome = AssertUnwindSafe(work).catch_unwind() => outcome,
            never = self.progress.relay(HEARTBEAT, show) => match never {},
        };
        outcome.unwrap_or_else(|_| Err(wrap(Failure::internal("agy-search panicked."))))
    }
}

impl Drop for ToolCall {
    fn drop(&mut self) {
        tracing::info!("{} {} {}", self.tool, self.summary, self.progress.timings());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{error::Kind, system::single_flight::SingleFlight};

    #[tokio::test]
    async fn a_panic_in_shared_work_fails_every_caller() {
        let runs = SingleFlight::<u8, Result<(), Failure>>::new();
        let call = async |work| {
            let call = ToolCall::start("test");
            call.run(
                runs.run(1, &call.progress, work),
                |_| async {},
                |failure| failure,
            )
            .await
        };
        let panics = || {
            tokio::task::yield_now()
                .map(|()| panic!("expected"))
                .boxed()
        };
        let (first, second) = tokio::join!(call(panics()), call(panics()));
        assert_eq!(first.unwrap_err().kind, Kind::Internal);
        assert_eq!(second.unwrap_err().kind, Kind::Internal);
        assert!(call(async { Ok(()) }.boxed()).await.is_ok());
    }
}

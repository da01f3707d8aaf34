//! What the tools need from the machine. Nothing here knows an engine or a tool.

pub mod cache;
pub mod deadline;
pub mod fs;
pub mod http;
pub mod logging;
pub mod process;
pub mod progress;
pub mod secrets;
pub mod shutdown;
pub mod single_flight;
pub mod slots;
pub mod store;
pub mod tool_call;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks past a poisoning, because one call's panic must not fail every later call.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

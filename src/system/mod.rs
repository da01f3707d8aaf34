//! What the tools need from the machine.

pub mod fs;
pub mod http;
pub mod logging;
pub mod process;
pub mod progress;
pub mod secrets;
pub mod single_flight;

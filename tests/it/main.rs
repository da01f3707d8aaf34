//! Drives the real executable, against stand-ins on loopback and in a throwaway home.

mod answers;
mod arguments;
mod chains;
mod choice;
mod cited;
mod command_line;
mod confinement;
mod deny_rules;
mod doctor;
mod downloads;
mod drift;
mod excerpts;
mod failures;
mod features;
mod fetch;
mod files;
mod gemini;
// The hosts of `github` and `http2` are https, and only Linux can be given a test certificate.
#[cfg(target_os = "linux")]
mod github;
mod history;
mod hook;
#[cfg(target_os = "linux")]
mod http2;
mod links;
mod live;
mod logs;
mod packaging;
mod processes;
mod protocol;
mod proxies;
mod rest;
mod reuse;
mod settings_file;
mod setup;
mod sharing;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "some of it serves only https")
)]
mod support;

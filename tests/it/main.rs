//! Drives the real executable, against stand-ins on loopback and in a throwaway home.

mod answers;
mod arguments;
mod chains;
mod cited;
mod command_line;
mod confinement;
mod doctor;
mod excerpts;
mod failures;
mod features;
mod fetch;
mod gemini;
mod history;
mod hook;
mod links;
mod live;
mod logs;
mod packaging;
mod processes;
mod protocol;
mod proxies;
mod reuse;
mod settings_file;
mod setup;
mod sharing;
mod support;

//! Drives the real executable, against stand-ins on loopback and in a throwaway home.

mod answers;
mod arguments;
mod cited;
mod command_line;
mod confinement;
mod failures;
mod features;
mod gemini;
mod links;
mod live;
mod processes;
mod protocol;
mod reuse;
mod support;

//! `agy-search fetch`: one piece of one page, from a shell.

use std::sync::Arc;

use super::{fail, print_json, print_line, progress_printer};
use crate::{
    config::Config,
    error::{CallError, Failure, Kind},
    fetch::{FetchRequest, FetchTool, Piece},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The page's address. A #fragment gives that section
    url: String,
    /// Print only the entry of this name, or the passages that match these words best
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    query: Option<String>,
    /// Read on from this character, as the last piece says
    #[arg(long, value_name = "N")]
    offset: Option<String>,
    /// Print the address, title, text and offsets as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(arguments: Arguments, config: &Arc<Config>) -> anyhow::Result<()> {
    match read(&arguments, config).await {
        Ok(piece) if arguments.json => print_json(&piece),
        Ok(piece) => print_line(piece.render()),
        Err(error) => return fail(error, arguments.json),
    }
    Ok(())
}

async fn read(arguments: &Arguments, config: &Arc<Config>) -> Result<Piece, CallError> {
    let Some(tool) = FetchTool::new(config) else {
        let cause = "page reading is turned off by --fetch off.";
        return Err(CallError::of_fetch(Failure::fix(
            Kind::BadOption,
            cause,
            "use --fetch public",
        )));
    };
    let query = arguments.query.as_deref().unwrap_or_default();
    let offset = arguments.offset.as_deref().unwrap_or_default();
    tool.fetch(
        FetchRequest::new(&arguments.url, query, offset),
        progress_printer(),
    )
    .await
}

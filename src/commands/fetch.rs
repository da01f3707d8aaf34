//! `agy-search fetch`: one piece of one page, from a shell.

use std::sync::Arc;

use super::{ErrorDetails, ErrorReport, print_json, print_line, progress_printer};
use crate::{
    config::Config,
    error::{Failure, Kind, Reader},
    fetch::{self, FetchRequest, FetchTool, Piece},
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
        Err(failure) => {
            if arguments.json {
                print_json(&error_report(&failure));
            }
            return Err(anyhow::Error::new(failure).context(fetch::FAILED));
        }
    }
    Ok(())
}

async fn read(arguments: &Arguments, config: &Arc<Config>) -> Result<Piece, Failure> {
    let Some(tool) = FetchTool::new(config) else {
        let action = "use --fetch public";
        return Err(Failure::fix(
            Kind::BadOption,
            "page reading is turned off by --fetch off.",
            action,
        ));
    };
    let query = arguments.query.as_deref().unwrap_or_default();
    let offset = arguments.offset.as_deref().unwrap_or_default();
    let request = FetchRequest::new(&arguments.url, query, offset)?;
    tool.fetch(request, progress_printer()).await
}

fn error_report(failure: &Failure) -> ErrorReport {
    ErrorReport {
        error: ErrorDetails {
            kind: failure.kind,
            cause: failure.cause.clone(),
            hint: failure.hint.for_reader(Reader::Model),
        },
    }
}

//! Checks on real pages that `web_fetch` loses no text: every text node that is not exempt must be
//! in a page's content or in its rest. docs/reading.md lists the exemptions.
//!
//! `cargo bench --bench corpus -- [DIRECTORY [COUNT]]` reads COUNT evenly spaced HTML files under
//! DIRECTORY. The default is 2,000 pages of the toolchain's own documentation.

#![expect(clippy::print_stdout, reason = "this is no server")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use dom_query::Document;
use serde::Deserialize;
use support::*;

const DEFAULT_COUNT: usize = 2000;
const EXEMPT: &str = "script, style, template, audio, video, canvas, iframe, noembed, noframes";

#[derive(Deserialize)]
struct Piece {
    title: String,
    text: String,
    next_offset: Option<usize>,
    rest_offset: Option<usize>,
}

fn main() -> ExitCode {
    let mut arguments = env::args().skip(1).filter(|word| word != "--bench");
    let directory = arguments.next().map_or_else(toolchain_docs, PathBuf::from);
    let count = arguments.next().map_or(DEFAULT_COUNT, |count| {
        count.parse().expect("COUNT must be a number")
    });
    let mut files = html_files(&directory);
    assert!(
        !files.is_empty(),
        "{} has no HTML files",
        directory.display()
    );
    files.sort();

    let world = World::new(&[]);
    let mut read = 0;
    let mut errors = BTreeMap::new();
    let mut losing = 0;
    for file in files.iter().step_by(files.len().div_ceil(count.max(1))) {
        let html = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        let text = match whole_text(&world, &html) {
            Ok(text) => text,
            Err(error) => {
                *errors.entry(error).or_insert(0) += 1;
                continue;
            }
        };
        read += 1;
        let text = letters(&text);
        let nodes = text_nodes(&html);
        if let Some(lost) = nodes.iter().find(|node| !text.contains(&letters(node))) {
            println!("{} loses {lost:?}", file.display());
            losing += 1;
        }
    }
    // A page that only redirects gives an error here, since its target is not served.
    for (error, count) in errors {
        println!("{count} gave an error: {error}");
    }
    println!("{losing} of the {read} pages that were read lose text.");
    if losing == 0 && read > 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn toolchain_docs() -> PathBuf {
    let output = Command::new("rustc").arg("--print=sysroot").output();
    let sysroot = String::from_utf8(output.unwrap().stdout).unwrap();
    Path::new(sysroot.trim()).join("share/doc/rust/html")
}

fn html_files(directory: &Path) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(directory).unwrap_or_else(|error| panic!("{}: {error}", directory.display()));
    let mut files = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if entry.file_type().unwrap().is_dir() {
            files.extend(html_files(&path));
        } else if path
            .extension()
            .is_some_and(|name| name == "html" || name == "htm")
        {
            files.push(path);
        }
    }
    files
}

/// The page's title, its content and its rest. It fails with the first line of the error.
fn whole_text(world: &World, html: &str) -> Result<String, String> {
    let page = Response::new(200, "text/html; charset=utf-8", html);
    world.web.route("/corpus/page", [page]);
    let fetch = |offset: usize| {
        let offset = format!("--offset={offset}");
        let url = format!("{}/corpus/page", world.web.url);
        let output = world.run(&[
            "fetch",
            "--fetch=any",
            "--json",
            "--max-chars=10000000",
            &offset,
            &url,
        ]);
        let error = output.stderr.lines().next().unwrap_or_default();
        serde_json::from_str::<Piece>(&output.stdout).map_err(|_| world.normalize(error))
    };
    let mut text = String::new();
    let mut offset = 0;
    loop {
        let piece = fetch(offset)?;
        text += &piece.text;
        let rest_offset = piece.rest_offset.filter(|rest| *rest > offset);
        match piece.next_offset.or(rest_offset) {
            Some(next) => offset = next,
            None => return Ok(piece.title + &text),
        }
    }
}

/// The text nodes that are not exempt.
fn text_nodes(html: &str) -> BTreeSet<String> {
    let document = Document::from(html);
    document.select(EXEMPT).remove();
    let root = document.root();
    root.descendants_it()
        .filter(|node| node.is_text())
        .map(|node| node.text().trim().to_owned())
        .collect()
}

/// What is left of a text without its spacing and its Markdown syntax.
fn letters(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric(), "")
}

//! The outline of a patch: its commits, their files and those files' hunks.

use super::lines_with_offsets;
use crate::reader::page::Heading;
use crate::text::one_line;

const COMMIT_LEVEL: usize = 1;
const FILE_LEVEL: usize = 2;
const HUNK_LEVEL: usize = 3;

pub fn opens(text: &str) -> bool {
    text.starts_with("diff --git ") || text.lines().next().is_some_and(begins_commit)
}

/// Git gives this date to every commit that it writes as a mail.
fn begins_commit(line: &str) -> bool {
    line.starts_with("From ") && line.ends_with(" Mon Sep 17 00:00:00 2001")
}

pub fn headings(text: &str) -> Vec<Heading> {
    let mut headings: Vec<Heading> = Vec::new();
    let has_git_headers = text.starts_with("diff --git ") || text.contains("\ndiff --git ");
    let mut lines = lines_with_offsets(text).peekable();
    while let Some((start, line)) = lines.next() {
        let next = lines.peek().map_or("", |(_, next)| next);
        let (level, title) = if begins_commit(line) {
            (COMMIT_LEVEL, "")
        } else if let Some(paths) = line.strip_prefix("diff --git ") {
            (FILE_LEVEL, paths.rsplit(" b/").next().unwrap_or(paths))
        } else if let Some(path) = next
            .strip_prefix("+++ ")
            .filter(|_| !has_git_headers && line.starts_with("--- "))
        {
            (FILE_LEVEL, path.split('\t').next().unwrap_or(path))
        } else if line.starts_with("@@ -") {
            (HUNK_LEVEL, line)
        } else {
            if let Some(subject) = line.strip_prefix("Subject: ")
                && let Some(commit) = headings.last_mut().filter(|last| last.title.is_empty())
            {
                commit.title = one_line(subject);
            }
            continue;
        };
        headings.push(Heading {
            title: one_line(title),
            ..Heading::new(level, start..start + line.len())
        });
    }
    headings
}

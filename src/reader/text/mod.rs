//! Reads what is not HTML. Every kind of file gets an outline, so that a passage of it can say what
//! it belongs to.

pub mod indentation;
mod json;
pub mod markdown;
mod notebook;
mod patch;
pub mod pdf;
mod titles;

use anstream::adapter::strip_str;
use url::Url;

use super::page::{Page, Table};

/// A data URL shorter than this is kept, since it may be an example that the text explains.
const MIN_PICTURE_BYTES: usize = 200;
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";
/// A file with another extension is code or data, in which a row of dashes underlines no title.
#[rustfmt::skip]
const PROSE_EXTENSIONS: &[&str] = &["", "txt", "text", "rst", "rest", "adoc", "pdf", "in"];
/// TOML, INI and their like.
#[rustfmt::skip]
const SECTIONED_EXTENSIONS: &[&str] = &[
    "toml", "lock", "ini", "cfg", "conf", "cnf", "service", "desktop", "gitconfig", "editorconfig",
];
/// How many lines of a CSV file show its columns.
const SAMPLE_ROWS: usize = 50;

/// Servers often give no type, or a general one, so the name of the file counts too.
pub fn read(url: Url, media_type: &str, text: &str) -> Page {
    let name = url
        .path()
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let name = name.trim_end_matches(".gz");
    // The last part of `rfc.2616` or `1706.03762v7` is no extension.
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let extension = if extension.starts_with(char::is_alphabetic) {
        extension
    } else {
        ""
    };
    if let Some(notebook) = notebook::write(&url, text) {
        let mut page = markdown::read(url, &without_colours(&without_pictures(&notebook.markdown)));
        page.append_to_rest(&without_colours(&without_pictures(&notebook.rest)));
        return page;
    }
    if text.starts_with(LFS_POINTER) {
        let mut page = Page::from_text(url, text);
        page.notes
            .push("This is only a Git LFS pointer. The file itself is stored elsewhere.".into());
        return page;
    }
    let text = without_colours(&without_pictures(text));
    if media_type.ends_with("markdown")
        || matches!(extension, "md" | "mdx" | "markdown")
        || (name.starts_with("llms") && extension == "txt")
    {
        return markdown::read(url, &text);
    }

    let json = json::readable(&text, media_type);
    let mut page = Page::from_text(url, json.as_ref().unwrap_or(&text));
    if matches!(extension, "csv" | "tsv")
        || matches!(media_type, "text/csv" | "text/tab-separated-values")
    {
        page.tables.push(table_of_rows(&page.text));
        return page;
    }
    if matches!(extension, "diff" | "patch") || patch::opens(&page.text) {
        page.headings = patch::headings(&page.text);
    } else if PROSE_EXTENSIONS.contains(&extension) && json.is_none() {
        page.headings = titles::headings(&page.text);
    } else if SECTIONED_EXTENSIONS.contains(&extension) && json.is_none() {
        page.headings = indentation::sections(&page.text);
        page.is_outlined_by_indentation = true;
    }
    if page.headings.is_empty() && media_type != pdf::MEDIA_TYPE {
        page.headings = indentation::entries(&page.text);
        page.is_outlined_by_indentation = true;
    }
    page.finish_outline();
    page
}

/// The table of a CSV or TSV file. Its header is the first line that fills the columns, which a title
/// or a comment above it does not.
fn table_of_rows(text: &str) -> Table {
    let rows = lines_with_offsets(text).filter(|(_, line)| !line.starts_with("# "));
    let rows = Vec::from_iter(rows.take(SAMPLE_ROWS));
    let rows_with = |separator: &char| {
        rows.iter()
            .filter(|(_, row)| row.contains(*separator))
            .count()
    };
    let separator = [',', ';', '\t']
        .into_iter()
        .max_by_key(rows_with)
        .unwrap_or(',');
    // The first column may be an index without a name, so only the later ones are counted.
    let filled = |row: &str| {
        let unquoted = Vec::from_iter(row.split('"').step_by(2)).join("x");
        let fields = unquoted.split(separator).skip(1);
        fields.filter(|field| !field.trim().is_empty()).count()
    };
    let mut counts = Vec::from_iter(rows.iter().map(|(_, row)| filled(row)));
    counts.sort();
    let usual = counts.get(counts.len() / 2).copied().unwrap_or(0);
    let header = rows.iter().find(|(_, row)| filled(row) >= usual);
    let (start, header) = header.copied().unwrap_or_default();
    Table {
        range: start..text.len(),
        header_end: start + header.len(),
    }
}

/// Each line without its newline, and the offset at which it starts.
fn lines_with_offsets(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n').scan(0, |next, line| {
        let start = *next;
        *next += line.len() + 1;
        Some((start, line))
    })
}

/// Removes a terminal's escape sequences. One that is never ended takes no more than its line.
fn without_colours(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if line.contains('\x1b') {
            plain.extend(strip_str(line.trim_end_matches('\n')));
            plain.extend(line.matches('\n'));
        } else {
            plain += line;
        }
    }
    plain
}

/// Puts a short mark in place of the data of each `data:image/png;base64,…`.
fn without_pictures(text: &str) -> String {
    const BEFORE_DATA: &str = ";base64,";
    let mut parts = text.split(BEFORE_DATA);
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest =
            part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+/=".contains(c));
        let length = part.len() - rest.len();
        kept += BEFORE_DATA;
        if length < MIN_PICTURE_BYTES {
            kept += part;
        } else {
            kept += &format!("[{length} characters of picture or other data left out]{rest}");
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each heading's title, after a dot for each heading above it.
    fn outline(name: &str, text: &str) -> String {
        let page = read(
            format!("https://a.test/{name}").parse().unwrap(),
            "text/plain",
            text,
        );
        let lines = page.headings.iter().map(|heading| {
            let depth = page.headings_above(heading.range.start).count();
            ".".repeat(depth) + &heading.title
        });
        Vec::from_iter(lines).join(" | ")
    }

    #[test]
    fn headers_of_rows() {
        for (above, header, row) in [
            ("", "pier,fare", "North,2"),
            ("Fares,,\n,,\n", "pier,fare,day", "North,2,"),
            ("# Made by hand, in May\n\n", "pier,fare", "North,2"),
            ("\"Fares, by pier\"\n", ",fare", "0,2"),
            ("Fares, by pier\n", "pier;fare", "North;2,5"),
            ("Fares\n", "pier\tfare", "North, east\t2"),
            ("", "pier", "North"),
        ] {
            let text = format!("{above}{header}\n{}", format!("{row}\n").repeat(9));
            let table = table_of_rows(&text);
            assert_eq!(&text[table.range.start..table.header_end], header);
        }
    }

    #[test]
    #[rustfmt::skip]
    fn every_kind_of_file_has_an_outline() {
        let long = "        wait()\n".repeat(80);
        let fields = Vec::from_iter((0..300).map(|number| format!("\"k{number}\":1"))).join(",");
        for (name, text, expected) in [
            ("a.mdx", "# Top\n## [Tides](https://a.test/x)", "Top | .Tides"),
            ("llms-full.txt", "# Top\n## Tides", "Top | .Tides"),
            ("a.rst", "====\nTop\n====\n\nOne\n---\n\ntext\n\nTwo\n---\n\nIn\n~~~", "Top | .One | .Two | ..In"),
            ("rfc1.txt", "1.  Aims\n\n   1. Sail.\n\n1.1.  Scope\n\n2.  Terms\n", "1. Aims | .1.1. Scope | 2. Terms"),
            ("tide.1", "NAME\n    tide\n\nOPTIONS\n    -q\n", "NAME | OPTIONS"),
            ("a.py", &format!("Doc\n---\nclass A:\n    def f(\n        self,\n    ):\n        if x:\n            y\n\n    def g():\n# note\n{long}"), "class A: | .def f( | .def g():"),
            ("a.c", "int\nmain(void)\n{\n\treturn 0;\n}\n", "main(void)"),
            ("rfc2.txt", "1.  Aims\n\n   a\n   b\n\nDoe     [Page 1]\n\n   c\n\nAppendix A.  Rules\n\n   d\n\nA.1.  Old\n\n   e\n\nIndex\n\n   f\n   g", "1. Aims | Appendix A. Rules | .A.1. Old | Index"),
            ("b.yml", "429:\n  a\n/:\n  b\n", "429: | /:"),
            ("a.toml", "x = 1\n[a.b] # c\ny = [\n  [1, 2]\n]\n[[c]]\n", "[a.b] # c | [[c]]"),
            ("b.toml", "[a]\ny = [\n  [1],\n  # c\n  [2]\n]\n[t.'cfg(any(a, b))']\n  [t.u]\n", "[a] | [t.'cfg(any(a, b))'] | [t.u]"),
            (".editorconfig", "[*]\nx = a,\n[*.{js,ts}]\n", "[*] | [*.{js,ts}]"),
            ("php.ini", "; [off]\n[Session]\n;x = 1\n", "[Session]"),
            ("a.yml", "jobs:\n- one\n- two\nname: x\n", "jobs:"),
            ("a.json", &format!("{{\"a\":{{{fields}}},\"b\":[1,2]}}"), "\"a\":{"),
            ("b.json", &format!("{{\"a\":[{}{{}}]}}", "{\"b\":{\"c\":1}},".repeat(200)), "\"a\":["),
            ("1", "diff --git a/x.rs b/x.rs\n--- a/x.rs\n+++ b/x.rs\n@@ -1 +1 @@ fn f\n-a\n+b\n", "x.rs | .@@ -1 +1 @@ fn f"),
            ("a.diff", "--- old/y\t2026\n+++ new/y\t2026\n@@ -1 +1 @@\n", "new/y | .@@ -1 +1 @@"),
        ] {
            assert_eq!(outline(name, text), expected, "{name}");
        }
    }
}

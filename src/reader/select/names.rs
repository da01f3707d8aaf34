//! Finds the entries of a reference that a query names, such as `Vec::retain` or `--first-parent`.

use std::ops::Range;

use crate::reader::page::{ENTRY_LEVEL, Page};
use crate::reader::releases::version_of;

/// The most entries of one name: enough for a method's overloads. A name that more entries share is
/// a word such as "Examples".
const MAX_ENTRIES: usize = 10;
/// A heading longer than this is not taken for an entry's name.
const MAX_HEADING_BYTES: usize = 2000;
/// The keywords that may precede a name in a declaration.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "pub", "const", "static", "type", "struct", "enum", "class", "interface", "exception",
    "property", "abstract", "readonly", "Class:", "Event:", "export", "default", "let", "var", "trait",
    "impl", "mod", "module",
];

/// How a name can match, the closest first.
const MATCHES: [fn(&str, &str) -> bool; 3] = [
    |name, query| name == query,
    |name, query| ends_with_part(name, query),
    |name, query| ends_with_part(query, name),
];

/// The headings of the entries that a query names. There are none unless it is one name.
pub fn entries_named(page: &Page, query: &str) -> Vec<usize> {
    let without_arguments = match query.split_once('(') {
        Some((name, arguments))
            if arguments.find(')') == arguments.rfind(')') && arguments.ends_with([')', '`']) =>
        {
            name
        }
        _ => query,
    };
    if without_arguments.contains(' ') {
        return Vec::new();
    }

    let query_names = names_in(version_of(query).unwrap_or(query));
    let [query] = query_names.as_slice() else {
        return Vec::new();
    };
    let lower_query = query.to_lowercase();
    let last_part = lower_query.rsplit(['.', '-']).next().unwrap_or_default();
    let mut candidates = Vec::new();
    for (index, heading) in page.headings.iter().enumerate() {
        // The headline's section is the whole page.
        let is_entry = heading.level > 1 && heading.range.len() <= MAX_HEADING_BYTES;
        let text = &heading.title;
        if is_entry
            && heading.range.start < page.content_end
            && has_identifier(&text.to_lowercase(), last_part)
        {
            candidates.extend(names_in(text).into_iter().map(|name| (index, name)));
        }
    }
    for query in [query, &lower_query] {
        for matches in MATCHES {
            let named = candidates.iter().filter(|(_, name)| matches(name, query));
            let mut entries: Vec<_> = named.map(|(index, _)| *index).collect();
            entries.dedup();
            narrow_to_owner(page, &mut entries, &lower_query);
            match entries.len() {
                0 => {}
                1..=MAX_ENTRIES => return entries,
                _ => return Vec::new(),
            }
        }
        for (_, name) in &mut candidates {
            *name = name.to_lowercase();
        }
    }
    Vec::new()
}

/// Where a text has the name that is the query, in the query's spelling.
pub fn mentions(text: &str, query: &str) -> Vec<Range<usize>> {
    let name = query
        .split('(')
        .next()
        .unwrap_or_default()
        .trim_matches('`');
    let offsets = identifier_offsets(text, version_of(name).unwrap_or(name));
    offsets.map(|start| start..start + 1).collect()
}

/// Where `wanted` is in the text, other than as a part of a longer identifier.
fn identifier_offsets(text: &str, wanted: &str) -> impl Iterator<Item = usize> {
    let is_in_identifier = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let offsets = memchr::memmem::find_iter(text.as_bytes(), wanted);
    offsets.filter(move |&start| {
        // An empty name is found at every byte.
        text.is_char_boundary(start)
            && !text[..start].ends_with(is_in_identifier)
            && !text[start + wanted.len()..].starts_with(is_in_identifier)
    })
}

fn has_identifier(text: &str, wanted: &str) -> bool {
    text.contains(wanted) && identifier_offsets(text, wanted).next().is_some()
}

/// Keeps only the entries under `Boat` for the query `Boat.sail`, if there are any.
fn narrow_to_owner(page: &Page, entries: &mut Vec<usize>, query: &str) {
    let Some(owner) = query.rsplit('.').nth(1) else {
        return;
    };
    let has_owner = |&entry: &usize| {
        let above = page.headings_above(page.headings[entry].range.start);
        let mut owners = above
            .map(|outer| &page.headings[outer])
            .filter(|outer| outer.level == ENTRY_LEVEL);
        let is_owner = |word: &str| word.eq_ignore_ascii_case(owner);
        owners.any(|outer| {
            outer
                .title
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(is_owner)
        })
    };
    if entries.iter().any(has_owner) {
        entries.retain(has_owner);
    }
}

/// Whether `part` is the end of a qualified name. A version or a number has no such parts.
fn ends_with_part(whole: &str, part: &str) -> bool {
    let owner = whole.strip_suffix(part).unwrap_or_default();
    owner.ends_with('.') && !part.starts_with(|c: char| c.is_ascii_digit())
}

/// The names that a heading defines: its options, its function's name, or its only word.
fn names_in(heading: &str) -> Vec<String> {
    let text = heading.replace('`', "").replace("::", ".");
    let text = text.trim_start_matches(['#', ' ']);
    if text.starts_with('-') && !text.starts_with("- ") {
        return options_in(text);
    }
    let text = without_generics(without_prefix_in_brackets(text.trim_start_matches("- ")));
    let text = text.trim_end_matches(['{', '[', ' ']);
    // In `name = call(`, the name is not the call's.
    let assigned = text
        .split_once(" = ")
        .filter(|(name, _)| !name.contains('('));
    let text = assigned.map_or(text, |(name, _)| name);
    let (before, has_bracket) = match text.split_once('(') {
        Some((before, _)) => (before, true),
        None => (text, false),
    };
    let is_filler =
        |word: &&str| KEYWORDS.contains(word) || (is_section_number(word) && *word != text);
    let words: Vec<_> = before.split_whitespace().skip_while(is_filler).collect();
    let is_signature = has_bracket && (!before.ends_with(' ') || before.contains('_'));
    let names = match words.as_slice() {
        [.., last] if is_signature => std::slice::from_ref(last),
        [_] => &words[..],
        [_, "extends" | "implements", ..] => &words[..1],
        // In `name: Type`, the word after the colon is not the name.
        [first, ..] if first.ends_with(':') && first.contains(['_', '.']) => &words[..1],
        [listed @ .., _] if listed.iter().all(|word| word.ends_with(',')) => &words[..],
        _ => &[],
    };
    names
        .iter()
        .map(bare)
        .filter(|name| !name.is_empty())
        .collect()
}

/// Drops Go's `func (s *Server)` and Rust's `pub(crate)`, whose brackets hold no arguments.
fn without_prefix_in_brackets(signature: &str) -> &str {
    let prefix = ["func (", "pub("]
        .iter()
        .find_map(|start| signature.strip_prefix(start));
    let rest = prefix.and_then(|prefix| prefix.split_once(") "));
    rest.map_or(signature, |(_, rest)| rest)
}

fn options_in(list: &str) -> Vec<String> {
    let mut options = Vec::new();
    for word in list
        .split([' ', ',', '|'])
        .filter(|word| word.starts_with('-'))
    {
        for form in [word.replace("[no-]", ""), word.replace("[no-]", "no-")] {
            options.extend(form.split(['=', '[', '<', '(']).next().map(String::from));
        }
    }
    options.dedup();
    options
}

fn without_generics(signature: &str) -> String {
    let mut depth = 0;
    let mut kept = String::new();
    for c in signature.chars() {
        match c {
            '<' if depth > 0 || kept.ends_with(char::is_alphanumeric) => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
    }
    kept
}

fn is_section_number(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_digit() || c == '.')
}

/// A name without the punctuation around it. A name of only punctuation, such as `$?`, stays whole.
fn bare(name: &&str) -> String {
    if !name.contains(char::is_alphanumeric) {
        return name.trim_end_matches([',', ':']).into();
    }
    name.trim_matches(['*', '&', ',', ':', '\'', '"', '?', '[', ']', '/', '='])
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names() {
        for (heading, expected) in [
            ("`max_fare` (integer)", "max_fare"),
            ("#### pub fn sail<F: Fn(u8)>(&self)", "sail"),
            ("char *ferry_name (int id)", "ferry_name"),
            ("class harbour.Ferry(name)", "harbour.Ferry"),
            ("## 3.1. Ferry::MAX", "Ferry.MAX"),
            ("Event: 'docked'", "docked"),
            (
                "-q, --[no-]quiet, --deck=<n>",
                "-q --quiet --no-quiet --deck",
            ),
            ("func (b *Boat) Sail(to Port) error {", "Sail"),
            ("pub(crate) struct Raft {", "Raft"),
            ("const moor = async (rope) => {", "moor"),
            ("class Punt extends Boat {", "Punt"),
            ("\"/berths\":{", "berths"),
            ("port, starboard", "port starboard"),
            ("## Spring tides (overview)", ""),
        ] {
            assert_eq!(names_in(heading).join(" "), expected, "{heading}");
        }
    }

    #[test]
    fn queries() {
        let text =
            "# Boat\n## Boat.sail()\n## Raft.sail()\n## moor()\n## -d\n## -D\n## Row\n## row";
        let page = crate::reader::text::markdown::read("https://a.test/".parse().unwrap(), text);
        for (query, expected) in [
            ("Boat::sail", &[1][..]),
            ("sail", &[1, 2]),
            ("`boat.moor()`", &[3]),
            ("Barge.sail", &[]),
            ("-D", &[5]),
            ("ROW", &[6, 7]),
            ("Row", &[6]),
            ("boat", &[]),
            ("moor(rope, post)", &[3]),
            ("moor() or sail()", &[]),
            ("-d in scripts", &[]),
        ] {
            assert_eq!(entries_named(&page, query), expected, "{query}");
        }
    }
}

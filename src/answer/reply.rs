//! Finds the sources in a model's reply, which has no fixed form of citation.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::{Answer, Draft, Origin, Source};

impl Answer {
    pub fn from_reply(reply: &str) -> Self {
        let (body, numbered) = split_list(reply.trim()).unwrap_or((reply.trim(), Vec::new()));
        let mut draft = Draft::new(body);
        draft.lift_marks(numbered, true);
        lift_links(&mut draft);
        let mut answer = Self {
            origin: Origin::Reply,
            ..draft.finish()
        };
        // A model cannot make up a working redirect link, but it can any other.
        if answer.sources.iter().any(|source| !source.is_redirect()) {
            answer
                .notes
                .push("agy's model wrote these links; they are unchecked.".into());
        }
        answer
    }
}

/// Splits off a closing list of links, if it is headed or numbered as sources.
fn split_list(reply: &str) -> Option<(&str, Vec<(usize, Source)>)> {
    let (mut body, mut lines) = (reply, Vec::new());
    let is_headed = loop {
        let (front, line) = body.trim_end().rsplit_once('\n')?;
        let heading = line
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase();
        if ["sources", "source", "references"].contains(&&*heading) {
            body = front;
            break true;
        }
        if !line.contains("://") {
            break false;
        }
        lines.push((front, line.trim_start_matches([' ', '-', '*'])));
        body = front;
        if !front.trim_end().contains('\n') {
            break false;
        }
    };
    let number = |line: &str| {
        line.trim_start_matches('[')
            .split([']', '.', ')'])
            .next()?
            .parse()
            .ok()
    };
    if !is_headed {
        let marked = lines
            .iter()
            .take_while(|(_, line)| line.starts_with('[') && number(line).is_some());
        lines.truncate(marked.count());
        body = lines.last()?.0;
    }
    let sources = lines
        .iter()
        .rev()
        .zip(1..)
        .filter_map(|((_, line), place)| {
            let address = addresses(line).last()?;
            let mut words = line[..address.start].split(|c: char| " []():*".contains(c));
            let title = words
                .find(|word| crate::query::domain(word).is_some())
                .unwrap_or_default();
            Some((
                number(line).unwrap_or(place),
                Source::new(&line[address], title)?,
            ))
        });
    Some((body, sources.collect()))
}

/// Web links and bare redirect addresses become citations; `file:` links keep only their words.
fn lift_links(draft: &mut Draft) {
    let (text, mut links) = (draft.text, Vec::new());
    for (event, range) in Parser::new(text).into_offset_iter() {
        let Event::Start(Tag::Link { dest_url, .. }) = event else {
            continue;
        };
        let inline = text[range.clone()]
            .strip_prefix('[')
            .and_then(|link| link.rsplit_once("]("));
        let title = inline.map_or("", |(title, _)| title);
        let source = Source::new(&dest_url, title);
        let is_file = dest_url.to_lowercase().starts_with("file:");
        if source.is_none() && !is_file {
            continue;
        }
        let source = source.and_then(|source| draft.add(source));
        if title.contains(char::is_alphabetic) && !title.contains("://") {
            draft.cut(range.start..range.start + 1, None);
            draft.cut(range.start + 1 + title.len()..range.end, source);
        } else {
            draft.cut(range.clone(), source);
        }
        links.push(range);
    }
    for address in addresses(text) {
        let next = links.partition_point(|link| link.end <= address.start);
        let is_linked = links
            .get(next)
            .is_some_and(|link| link.contains(&address.start));
        if is_linked || draft.code_at(address.start).is_some() {
            continue;
        }
        match Source::new(&text[address.clone()], "") {
            Some(source) if source.is_redirect() => {
                let source = draft.add(source);
                draft.cut(address, source);
            }
            None if text[address.clone()].starts_with("file:") => draft.cut(address, None),
            _ => {}
        }
    }
}

/// Where `text` spells out a web or file address. Punctuation after one is no part of it.
fn addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    let ends = |c: char| c.is_whitespace() || "<>\"`[]，。、；：！？（）「」".contains(c);
    let mut from = 0;
    text.match_indices("://").filter_map(move |(colon, _)| {
        let scheme = ["https", "http", "file"]
            .into_iter()
            .find(|s| text[..colon].ends_with(s))?;
        let start = Some(colon - scheme.len()).filter(|start| *start >= from)?;
        let mut address = text[start..].split(ends).next()?;
        let mut depth = 0;
        let unopened = address.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth < 0
        });
        address = &address[..unopened.unwrap_or(address.len())];
        from = start
            + address
                .trim_end_matches(['.', ',', ';', ':', '!', '?', '*'])
                .len();
        Some(start..from)
    })
}

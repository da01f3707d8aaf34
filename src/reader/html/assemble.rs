//! Parses a page, and puts its parts where a browser would show them.

use std::collections::HashMap;

use dom_query::{Document, NodeData, NodeRef};
use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, TokenizerResult, parse_document};

use super::element::Element;

pub fn parse(html: &str) -> Document {
    // As in a browser, `<noscript>` is first read as raw text, so that nothing left open in it
    // swallows the page. It is then parsed too, since it can hold all of a forum's posts.
    let document = parse_document(Document::default(), ParseOpts::default()).one(html);
    let mut streamed = Vec::new();
    let mut unvisited = vec![document.root()];
    while let Some(node) = unvisited.pop() {
        if node.has_name("noscript") && node.first_element_child().is_none() {
            node.set_html(node.text());
            continue;
        }
        if node.has_name("template") && node.has_attr("shadowrootmode") {
            unvisited.extend(open_shadow_root(node));
            continue;
        }
        streamed.extend(Streamed::of(node));
        unvisited.extend(node.children_it(true).filter(NodeRef::is_element));
    }
    place_streamed_parts(&streamed);
    drop((streamed, unvisited));
    document
}

/// In XML, any element can close itself, as in `<script/>`.
pub fn parse_xhtml(xhtml: &str) -> Document {
    xml5ever::driver::parse_document(Document::default(), Default::default()).one(xhtml)
}

/// The encodings that the `<meta>` elements name, in order.
pub fn declared_encodings(html: &str) -> Vec<String> {
    let parser = parse_document(Document::default(), ParseOpts::default());
    parser.input_buffer.push_back(html.into());
    let mut labels = Vec::new();
    loop {
        match parser.tokenizer.feed(&parser.input_buffer) {
            TokenizerResult::Done => return labels,
            TokenizerResult::Script(_) => {}
            TokenizerResult::EncodingIndicator(label) => {
                // The parser also reports the `charset` of a `<link>`, which is another file's.
                let document = &parser.tokenizer.sink.sink;
                if document.select("meta, link").last().is("meta") {
                    labels.push(label.into());
                }
            }
        }
    }
}

/// Puts a template's content in its place, and the host's own children in their slots. Returns
/// that content.
fn open_shadow_root(template: NodeRef) -> Vec<NodeRef> {
    let fragment = template
        .element_ref()
        .and_then(|element| element.template_contents);
    let (Some(fragment), Some(host)) = (fragment, template.parent()) else {
        return Vec::new();
    };
    let shadow = template.tree.get_unchecked(&fragment);
    let mut slots = HashMap::new();
    for slot in shadow.descendants_it().filter(|node| node.has_name("slot")) {
        slots
            .entry(slot.attr_or("name", "").to_string())
            .or_insert(slot);
    }
    for child in host.children() {
        let is_shown = child.is_nonempty_text() || child.is_element();
        if let Some(slot) = slots.get(&*child.attr_or("slot", ""))
            && child.id != template.id
        {
            slot.insert_before(&child);
            if is_shown {
                slot.set_attr("hidden", ""); // It holds the fallback.
            }
        }
    }
    let content = shadow.children();
    for node in &content {
        template.insert_before(node);
    }
    content
}

/// React sends a slow part of a page last, as `S:1`, and marks its place with `B:1` or `P:1`.
struct Streamed<'a> {
    node: NodeRef<'a>,
    is_place: bool,
    /// The id without its letter, which a part and its place share.
    key: String,
}

impl<'a> Streamed<'a> {
    fn of(node: NodeRef<'a>) -> Option<Self> {
        let element = Element::of(node)?;
        let (name, number) = element.attribute("id")?.rsplit_once(':')?;
        let is_place = element.tag() == "template";
        let letters: &[char] = if is_place { &['B', 'P'] } else { &['S'] };
        let key = format!("{}:{number}", name.strip_suffix(letters)?);
        Some(Self {
            node,
            is_place,
            key,
        })
    }
}

/// Swaps each part with the fallback in its place, which thereby becomes hidden.
fn place_streamed_parts(streamed: &[Streamed]) {
    let places = streamed.iter().filter(|item| item.is_place);
    let mut places: HashMap<_, _> = places.map(|place| (&place.key, place.node)).collect();
    for part in streamed.iter().filter(|item| !item.is_place) {
        let Some(place) = places.remove(&part.key) else {
            continue;
        };
        let fallback = fallback_after(place);
        let holds = |outer: &NodeRef, inner: NodeRef| {
            outer.id == inner.id || inner.ancestors_it(None).any(|node| node.id == outer.id)
        };
        // No node can be moved into itself.
        if holds(&part.node, place) || fallback.iter().any(|node| holds(node, part.node)) {
            continue;
        }
        for child in part.node.children() {
            place.insert_before(&child);
        }
        for node in &fallback {
            part.node.append_child(node);
        }
    }
}

/// What stands between `<!--$?--><template>` and its `<!--/$-->`.
fn fallback_after(place: NodeRef) -> Vec<NodeRef> {
    if place.prev_sibling().and_then(comment_text).as_deref() != Some("$?") {
        return Vec::new();
    }
    let mut fallback = Vec::new();
    let mut depth = 0;
    for node in std::iter::successors(place.next_sibling(), NodeRef::next_sibling) {
        match comment_text(node).as_deref() {
            Some("/$") if depth == 0 => return fallback,
            Some("/$") => depth -= 1,
            Some("$" | "$?" | "$!") => depth += 1,
            _ => {}
        }
        fallback.push(node);
    }
    Vec::new()
}

fn comment_text(node: NodeRef) -> Option<String> {
    node.query(|node| match &node.data {
        NodeData::Comment { contents } => Some(contents.to_string()),
        _ => None,
    })?
}

//! A view of one parsed element: its tag, attributes, inline style, names and neighbours.

use std::cell::{OnceCell, Ref};
use std::ops::Range;

use dom_query::{LocalName, NodeData, NodeRef, local_name};

use crate::text::one_line;

/// The elements that hold a program, an inert template, or the fallback for media and frames. Only
/// their text is in neither the content nor the rest.
#[rustfmt::skip]
const EXEMPT_TAGS: &[&str] = &[
    "script", "style", "template", "audio", "canvas", "video", "iframe", "noembed", "noframes",
];

pub struct Element<'a> {
    pub node: NodeRef<'a>,
    data: Ref<'a, dom_query::Element>,
    /// The ranges of the words in its classes. They are split once, since many rules look at them.
    class_words: OnceCell<Vec<Range<usize>>>,
}

impl<'a> Element<'a> {
    /// `None` for text and comments.
    pub fn of(node: NodeRef<'a>) -> Option<Self> {
        let data = node.element_ref()?;
        Some(Self {
            node,
            data,
            class_words: OnceCell::new(),
        })
    }

    pub fn tag(&self) -> &str {
        &self.data.name.local
    }

    pub fn is_in_drawing(&self) -> bool {
        self.data.name.ns.ends_with("/svg")
    }

    pub fn has_attributes(&self) -> bool {
        !self.data.attrs.is_empty()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        for attribute in &self.data.attrs {
            if &*attribute.name.local == name {
                return Some(&attribute.value);
            }
        }
        None
    }

    /// The first of these attributes that is not blank.
    pub fn any_attribute(&self, names: &[&str]) -> Option<&str> {
        let mut values = names.iter().filter_map(|name| self.attribute(name));
        values.find(|value| !value.trim().is_empty())
    }

    /// Browsers read the number that a value begins with, as in `2;` or `3px`.
    pub fn number(&self, attribute: &str) -> Option<i64> {
        let value = self.attribute(attribute)?.trim();
        let digits = value.trim_start_matches(['+', '-']);
        let unit = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        value[..value.len() - unit.len()].parse().ok()
    }

    /// Reads an attribute that is asked for many times, without comparing text.
    fn common_attribute(&self, name: LocalName) -> &str {
        let mut attributes = self.data.attrs.iter();
        let found = attributes.find(|attribute| attribute.name.local == name);
        found.map_or("", |attribute| &attribute.value)
    }

    pub fn role(&self) -> &str {
        self.common_attribute(local_name!("role"))
    }

    pub fn class(&self) -> &str {
        self.common_attribute(local_name!("class"))
    }

    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.class().split_ascii_whitespace()
    }

    pub fn has_class(&self, wanted: &[&str]) -> bool {
        self.classes().any(|class| wanted.contains(&class))
    }

    /// Whether one of these lower-case words is part of a class.
    pub fn is_named(&self, wanted: &[&str]) -> bool {
        let class = self.class();
        has_word(
            class,
            self.class_words.get_or_init(|| words_in(class)),
            wanted,
        )
    }

    /// Whether the inline style gives this value to a property whose name ends in `property`.
    pub fn has_style(&self, property: &str, value: &str) -> bool {
        let style = self.common_attribute(local_name!("style"));
        if style.is_empty() {
            return false;
        }
        let style = style.to_ascii_lowercase();
        let mut declarations = style.split(';').filter_map(|text| text.split_once(':'));
        declarations.any(|(name, values)| {
            name.trim().ends_with(property) && values.split([' ', '!']).any(|word| word == value)
        })
    }

    pub fn is_exempt(&self) -> bool {
        EXEMPT_TAGS.contains(&self.tag())
    }

    /// All of its text on one line, without that of exempt elements within it.
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.for_each_text(|part| text += part);
        one_line(&text)
    }

    /// Visits its text nodes in order, without those of exempt elements within it.
    pub fn for_each_text(&self, mut visit: impl FnMut(&str)) {
        let mut unvisited = Vec::from_iter(self.node.children_it(true));
        while let Some(node) = unvisited.pop() {
            match Self::of(node) {
                Some(element) if element.is_exempt() => {}
                Some(_) => unvisited.extend(node.children_it(true)),
                None => _ = with_text(node, &mut visit),
            }
        }
    }

    /// Whether `text` has the whole words of each of its text nodes, in order. The `4` in `B40` is
    /// no such word.
    pub fn is_repeated_by(&self, text: &str) -> bool {
        let mut unmatched = whole_words(text);
        let mut has_all = true;
        self.for_each_text(|own| {
            has_all &= whole_words(own).all(|word| unmatched.any(|other| other == word));
        });
        has_all
    }

    pub fn parent(&self) -> Option<Self> {
        Self::of(self.node.parent()?)
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a> {
        self.node.children_it(false).filter_map(Self::of)
    }

    pub fn descendants(&self) -> impl Iterator<Item = Self> {
        self.node.descendants_it().filter_map(Self::of)
    }

    pub fn previous(&self) -> Option<Self> {
        Self::of(self.node.prev_element_sibling()?)
    }

    pub fn next(&self) -> Option<Self> {
        Self::of(self.node.next_element_sibling()?)
    }

    /// The elements before and after it.
    pub fn neighbours(&self) -> impl Iterator<Item = Self> + use<'a> {
        [self.previous(), self.next()].into_iter().flatten()
    }

    /// The character that is written straight before it, within its parent.
    pub fn char_before(&self) -> Option<char> {
        let mut node = self.node.prev_sibling()?;
        while let Some(child) = node.last_child() {
            node = child;
        }
        with_text(node, |text| text.chars().next_back())?
    }

    /// The character that is written straight after it, within its parent.
    pub fn char_after(&self) -> Option<char> {
        let mut node = self.node.next_sibling()?;
        while let Some(child) = node.first_child() {
            node = child;
        }
        with_text(node, |text| text.chars().next())?
    }

    /// Whether bare words stand beside it, as they do in a sentence.
    pub fn is_among_words(&self) -> bool {
        self.follows_words() || self.precedes_words()
    }

    pub fn follows_words(&self) -> bool {
        self.node.prev_sibling().is_some_and(has_bare_word)
    }

    pub fn precedes_words(&self) -> bool {
        self.node.next_sibling().is_some_and(has_bare_word)
    }

    /// Whether no word and no other element stands beside it.
    pub fn is_alone(&self) -> bool {
        !self.is_among_words() && self.previous().is_none() && self.next().is_none()
    }
}

fn whole_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty())
}

fn has_bare_word(node: NodeRef) -> bool {
    with_text(node, |text| text.contains(char::is_alphanumeric)) == Some(true)
}

/// Reads a text node. `None` for any other.
pub fn with_text<T>(node: NodeRef, read: impl FnOnce(&str) -> T) -> Option<T> {
    node.query(|node| match &node.data {
        NodeData::Text { contents } => Some(read(contents)),
        _ => None,
    })?
}

/// Where the words of classes or of an id are: `mainNav-2` has "main" and "Nav". A word with a
/// digit in it is a hash or a size, and is left out.
pub fn words_in(names: &str) -> Vec<Range<usize>> {
    let mut words = Vec::with_capacity(names.len() / 3);
    let mut next_name = 0;
    for name in names.as_bytes().split(u8::is_ascii_whitespace) {
        let first = next_name;
        next_name += name.len() + 1;
        // `lg:w-(--sidebar)` sets a width, and `tag-cookies` is the article's topic.
        let is_style = name.iter().any(|byte| matches!(byte, b':' | b'[' | b'('));
        if is_style || name.starts_with(b"tag-") || name.starts_with(b"category-") {
            continue;
        }
        let mut start = first;
        let mut previous = b' ';
        for (offset, &byte) in (first..).zip(name) {
            let is_in_word = byte.is_ascii_alphanumeric();
            if !is_in_word || (previous.is_ascii_lowercase() && byte.is_ascii_uppercase()) {
                words.push(start..offset);
                start = offset + usize::from(!is_in_word);
            }
            previous = byte;
        }
        words.push(start..first + name.len());
    }
    words.retain(|word| {
        word.len() > 1
            && !names.as_bytes()[word.clone()]
                .iter()
                .any(u8::is_ascii_digit)
    });
    words
}

pub fn has_word(names: &str, words: &[Range<usize>], wanted: &[&str]) -> bool {
    for word in words.iter().map(|word| &names.as_bytes()[word.clone()]) {
        for name in wanted {
            if word.len() == name.len() && word.eq_ignore_ascii_case(name.as_bytes()) {
                return true;
            }
        }
    }
    false
}

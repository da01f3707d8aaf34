//! What a page's markup states. Nothing here guesses where the content is.
//!
//! `read` gives the meaning of one element, by HTML's own rules and by the conventions of the
//! programs that generate pages. `code`, `formula` and `panels` have those of their subjects.

use super::element::Element;
use super::{code, formula};

/// HTML's own limit.
const MAX_COLUMN_SPAN: i64 = 1000;
/// A longer description is that of a picture, and not the word that an icon stands for.
const MAX_ICON_BYTES: usize = 120;
const MAX_FOOTNOTE_DIGITS: usize = 3;

/// These hold nothing to read.
#[rustfmt::skip]
const UNREAD_TAGS: &[&str] = &[
    "head", "script", "style", "template", "title", "datalist", "rp",
    "audio", "canvas", "video", "iframe", "noembed", "noframes",
];
#[rustfmt::skip]
const BLOCK_TAGS: &[&str] = &[
    "div", "p", "section", "html", "body", "main", "article", "header", "footer", "nav", "aside",
    "dl", "form", "fieldset", "legend", "figure", "figcaption", "caption", "details", "summary",
    "dialog", "center", "hr", "address", "hgroup", "search", "noscript",
];
/// The classes of words that only a screen reader speaks. They have no space around them.
const SPOKEN_CLASSES: &[&str] = &["visually-hidden", "visuallyhidden", "screen-reader-text"];
/// A style sheet sets these apart from the word before them, as in "Deprecated".
const BADGE_NAMES: &[&str] = &["badge", "pill", "stab"];
/// The text of a link that only points at its own heading.
const PERMALINKS: &[&str] = &["#", "§", "¶", "🔗", "◆", "⚓", "\u{200B}"];
/// What comes before an icon's name in the classes of icon fonts.
const ICON_PREFIXES: &[&str] = &["fa-", "bi-", "icon-", "glyphicon-", "octicon-", "lucide-"];

/// The elements that are written differently from each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Markup {
    Text,
    #[default]
    Inline,
    Link {
        href: String,
    },
    Code,
    LineBreak,
    Block,
    Heading {
        level: usize,
    },
    /// The name of an entry, and then its text.
    Term,
    Definition,
    Quote,
    List(Numbering),
    Item {
        value: Option<i64>,
    },
    Table,
    Row,
    Cell(Span),
    Preformatted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbering {
    Bullets,
    Numbers { next: i64, step: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub columns: usize,
    pub rows: usize,
    pub is_header: bool,
}

/// What an element stands in, as far as that changes its meaning.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub is_in_code_block: bool,
    pub is_in_cell: bool,
    pub is_in_heading: bool,
    pub is_in_link: bool,
    pub is_struck: bool,
}

pub enum Meaning {
    /// Neither it nor anything in it is read.
    Nothing,
    /// This text is read in its place.
    Text(String),
    Element(Markup),
    /// It is read between these two texts.
    Enclosed(&'static str, Markup, String),
}

impl Markup {
    /// Whether it begins a new line. A table's cells share their row's.
    pub fn is_block(&self) -> bool {
        use Markup::*;
        !matches!(
            self,
            Text | Inline | Link { .. } | Code | LineBreak | Cell(_)
        )
    }
}

impl Context {
    /// The context of what is inside `element`.
    pub fn within(mut self, element: &Element, kind: &Markup) -> Self {
        match kind {
            Markup::Preformatted => self.is_in_code_block = true,
            Markup::Cell(_) => self.is_in_cell = true,
            Markup::Heading { .. } | Markup::Term => self.is_in_heading = true,
            Markup::Link { .. } => self.is_in_link = true,
            // Signatures link every type, and are no navigation for that.
            Markup::Code => self.is_in_link = false,
            _ => {}
        }
        self.is_struck |= matches!(element.tag(), "del" | "s" | "strike")
            || element.has_style("text-decoration", "line-through")
            || element.has_style("text-decoration-line", "line-through")
            || element.has_class(&["line-through", "strikethrough"])
            || (self.is_in_code_block && code::is_removed_line(element));
        self
    }
}

pub fn read(element: &Element, context: Context) -> Meaning {
    if let Some(meaning) = formula::read(element) {
        return meaning;
    }
    if let Some(meaning) = code::read(element, context) {
        return meaning;
    }
    match element.tag() {
        "span" | "i" => span(element, context),
        "a" => link(element),
        "img" | "svg" => icon(element, context),
        "sup" => superscript(element),
        "sub" => script("_", "_(", element),
        "q" => enclosed("“", "”"),
        "rt" => enclosed("(", ")"),
        "button" | "label" | "option" => enclosed(" ", " "),
        "input" => checkbox(element),
        tag if UNREAD_TAGS.contains(&tag) => Meaning::Nothing,
        "h3" | "h4" if element.has_class(&["code-header"]) => rustdoc_item(element),
        _ => Meaning::Element(kind_of(element)),
    }
}

fn kind_of(element: &Element) -> Markup {
    let tag = element.tag();
    match (tag, element.role()) {
        ("table", "presentation" | "none") => Markup::Block,
        ("table", _) | (_, "table" | "grid") => Markup::Table,
        ("tr", _) | (_, "row") => Markup::Row,
        ("td" | "th", _) | (_, "cell" | "gridcell" | "columnheader" | "rowheader") => cell(element),
        ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", _) => Markup::Heading {
            level: tag[1..].parse().unwrap_or(1),
        },
        (_, "heading") => Markup::Heading {
            level: element.number("aria-level").unwrap_or(2).clamp(1, 6) as usize,
        },
        ("code" | "tt" | "kbd" | "samp", _) => Markup::Code,
        ("br", _) => Markup::LineBreak,
        ("dt", _) => Markup::Term,
        ("dd", _) => Markup::Definition,
        ("blockquote", _) => Markup::Quote,
        ("ul" | "menu", _) => Markup::List(Numbering::Bullets),
        ("ol", _) => Markup::List(numbering(element)),
        ("li", _) => Markup::Item {
            value: element.number("value"),
        },
        _ if BLOCK_TAGS.contains(&tag) || element.has_style("display", "block") => Markup::Block,
        _ => Markup::Inline,
    }
}

fn cell(element: &Element) -> Markup {
    let columns = element.number("colspan").unwrap_or(1);
    Markup::Cell(Span {
        columns: columns.clamp(1, MAX_COLUMN_SPAN) as usize,
        rows: match element.number("rowspan") {
            Some(0) => usize::MAX,
            rows => rows.unwrap_or(1).max(1) as usize,
        },
        is_header: element.tag() == "th" || element.role() == "columnheader",
    })
}

fn numbering(list: &Element) -> Numbering {
    let start = list.number("start");
    if list.attribute("reversed").is_some() {
        let next = start.unwrap_or_else(|| list.children().count() as i64);
        return Numbering::Numbers { next, step: -1 };
    }
    let next = start.unwrap_or(1);
    Numbering::Numbers { next, step: 1 }
}

fn enclosed(before: &'static str, after: &str) -> Meaning {
    Meaning::Enclosed(before, Markup::Inline, after.into())
}

fn span(element: &Element, context: Context) -> Meaning {
    if !element.has_attributes() {
        Meaning::Element(Markup::Inline)
    } else if element.has_style("vertical-align", "super") {
        superscript(element)
    } else if element.has_style("vertical-align", "sub") {
        script("_", "_(", element)
    } else if context.is_in_code_block {
        Meaning::Element(Markup::Inline)
    } else if element.node.first_child().is_none() {
        icon(element, context)
    } else if is_rustdoc_margin(element) || element.has_class(&["mw-editsection", "editsection"]) {
        Meaning::Nothing
    } else if is_rustdoc_version(element) {
        enclosed("Since ", "")
    } else if is_drawn_twin(element) {
        Meaning::Nothing
    } else if is_spoken(element) || element.is_named(BADGE_NAMES) {
        enclosed(" ", " ")
    } else {
        Meaning::Element(kind_of(element))
    }
}

fn is_spoken(element: &Element) -> bool {
    element.has_class(SPOKEN_CLASSES) || element.is_named(&["sr", "offscreen"])
}

/// Whether it shows what its neighbour says in words.
fn is_drawn_twin(element: &Element) -> bool {
    let mut neighbours = [element.previous(), element.next()].into_iter().flatten();
    element.attribute("aria-hidden") == Some("true") && neighbours.any(|twin| is_spoken(&twin))
}

fn link(element: &Element) -> Meaning {
    let Some(href) = element.any_attribute(&["href"]) else {
        return Meaning::Element(kind_of(element));
    };
    let kind = Markup::Link { href: href.into() };
    if href.contains('#') {
        let text = element.text();
        if PERMALINKS.contains(&text.as_str()) || is_spoken_permalink(element, href) {
            return Meaning::Nothing;
        }
        let is_number = text.len() <= MAX_FOOTNOTE_DIGITS && text.parse::<u16>().is_ok();
        let follows_word = element
            .char_before()
            .is_some_and(|c| !c.is_whitespace() && !"([§#-–".contains(c));
        let is_raised = element.children().any(|child| child.tag() == "sup");
        if is_number && (follows_word || is_raised) {
            return Meaning::Text(format!("[^{text}]"));
        }
    }
    if is_rustdoc_margin(element) {
        return Meaning::Nothing;
    }
    Meaning::Element(kind)
}

/// An icon beside a heading, whose only words are for a screen reader.
fn is_spoken_permalink(link: &Element, href: &str) -> bool {
    let mut spoken = link.children();
    href.starts_with('#') && spoken.any(|child| is_spoken(&child) && child.text() == link.text())
}

fn superscript(element: &Element) -> Meaning {
    let text = element.text();
    let is_ordinal = ["st", "nd", "rd", "th"].contains(&text.as_str());
    if is_ordinal || text.starts_with('[') {
        return Meaning::Element(Markup::Inline);
    }
    let mut links = element.children().filter(|child| child.tag() == "a");
    if links.any(|link| {
        link.attribute("href")
            .is_some_and(|href| href.contains('#'))
    }) {
        return Meaning::Text(format!("[^{text}]"));
    }
    script("^", "^(", element)
}

/// Without its sign, 10³ would read as 103. Brackets show its end wherever that is not plain.
fn script(sign: &'static str, opening: &'static str, element: &Element) -> Meaning {
    let text = element.text();
    if !text.contains(char::is_alphanumeric) {
        return Meaning::Element(Markup::Inline);
    }
    let unsigned = text.trim_start_matches(['-', '−']);
    let runs_on = element
        .char_after()
        .is_some_and(|c| c.is_ascii_alphanumeric());
    if unsigned.chars().all(char::is_alphanumeric) && !runs_on {
        enclosed(sign, "")
    } else {
        enclosed(opening, ")")
    }
}

/// A picture is read where it stands for a word: in a cell, or in a sentence.
fn icon(element: &Element, context: Context) -> Meaning {
    if !context.is_in_cell && !element.is_among_words() {
        return Meaning::Text(String::new());
    }
    let label = match element.any_attribute(&["alt", "aria-label", "title"]) {
        Some(label) => label.into(),
        None => match element.children().find(|child| child.tag() == "title") {
            Some(title) => title.text(),
            None => icon_name(element).unwrap_or_default().into(),
        },
    };
    if label.is_empty() || label.len() > MAX_ICON_BYTES {
        return Meaning::Text(String::new());
    }
    Meaning::Text(format!(" {label} "))
}

/// The name in a class such as `fa-check`, for an icon that is all that its cell holds.
fn icon_name<'a>(element: &'a Element) -> Option<&'a str> {
    let cell = element.parent()?;
    if cell.tag() != "td" || !cell.text().is_empty() {
        return None;
    }
    let names = element.classes().filter_map(|class| {
        let mut prefixes = ICON_PREFIXES.iter();
        prefixes.find_map(|prefix| class.strip_prefix(prefix))
    });
    // The others give its style and size.
    let mut names = names.filter(|name| !["solid", "regular", "fw"].contains(name));
    names.next()
}

/// A box that the reader cannot change states something, as in a list of tasks.
fn checkbox(element: &Element) -> Meaning {
    if element.attribute("type") != Some("checkbox") || element.attribute("disabled").is_none() {
        return Meaning::Element(Markup::Inline);
    }
    let is_checked = element.attribute("checked").is_some();
    Meaning::Text(if is_checked { "[x] " } else { "[ ] " }.into())
}

/// rustdoc puts an item's version in the margin before its heading, where it would pass for the end
/// of the item before. So it is moved.
fn rustdoc_item(heading: &Element) -> Meaning {
    let margin = heading.parent().and_then(|item| item.children().next());
    let version = margin.filter(is_rustdoc_margin).and_then(|margin| {
        let inner = margin.children().find(is_rustdoc_version);
        inner.or(is_rustdoc_version(&margin).then_some(margin))
    });
    match version {
        Some(version) => {
            Meaning::Enclosed("", kind_of(heading), format!("Since {}", version.text()))
        }
        None => Meaning::Element(kind_of(heading)),
    }
}

/// It holds a link to the source, and the version.
fn is_rustdoc_margin(element: &Element) -> bool {
    element.has_class(&["rightside"])
        && element.parent().is_some_and(|item| {
            let mut parts = item.children();
            parts.any(|part| part.has_class(&["code-header"]))
        })
}

fn is_rustdoc_version(element: &Element) -> bool {
    element.has_class(&["since"]) && element.attribute("title").is_some()
}

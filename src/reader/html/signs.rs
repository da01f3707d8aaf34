//! What an element's tag, role and names suggest about its part in the page.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::element::{Element, has_word, words_in};
use super::meaning::Context;
use super::panels::opens_panel;

/// A longer id is made from a heading's words.
const MAX_ID_LEN: usize = 23;
/// How many of an element's first descendants may be its permalink.
const MAX_PERMALINK_DISTANCE: usize = 4;
const TITLED_TAGS: &[&str] = &["section", "dt", "a", "h1", "h2", "h3", "h4", "h5", "h6"];

#[rustfmt::skip]
const FURNITURE_NAMES: &[&str] = &[
    "nav", "navbar", "navigation", "navheader", "navfooter", "menu", "dropdown", "toolbar",
    "breadcrumb", "breadcrumbs", "pagination", "pager", "skip", "tags", "taglist",
    "masthead", "topbar", "sidebar", "footer", "copyright", "bio",
    "promo", "related", "recommend", "recommended", "share", "sharing", "social",
    "login", "signup", "subscribe", "newsletter", "feedback",
];
const OVERLAY_NAMES: &[&str] = &["cookie", "consent", "modal", "popup"];
const ADVERT_NAMES: &[&str] = &["ad", "ads", "advert", "advertisement", "adsbygoogle"];
const COMMENTS_NAMES: &[&str] = &["comments", "commentlist", "respond"];
/// These make an `<aside>` or a `<footer>` a part of the text.
#[rustfmt::skip]
const NOTE_NAMES: &[&str] = &[
    "note", "notes", "footnote", "footnotes", "tip", "warning", "caution", "admonition", "callout",
];
/// What a reader's comment has, and a comment of documentation lacks.
const POST_NAMES: &[&str] = &["author", "avatar", "date", "user", "reply"];
const MAIN_NAMES: &[&str] = &["content", "contents", "main", "main-content", "maincontent"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Unknown,
    /// The page declares it to be its main content.
    Main,
    /// An article, or what is named like the content.
    Article,
    Answer,
    /// Named so, it may be a reader's comment or a part of the documentation.
    Comment,
    Comments,
    /// Its name or tag is one that furniture often has, but content too.
    Doubtful,
    Aside,
    /// The site's banner, or the title of a part of the text.
    Header,
    /// A footer, a banner or an overlay, which can hold much prose.
    Frame,
    /// The page declares it to be navigation.
    Navigation,
    /// An advertisement, a dialog or a control, wherever it stands.
    Furniture,
}

impl Role {
    pub fn is_suspicious(self) -> bool {
        use Role::*;
        matches!(self, Doubtful | Aside | Header | Frame | Navigation)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Signs {
    pub role: Role,
    /// It takes input.
    pub is_field: bool,
    /// It gives the author or the date of a post, or takes a reply.
    pub marks_post: bool,
    /// The same for the posts of a thread, or the sections of a manual. Each is made from one template.
    pub template: Option<u64>,
}

impl Signs {
    pub fn of(element: &Element, context: Context, is_inline: bool) -> Self {
        let tag = element.tag();
        let id = element.attribute("id").unwrap_or_default();
        let id_words = if is_id_a_role(element, id) {
            words_in(id)
        } else {
            Vec::new()
        };
        let is_named = |names| element.is_named(names) || has_word(id, &id_words, names);
        let role = match (tag, element.role()) {
            ("html" | "body", _) => Role::Unknown,
            ("main", _) | (_, "main") => Role::Main,
            ("select", _) if !element.is_among_words() => Role::Furniture,
            ("dialog", _) | (_, "dialog" | "alertdialog" | "search") => Role::Furniture,
            ("button", _) if !is_part_of_text(element, context) => Role::Furniture,
            ("nav", _) | (_, "navigation" | "menu" | "menubar") => Role::Navigation,
            // No name takes words out of a line. A custom element is often a block by its style.
            _ if is_inline && !tag.contains('-') => Role::Unknown,
            // A cell's class may be the name of its column.
            ("tr" | "td" | "th", _) if is_named(FURNITURE_NAMES) => Role::Doubtful,
            ("tr" | "td" | "th", _) => Role::Unknown,
            _ if is_named(COMMENTS_NAMES) || id == "comments" => Role::Comments,
            _ if is_named(&["comment"]) => Role::Comment,
            ("article", _) => Role::Article,
            _ if element.has_class(&["answer"]) => Role::Answer,
            _ if is_named(ADVERT_NAMES) && is_advert(element, context) => Role::Furniture,
            _ if is_named(OVERLAY_NAMES) => Role::Frame,
            _ if is_named(FURNITURE_NAMES) || is_named(ADVERT_NAMES) => Role::Doubtful,
            _ if is_named(NOTE_NAMES) => Role::Unknown,
            ("header", _) if !has_heading(element) => Role::Header,
            ("footer", _) if element.parent().is_some_and(is_quotation) => Role::Unknown,
            ("footer", _) => Role::Frame,
            ("form" | "noscript", _) => Role::Doubtful,
            (_, "banner" | "contentinfo" | "complementary") => Role::Frame,
            ("aside", _) => Role::Aside,
            _ if MAIN_NAMES.contains(&id) => Role::Article,
            _ if element.attribute("itemprop") == Some("articleBody") => Role::Article,
            _ => Role::Unknown,
        };
        Self {
            role,
            is_field: matches!(tag, "input" | "select" | "textarea"),
            marks_post: matches!(tag, "time" | "form") || is_named(POST_NAMES),
            template: (!is_inline).then(|| template_of(element)).flatten(),
        }
    }
}

/// An id may be a topic, so only a class is certain.
fn is_advert(element: &Element, context: Context) -> bool {
    element.is_named(ADVERT_NAMES) && !element.is_named(NOTE_NAMES) && !context.is_in_cell
}

fn template_of(element: &Element) -> Option<u64> {
    let class = element.classes().next();
    let is_part = class.is_some() || matches!(element.tag(), "section" | "article");
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    is_part.then(|| hasher.hash_one((element.tag(), class)))
}

fn has_heading(header: &Element) -> bool {
    let mut children = header.children();
    children.any(|child| matches!(child.tag(), "h2" | "h3" | "h4"))
}

fn is_part_of_text(button: &Element, context: Context) -> bool {
    let is_title = context.is_in_heading && button.previous().is_none();
    is_title || button.is_among_words() || opens_panel(button) || has_code(button)
}

/// A click copies such a command.
fn has_code(button: &Element) -> bool {
    let mut parts = button.descendants();
    parts.any(|part| matches!(part.tag(), "code" | "pre"))
}

fn is_quotation(element: Element) -> bool {
    element.tag() == "blockquote"
}

/// The id of a section, a heading or whatever has a permalink is made of its title.
fn is_id_a_role(element: &Element, id: &str) -> bool {
    (1..=MAX_ID_LEN).contains(&id.len())
        && !TITLED_TAGS.contains(&element.tag())
        && !element.classes().any(|class| class.starts_with("sect"))
        && !has_permalink(element, id)
}

fn has_permalink(element: &Element, id: &str) -> bool {
    let mut opening = element.descendants().take(MAX_PERMALINK_DISTANCE);
    opening.any(|link| {
        let href = link.attribute("href").unwrap_or_default();
        href.strip_prefix('#') == Some(id)
    })
}

//! What an element's tag, role and names suggest about its part in the page.

use super::element::{Element, has_word, words_in};

/// A word is here only if sorting is measurably worse without it.
#[rustfmt::skip]
const BOILERPLATE_NAMES: &[&str] = &[
    "nav", "navbar", "navheader", "navfooter", "menu", "dropdown", "toolbar", "breadcrumb",
    "breadcrumbs", "pagination", "pager", "skip", "sidebar", "footer", "bio", "related",
    "recommend", "recommended", "share", "sharing", "feedback", "cookie", "modal", "popup", "ad",
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Unknown,
    Main,
    Article,
    /// The page declares it to be navigation.
    Navigation,
    /// A table of contents.
    Contents,
    /// The `<summary>` of a part that folds away.
    Summary,
    /// A header, a footer or an aside, which the text can have too.
    Landmark,
    /// Some sites put each post, or the whole page, in a form.
    Form,
    /// Its class or id is one that boilerplate often has, but content too.
    Named,
    /// An element named "comments", which may hold readers' comments or documentation.
    Comments,
    /// A field of a form.
    Field,
    /// A `<time>`, which a reader's comment usually has.
    Time,
}

pub fn of(element: &Element, is_block: bool) -> Role {
    match (element.tag(), element.role()) {
        ("main", _) | (_, "main") => Role::Main,
        (_, "doc-toc") => Role::Contents,
        ("nav", _) if by_name(element) == Role::Contents => Role::Contents,
        ("summary", _) => Role::Summary,
        ("nav", _) | (_, "navigation" | "menu" | "menubar" | "search") => Role::Navigation,
        ("input", _) if element.attribute("type") == Some("hidden") => Role::Unknown,
        ("input" | "select" | "textarea", _) => Role::Field,
        ("form", _) => Role::Form,
        ("time", _) => Role::Time,
        ("header" | "footer" | "aside" | "noscript", _)
        | (_, "banner" | "contentinfo" | "complementary") => Role::Landmark,
        ("article", _) => Role::Article,
        ("html" | "body", _) => Role::Unknown,
        // A class never sets an inline element aside, since that would cut words from a sentence. A
        // custom element counts as a block, as it is usually styled as one.
        (tag, _) if !is_block && !tag.contains('-') => Role::Unknown,
        _ => by_name(element),
    }
}

fn by_name(element: &Element) -> Role {
    // A section's id is the slug of its title, so it says nothing of its role.
    let is_titled = |element: &Element| {
        !matches!(element.tag(), "div" | "ul" | "ol") || element.class().starts_with("sect")
    };
    let id = element.attribute("id").filter(|_| !is_titled(element));
    let id = id.unwrap_or_default();
    let id_words = words_in(id);
    let is_named = |names| element.is_named(names) || has_word(id, &id_words, names);
    if is_named(&["comments"]) {
        Role::Comments
    } else if is_named(BOILERPLATE_NAMES) {
        Role::Named
    } else if is_named(&["toc"]) {
        Role::Contents
    } else {
        Role::Unknown
    }
}

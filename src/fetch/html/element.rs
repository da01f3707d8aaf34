//! What one HTML element is, and what its names suggest about its part in the page.

use dom_query::Element;

/// Keeps a hostile `colspan` from multiplying the output.
const MAX_SPAN: usize = 20;
/// A longer id is made from a heading's words, and says nothing about the element's role.
const MAX_ROLE_ID_LEN: usize = 23;

/// The elements that we treat differently from each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kind {
    Text(String),
    #[default]
    Inline,
    Link {
        href: String,
    },
    Code,
    Superscript,
    Struck,
    LineBreak,
    /// `div` and `section`, which group other blocks.
    Group,
    /// Any other block, such as a paragraph.
    Block,
    Heading {
        level: usize,
    },
    Quote,
    /// A bulleted list has no `start`.
    List {
        start: Option<i64>,
    },
    Item {
        value: Option<i64>,
    },
    Table,
    Row,
    Cell {
        columns: usize,
        rows: usize,
    },
    Preformatted,
}

impl Kind {
    /// `None` for an element that holds nothing to read.
    pub fn of(element: &Element) -> Option<Self> {
        let number =
            |name| attribute(element, name).and_then(|value| value.trim().parse::<i64>().ok());
        let span = |name| number(name).map_or(1, |span| span.clamp(1, MAX_SPAN as i64) as usize);
        let tag = &*element.name.local;
        Some(match tag {
            _ if is_without_prose(tag) => return None,
            "pre" => Self::Preformatted,
            _ if classes(element).any(is_decoration) => return None,
            "a" => match attribute(element, "href") {
                Some(href) if !href.is_empty() => Self::Link { href: href.into() },
                _ => Self::Inline,
            },
            "code" | "tt" | "kbd" => Self::Code,
            "sup" => Self::Superscript,
            "del" | "s" | "strike" => Self::Struck,
            "br" => Self::LineBreak,
            "div" | "section" => Self::Group,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => Self::Heading {
                level: tag[1..].parse().ok()?,
            },
            "blockquote" => Self::Quote,
            "ul" => Self::List { start: None },
            "ol" => Self::List {
                start: Some(number("start").unwrap_or(1)),
            },
            "li" => Self::Item {
                value: number("value"),
            },
            "table" => Self::Table,
            "tr" => Self::Row,
            "td" | "th" => Self::Cell {
                columns: span("colspan"),
                rows: span("rowspan"),
            },
            "html" | "body" | "main" | "article" | "p" | "dl" | "dt" | "dd" | "header"
            | "footer" | "nav" | "aside" | "form" | "fieldset" | "figure" | "figcaption"
            | "caption" | "details" | "summary" | "center" | "hr" | "address" | "noscript" => {
                Self::Block
            }
            _ => Self::Inline,
        })
    }

    /// Whether it begins a new line. A table's cells share their row's.
    pub fn is_block(&self) -> bool {
        use Kind::*;
        matches!(
            self,
            Group
                | Block
                | Heading { .. }
                | Quote
                | List { .. }
                | Item { .. }
                | Table
                | Row
                | Preformatted
        )
    }
}

/// What an element's tag, role, class and id suggest. None of it is certain.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    /// It is marked as the main content.
    pub is_main: bool,
    /// It looks like navigation, a banner, a footer or an advertisement.
    pub is_boilerplate: bool,
    pub is_comments: bool,
    pub is_answer: bool,
    pub is_hidden: bool,
}

impl Hints {
    pub fn of(element: &Element, is_in_main: bool) -> Self {
        let tag = &*element.name.local;
        let role = attribute(element, "role").unwrap_or_default();
        let style = attribute(element, "style").unwrap_or_default();
        let is_page = matches!(tag, "html" | "body");
        let words = if is_page || tag == "code" {
            String::new()
        } else {
            name_words(element)
        };
        let has_word = |is_wanted: fn(&str) -> bool| words.split(' ').any(is_wanted);
        Self {
            is_main: matches!(tag, "main" | "article")
                || role == "main"
                || attribute(element, "itemprop") == Some("articleBody"),
            is_boilerplate: matches!(tag, "nav" | "footer" | "aside" | "figcaption")
                || (tag == "header" && !is_in_main)
                || matches!(
                    role,
                    "navigation"
                        | "banner"
                        | "contentinfo"
                        | "complementary"
                        | "dialog"
                        | "search"
                        | "menu"
                )
                || has_word(names_boilerplate),
            is_comments: has_word(|word| matches!(word, "comment" | "comments" | "respond")),
            is_answer: classes(element).any(|class| class == "answer"),
            is_hidden: attribute(element, "hidden").is_some()
                || attribute(element, "aria-hidden") == Some("true")
                || style.replace(' ', "").contains("display:none"),
        }
    }
}

pub fn attribute<'a>(element: &'a Element, name: &str) -> Option<&'a str> {
    let found = element
        .attrs
        .iter()
        .find(|attribute| &*attribute.name.local == name)?;
    Some(&found.value)
}

/// The language of code, as the usual highlighters name it.
pub fn language(element: &Element) -> Option<String> {
    const PREFIXES: [&str; 4] = ["language-", "lang-", "highlight-source-", "highlight-"];
    let from_prefix = || {
        classes(element).find_map(|class| {
            PREFIXES
                .iter()
                .find_map(|prefix| class.strip_prefix(prefix))
        })
    };
    let after_marker = || {
        classes(element)
            .skip_while(|class| !matches!(*class, "brush:" | "sourceCode"))
            .nth(1)
    };
    // rustdoc gives its examples this bare class.
    let rustdoc = || classes(element).find(|class| *class == "rust");
    let declared = attribute(element, "data-language").or_else(|| attribute(element, "data-lang"));
    let name = declared
        .or_else(from_prefix)
        .or_else(after_marker)
        .or_else(rustdoc)?;
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+#-_".contains(c));
    (is_name && !matches!(name, "default" | "none")).then(|| name.to_lowercase())
}

fn classes(element: &Element) -> impl Iterator<Item = &str> {
    attribute(element, "class")
        .unwrap_or_default()
        .split_ascii_whitespace()
}

fn is_without_prose(tag: &str) -> bool {
    let is_unrendered = matches!(
        tag,
        "annotation" | "annotation-xml" | "head" | "script" | "style" | "template" | "title"
    );
    let is_control = matches!(
        tag,
        "button" | "dialog" | "input" | "label" | "select" | "textarea"
    );
    let is_media = matches!(tag, "audio" | "canvas" | "svg" | "video");
    let is_embedding = matches!(tag, "iframe" | "noembed" | "noframes" | "object");
    is_unrendered || is_control || is_media || is_embedding
}

/// The classes of line numbers, permalinks and labels that only a screen reader speaks.
fn is_decoration(class: &str) -> bool {
    matches!(
        class,
        "sr-only"
            | "visually-hidden"
            | "screen-reader-text"
            | "headerlink"
            | "hash-link"
            | "doc-anchor"
            | "mw-editsection"
            | "linenos"
            | "lineno"
            | "line-numbers-rows"
            | "gutter"
            | "pre-numbering"
            | "rightside"
    )
}

fn names_boilerplate(word: &str) -> bool {
    let is_navigation = matches!(
        word,
        "nav"
            | "navbar"
            | "navigation"
            | "menu"
            | "dropdown"
            | "breadcrumb"
            | "breadcrumbs"
            | "crumb"
            | "crumbs"
            | "toc"
            | "pagination"
            | "pager"
            | "skip"
            | "toolbar"
            | "tags"
    );
    let is_frame = matches!(
        word,
        "masthead" | "topbar" | "sidebar" | "footer" | "copyright" | "byline" | "bio" | "signature"
    );
    let is_promotion = matches!(
        word,
        "ad" | "ads"
            | "advert"
            | "advertisement"
            | "promo"
            | "related"
            | "recommend"
            | "recommended"
            | "hot"
            | "rank"
            | "share"
            | "sharing"
            | "social"
    );
    let is_prompt = matches!(
        word,
        "cookie"
            | "cookies"
            | "consent"
            | "modal"
            | "popup"
            | "login"
            | "signup"
            | "subscribe"
            | "newsletter"
            | "feedback"
    );
    is_navigation || is_frame || is_promotion || is_prompt
}

/// The lower-case words in the class and id: `mainNav-2` has "main" and "nav".
fn name_words(element: &Element) -> String {
    // `lg:w-(--sidebar)` sets a width, and `tag-cookies` is the article's topic.
    let names_role = |class: &&str| {
        !class.contains([':', '[', '('])
            && !class.starts_with("tag-")
            && !class.starts_with("category-")
    };
    let tag = &*element.name.local;
    let is_named_by_topic = tag == "section" || tag.starts_with('h');
    let id =
        attribute(element, "id").filter(|id| !is_named_by_topic && id.len() <= MAX_ROLE_ID_LEN);

    let mut words = String::new();
    for name in classes(element).filter(names_role).chain(id) {
        let mut follows_lower_case = false;
        for c in name.chars() {
            if !c.is_ascii_alphabetic() || (follows_lower_case && c.is_ascii_uppercase()) {
                words.push(' ');
            }
            if c.is_ascii_alphabetic() {
                words.push(c.to_ascii_lowercase());
            }
            follows_lower_case = c.is_ascii_lowercase();
        }
        words.push(' ');
    }
    words
}

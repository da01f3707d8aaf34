//! What a page's markup states. Nothing here guesses where the content is.
//!
//! `read` gives the meaning of one element, by HTML's own rules and by the conventions of the
//! programs that generate pages. `code`, `formula` and `panels` have those of their subjects.

use super::element::Element;
use super::meaning::{Context, Markup, Meaning, Numbering, Numerals, Rule, Span};
use super::panels::opens_panel;
use super::{code, formula};

/// HTML's own limit.
const MAX_COLUMN_SPAN: i64 = 1000;
/// The longest label of an icon. A longer one describes a picture.
const MAX_ICON_BYTES: usize = 120;
/// How many elements may stand around an icon, and hold nothing else.
const MAX_ICON_WRAPPERS: usize = 3;
/// A frame with a longer URL is most likely an advertisement's.
const MAX_FRAME_URL_LEN: usize = 200;
const MAX_FOOTNOTE_DIGITS: usize = 3;

/// The longest label of a plain button. A longer one says something of its own.
const MAX_COMMAND_WORDS: usize = 3;

#[rustfmt::skip]
const BLOCK_TAGS: &[&str] = &[
    "div", "p", "section", "html", "body", "main", "article", "header", "footer", "nav", "aside",
    "dl", "form", "fieldset", "legend", "figure", "figcaption", "caption", "details", "summary",
    "dialog", "center", "hr", "address", "hgroup", "search", "noscript", "title",
    // The labels of a drawing, and the source of a formula.
    "text", "desc", "annotation",
];
const CELL_ROLES: &[&str] = &["cell", "gridcell", "columnheader", "rowheader"];
/// The classes of words that only a screen reader speaks. They have no space around them.
const SPOKEN_CLASSES: &[&str] = &["visually-hidden", "visuallyhidden", "screen-reader-text"];
/// The class words of badges such as "Deprecated", which only CSS separates from the word before.
const BADGE_NAMES: &[&str] = &["badge", "pill", "stab"];
/// The utility classes that make an element a block, and those that space its children out.
const BOX_CLASSES: &[&str] = &["block", "d-block", "flex", "d-flex", "grid", "d-grid"];
const ROW_CLASSES: &[&str] = &["flex", "d-flex", "inline-flex", "grid", "d-grid"];
/// An image is inline if it has siblings inside one of these tags.
const LINE_TAGS: &[&str] = &["p", "li", "dt"];
/// The text of a link that only points at its own heading.
const PERMALINKS: &[&str] = &["#", "§", "¶", "🔗", "◆", "⚓", "\u{200B}"];
/// What comes before an icon's name in the classes of icon fonts.
const ICON_PREFIXES: &[&str] = &["fa-", "bi-", "icon-", "glyphicon-", "octicon-", "lucide-"];

/// The context of what is inside `element`.
pub fn context_within(mut context: Context, element: &Element, kind: &Markup) -> Context {
    match kind {
        Markup::Preformatted => context.is_in_code_block = true,
        Markup::Cell(_) => context.is_in_cell = true,
        Markup::Heading { .. } | Markup::Term => context.is_in_heading = true,
        Markup::Link { .. } => context.is_in_link = true,
        // A signature links each of its types, which must not make it count as a list of links.
        Markup::Code => context.is_in_link = false,
        _ => {}
    }
    context.is_in_button |= element.tag() == "button";
    context.keeps_lines |= keeps_lines(element);
    context.is_struck |= matches!(element.tag(), "del" | "s" | "strike")
        || element.has_style("text-decoration", "line-through")
        || element.has_style("text-decoration-line", "line-through")
        || element.has_class(&["line-through", "strikethrough"])
        || (context.is_in_code_block && code::is_removed_line(element));
    context
}

/// Whether an inline style or a utility class preserves line breaks.
fn keeps_lines(element: &Element) -> bool {
    let is_set_to = |value: &str| {
        let mut classes = element.classes();
        element.has_style("white-space", value)
            || classes.any(|class| class.strip_prefix("whitespace-") == Some(value))
    };
    let values = ["pre", "pre-wrap", "pre-line", "break-spaces"];
    values.into_iter().any(is_set_to)
}

pub fn read(element: &Element, context: Context) -> Meaning {
    if context.is_replaced {
        return Meaning::Element(kind_of(element));
    }
    if let Some(text) = element
        .attribute("data-cfemail")
        .and_then(decode_protected_email)
    {
        return Meaning::Text(text);
    }
    if let Some(meaning) = formula::read(element) {
        return meaning;
    }
    if let Some(meaning) = code::read(element, context) {
        return meaning;
    }
    let meaning = match element.tag() {
        _ if matches!(element.role(), "dialog" | "alertdialog") => Meaning::Aside(Rule::Control),
        "span" | "i" | "small" | "font" if CELL_ROLES.contains(&element.role()) => {
            Meaning::Element(cell(element))
        }
        "span" | "i" | "small" | "font" => span(element, context),
        "a" => link(element),
        "iframe" | "frame" => frame(element),
        "img" | "svg" => icon(element, context),
        "sup" => superscript(element),
        "sub" => subscript(element),
        "q" => enclosed("“", "”"),
        "rt" => enclosed("(", ")"),
        "button" if is_bare_command(element, context) => Meaning::Aside(Rule::Control),
        "select" if !element.is_among_words() && !context.is_in_cell => {
            Meaning::Aside(Rule::Control)
        }
        "dialog" | "datalist" => Meaning::Aside(Rule::Control),
        "title" | "rp" => Meaning::Aside(Rule::Hidden),
        "button" | "label" | "option" => enclosed(" ", " "),
        "input" => input(element, context),
        "h3" | "h4" if element.has_class(&["code-header"]) => rustdoc_item(element),
        // A button's parts are laid out side by side, as a status code is with its meaning.
        "div" | "p" if context.is_in_button && !context.is_in_code_block => enclosed(" ", " "),
        _ => Meaning::Element(kind_of(element)),
    };
    match meaning {
        Meaning::Element(kind @ (Markup::Inline | Markup::Link { .. }))
            if !context.is_in_code_block && would_join_last_item(element) =>
        {
            Meaning::Enclosed(" ", kind, String::new())
        }
        meaning => meaning,
    }
}

/// Cloudflare scrambles whatever looks like an e-mail address, `pkg@1.2.3` included. The first byte
/// is the key to the others.
fn decode_protected_email(hex: &str) -> Option<String> {
    let byte_at = |start| u8::from_str_radix(hex.get(start..start + 2)?, 16).ok();
    let key = byte_at(0)?;
    let bytes = (2..hex.len())
        .step_by(2)
        .map(|start| Some(byte_at(start)? ^ key));
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

/// True for a button with a short label, such as "Copy link", outside any sentence, cell or title.
fn is_bare_command(button: &Element, context: Context) -> bool {
    let label = button.text();
    let is_plain = label
        .chars()
        .all(|c| c.is_alphabetic() || " !.…".contains(c));
    let is_title = context.is_in_heading && button.previous().is_none();
    let holds_text = |part: Element| !matches!(kind_of(&part), Markup::Inline | Markup::Block);
    is_plain
        && button.role() != "radio"
        && label.split(' ').count() <= MAX_COMMAND_WORDS
        && !(is_title || context.is_in_cell || button.is_among_words() || opens_panel(button))
        && !button.descendants().any(holds_text)
}

/// True if a space must go before this link or flex item. The source needs none between such items,
/// but "4" and "128" are not 4128.
fn would_join_last_item(item: &Element) -> bool {
    let is_row = |row: Element| {
        let has_style = row.has_style("display", "flex") || row.has_style("display", "grid");
        (has_style || row.has_class(ROW_CLASSES)) && row.tag() != "code"
    };
    let follows_other_link = || {
        let before = item.node.prev_sibling().and_then(Element::of);
        let hrefs = before
            .as_ref()
            .and_then(|link| link.attribute("href"))
            .zip(item.attribute("href"));
        hrefs.is_some_and(|(earlier, own)| earlier != own)
    };
    item.char_before().is_some_and(char::is_alphanumeric)
        && (item.parent().is_some_and(is_row) || follows_other_link())
        && item.text().starts_with(char::is_alphanumeric)
}

fn is_box(element: &Element) -> bool {
    let mut displays = ["flex", "grid", "table-cell"].into_iter();
    element.has_class(BOX_CLASSES) || displays.any(|value| element.has_style("display", value))
}

pub fn kind_of(element: &Element) -> Markup {
    let tag = element.tag();
    match (tag, element.role()) {
        ("table", "presentation" | "none") => Markup::Block,
        ("table", _) | (_, "table" | "grid") => Markup::Table,
        ("tr", _) | (_, "row") => Markup::Row,
        ("td" | "th", _) => cell(element),
        (_, role) if CELL_ROLES.contains(&role) => cell(element),
        ("h1" | "h2" | "h3" | "h4" | "h5" | "h6", _) => Markup::Heading {
            level: tag[1..].parse().unwrap_or(1),
        },
        (_, "heading") => Markup::Heading {
            level: element.number("aria-level").unwrap_or(2).clamp(1, 6) as usize,
        },
        ("code" | "tt" | "kbd" | "samp", _) => Markup::Code,
        ("iframe" | "frame", _) => match element.any_attribute(&["src", "data-src"]) {
            Some(src) => Markup::Frame { src: src.into() },
            None => Markup::Inline,
        },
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
    let is_reversed = list.attribute("reversed").is_some();
    let first = if is_reversed {
        list.children().count() as i64
    } else {
        1
    };
    Numbering::Numbers {
        next: list.number("start").unwrap_or(first),
        step: if is_reversed { -1 } else { 1 },
        numerals: numerals(list),
    }
}

fn numerals(list: &Element) -> Numerals {
    // By HTML's type, by the style, and by the class that Docutils and Asciidoctor give.
    for (numerals, letter, style, class) in [
        (Numerals::LowerAlpha, "a", "lower-alpha", "loweralpha"),
        (Numerals::UpperAlpha, "A", "upper-alpha", "upperalpha"),
        (Numerals::LowerRoman, "i", "lower-roman", "lowerroman"),
        (Numerals::UpperRoman, "I", "upper-roman", "upperroman"),
    ] {
        let has_style =
            list.has_style("list-style-type", style) || list.has_style("list-style", style);
        if list.attribute("type") == Some(letter) || has_style || list.has_class(&[class]) {
            return numerals;
        }
    }
    Numerals::Decimal
}

fn enclosed(before: &'static str, after: &str) -> Meaning {
    Meaning::Enclosed(before, Markup::Inline, after.into())
}

fn span(element: &Element, context: Context) -> Meaning {
    if !element.has_attributes() {
        Meaning::Element(Markup::Inline)
    } else if element.has_style("vertical-align", "super")
        || element.has_class(&["sup", "superscript", "align-super"])
    {
        superscript(element)
    } else if element.has_style("vertical-align", "sub")
        || element.has_class(&["subscript", "align-sub"])
    {
        subscript(element)
    } else if context.is_in_code_block {
        Meaning::Element(Markup::Inline)
    } else if element.node.first_child().is_none() {
        icon(element, context)
    } else if is_rustdoc_margin(element) || element.has_class(&["mw-editsection", "editsection"]) {
        Meaning::Aside(Rule::Decoration)
    } else if is_rustdoc_version(element) {
        enclosed("Since ", "")
    } else if is_repeated_in_speech(element) {
        Meaning::Aside(Rule::Decoration)
    } else if is_spoken(element) || element.is_named(BADGE_NAMES) || is_box(element) {
        enclosed(" ", " ")
    } else {
        Meaning::Element(kind_of(element))
    }
}

fn is_spoken(element: &Element) -> bool {
    element.has_class(SPOKEN_CLASSES) || element.is_named(&["sr", "offscreen"])
}

/// True for an `aria-hidden` element whose text an adjacent screen-reader element repeats.
fn is_repeated_in_speech(element: &Element) -> bool {
    let repeats = |other: Element| is_spoken(&other) && element.is_repeated_by(&other.text());
    element.attribute("aria-hidden") == Some("true") && element.neighbours().any(repeats)
}

/// A frame without a size, or in `<noscript>`, only counts visits.
fn frame(element: &Element) -> Meaning {
    let is_counter = element.number("height").is_some_and(|height| height <= 1)
        || element
            .parent()
            .is_some_and(|parent| parent.tag() == "noscript");
    match kind_of(element) {
        _ if is_counter => Meaning::Element(Markup::Inline),
        Markup::Frame { src } if src.len() > MAX_FRAME_URL_LEN => Meaning::Aside(Rule::Decoration),
        kind => Meaning::Element(kind),
    }
}

fn link(element: &Element) -> Meaning {
    let Some(href) = element.any_attribute(&["href"]) else {
        return Meaning::Element(kind_of(element));
    };
    let kind = Markup::Link { href: href.into() };
    if href.contains('#') {
        let text = element.text();
        let is_in_sentence = element.follows_words() && element.precedes_words();
        let is_sign = PERMALINKS.contains(&text.as_str()) && !is_in_sentence;
        if is_sign || is_spoken_permalink(element, href) {
            return Meaning::Aside(Rule::Decoration);
        }
        let is_number = text.len() <= MAX_FOOTNOTE_DIGITS && text.parse::<u16>().is_ok();
        let follows_word = element
            .char_before()
            .is_some_and(|c| c.is_alphanumeric() || ".,;:!?)]\"'”’。，".contains(c));
        let is_raised = element.children().any(|child| child.tag() == "sup");
        if is_number && (follows_word || is_raised) {
            return Meaning::Text(format!("[^{text}]"));
        }
    }
    if is_rustdoc_margin(element) {
        return Meaning::Aside(Rule::Decoration);
    }
    Meaning::Element(kind)
}

/// True for a link to a fragment whose only text is for screen readers.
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

fn subscript(element: &Element) -> Meaning {
    script("_", "_(", element)
}

/// Writes a superscript or a subscript. Without its sign, 10³ would read as 103. Brackets show its
/// end wherever that is not plain.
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

/// Reads an image as its label where it replaces words: in a cell, a line or a heading.
fn icon(element: &Element, context: Context) -> Meaning {
    let label = icon_label(element, context).unwrap_or_default();
    if label.is_empty() || label.len() > MAX_ICON_BYTES {
        return Meaning::Text(String::new());
    }
    Meaning::Text(format!(" {label} "))
}

fn icon_label(icon: &Element, context: Context) -> Option<String> {
    // The icon with its wrappers, and the element that they stand in.
    let mut whole = Element::of(icon.node)?;
    let mut holder = whole.parent()?;
    for _ in 0..MAX_ICON_WRAPPERS {
        let is_wrapper =
            matches!(holder.tag(), "span" | "div" | "picture") && !is_data_cell(&holder);
        if !is_wrapper || !whole.is_alone() {
            break;
        }
        whole = holder;
        holder = whole.parent()?;
    }
    let is_in_line =
        whole.is_among_words() || (LINE_TAGS.contains(&holder.tag()) && !whole.is_alone());
    let is_heading = matches!(holder.tag(), "h2" | "h3" | "h4") && whole.is_alone();
    if !context.is_in_cell && !is_in_line && !is_heading && !qualifies_text(icon, &whole) {
        return None;
    }
    if let Some(label) = icon.any_attribute(&["alt", "aria-label", "title"]) {
        return Some(label.into());
    }
    if let Some(title) = icon.children().find(|child| child.tag() == "title") {
        return Some(title.text());
    }
    if !is_data_cell(&holder) || is_beside_text(&whole) {
        return None;
    }
    // An empty cell would read as a missing value.
    match icon_name(icon) {
        Some(name) => Some(name.into()),
        None if icon.tag() == "svg" && whole.is_alone() => Some("(icon)".into()),
        None => None,
    }
}

/// Whether the page labels an icon for those who cannot see it, and the text beside it does not
/// repeat that label. `whole` is the icon with its wrappers.
fn qualifies_text(icon: &Element, whole: &Element) -> bool {
    let title = icon
        .attribute("title")
        .filter(|_| icon.role() == "img" || icon.is_named(&["icon"]));
    let Some(label) = icon.any_attribute(&["aria-label"]).or(title) else {
        return false;
    };
    let beside = String::from_iter(whole.neighbours().map(|other| other.text()));
    icon.attribute("aria-hidden") != Some("true")
        && !beside.is_empty()
        && !beside.contains(label.trim())
}

fn is_data_cell(element: &Element) -> bool {
    element.tag() == "td" || matches!(element.role(), "cell" | "gridcell")
}

fn is_beside_text(element: &Element) -> bool {
    element.is_among_words() || element.neighbours().any(|other| !other.text().is_empty())
}

/// The name in a class such as `fa-check`.
fn icon_name<'a>(element: &'a Element) -> Option<&'a str> {
    let names = element.classes().filter_map(|class| {
        let mut prefixes = ICON_PREFIXES.iter();
        prefixes.find_map(|prefix| class.strip_prefix(prefix))
    });
    // Other classes with the same prefix give the icon's style and size.
    let mut names = names.filter(|name| !["solid", "regular", "fw"].contains(name));
    names.next()
}

/// Reads a checkbox's state or a read-only field's value. An unlabelled checkbox only toggles a menu.
fn input(element: &Element, context: Context) -> Meaning {
    let has = |attribute| element.attribute(attribute).is_some();
    let is_labelled = || {
        let label = element.next().filter(|_| !element.is_named(&["toggle"]));
        element.is_among_words() || label.is_some_and(|label| !label.text().is_empty())
    };
    match (element.attribute("type"), element.attribute("value")) {
        (Some("checkbox"), _) if has("disabled") || context.is_in_cell || is_labelled() => {
            Meaning::Text(if has("checked") { "[x] " } else { "[ ] " }.into())
        }
        (None | Some("text"), Some(value)) if has("readonly") => {
            Meaning::Text(format!(" {value} "))
        }
        _ => Meaning::Element(Markup::Inline),
    }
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

/// Whether this is rustdoc's margin, with the version and a link to the source.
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

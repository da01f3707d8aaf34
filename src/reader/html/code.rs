//! How highlighters mark code, its lines, their numbers and its language.

use super::element::{Element, with_text};
use super::meaning::{Context, Markup, Meaning, Rule};

/// The words in the class of what holds the lines of code, or of its parent.
#[rustfmt::skip]
const CODE_NAMES: &[&str] = &[
    "code", "codeblock", "fragment", "highlight", "hljs", "syntaxhighlighter", "shiki", "cm", "ace",
];
/// The words in the class of a line's number, or of a column of them, once its punctuation is
/// removed.
const NUMBER_NAMES: &[&str] = &[
    "lineno",
    "linenum",
    "linesnum",
    "gutter",
    "numbering",
    "blobnum",
    "lnnum",
];
const DIAGRAM_CLASSES: &[&str] = &["mermaid", "plantuml", "graphviz"];
const LANGUAGE_PREFIXES: &[&str] = &["language-", "lang-", "highlight-source-", "highlight-"];

/// `None` for an element that has no special part in code.
pub fn read(element: &Element, context: Context) -> Option<Meaning> {
    if context.is_in_code_block {
        // The code's own container can also have a class such as `line-numbers`.
        let is_all_code = matches!(element.tag(), "code" | "ol") && element.is_alone();
        if is_line_number(element) && !is_all_code {
            return Some(Meaning::Aside(Rule::LineNumber));
        }
        if element.tag() == "button" && !element.is_alone() {
            return Some(Meaning::Aside(Rule::Control));
        }
        if is_hover_text(element) {
            return Some(Meaning::Aside(Rule::Decoration));
        }
        return is_inline_line(element).then_some(Meaning::Element(Markup::Block));
    }
    if is_beside_code(element) && is_line_number(element) {
        return Some(Meaning::Aside(Rule::LineNumber));
    }
    is_block(element, context).then_some(Meaning::Element(Markup::Preformatted))
}

/// A box that only a style sheet hides. What shows it can be named "tooltip" too.
fn is_hover_text(element: &Element) -> bool {
    let is_in_trigger = || {
        element
            .parent()
            .is_some_and(|parent| parent.is_named(&["tooltip", "hover"]))
    };
    // `ttc` is Doxygen's.
    element.role() == "tooltip"
        || element.is_named(&["popup", "ttc"])
        || (element.is_named(&["tooltip", "tooltiptext"]) && is_in_trigger() && !element.is_alone())
}

fn is_block(element: &Element, context: Context) -> bool {
    match element.tag() {
        "pre" | "xmp" | "listing" => true,
        "textarea" => has_several_lines(element),
        "code" if context.is_in_heading && !element.is_alone() => false,
        "code" => has_several_lines(element) && !is_wrapped_in_sentence(element),
        "table" => has_numbered_rows(element),
        "div" if element.has_class(&["CodeMirror-code"]) => true,
        // A script would draw it.
        "div" if element.has_class(DIAGRAM_CLASSES) => {
            element.children().all(|child| child.tag() == "br")
        }
        "div" => element.has_style("white-space", "pre") || holds_lines(element),
        _ => false,
    }
}

fn has_several_lines(code: &Element) -> bool {
    code.node.text().trim().contains('\n')
}

/// Whether its one newline only wraps the source of a sentence that goes on around it.
fn is_wrapped_in_sentence(code: &Element) -> bool {
    let text_before = code
        .node
        .prev_sibling()
        .and_then(|node| with_text(node, |text| text.trim().to_owned()));
    let is_in_sentence = match text_before.as_deref() {
        None | Some("") => code.precedes_words(),
        Some(words) => !words.ends_with([':', '：']),
    };
    is_in_sentence && code.node.text().matches('\n').count() == 1
}

/// Whether its children are lines of code. A poem has lines too, so a name must also say that this
/// is code.
fn holds_lines(element: &Element) -> bool {
    let starts_with_line = element
        .children()
        .next()
        .is_some_and(|first| first.tag() == "div" && is_named_line(&first));
    starts_with_line
        && (element.is_named(CODE_NAMES)
            || element
                .parent()
                .is_some_and(|parent| parent.is_named(CODE_NAMES)))
}

fn is_named_line(element: &Element) -> bool {
    let mut classes = element.classes();
    classes.any(|class| class == "line" || class.ends_with("-line") || class.ends_with("_line"))
}

/// Whether a diff removes this line, which only a style sheet shows.
pub fn is_removed_line(element: &Element) -> bool {
    element.has_class(&["remove", "del"]) && is_named_line(element)
}

/// A table in which each row is a line's number and that line.
fn has_numbered_rows(table: &Element) -> bool {
    let first_row = table.children().find_map(|group| group.children().next());
    let Some(row) = first_row else {
        return false;
    };
    let cells: Vec<_> = row.children().collect();
    let [number, .., line] = cells.as_slice() else {
        return false;
    };
    let between = &cells[1..cells.len() - 1];
    is_line_number(number)
        && line.is_named(CODE_NAMES)
        && between.iter().all(|cell| cell.text().is_empty())
}

/// A line that only a style sheet puts on its own, with no newline between it and the next.
fn is_inline_line(element: &Element) -> bool {
    if !is_line(element) {
        return false;
    }
    let neighbours = [element.node.prev_sibling(), element.node.next_sibling()];
    let mut neighbours = neighbours.into_iter().flatten().filter_map(Element::of);
    neighbours.any(|neighbour| is_line(&neighbour))
}

/// Whether it could be a column of numbers that stands outside its code.
fn is_beside_code(element: &Element) -> bool {
    // Sibling blocks with the same class are separate examples, and not a gutter beside its code.
    let is_pre = |other: &Element| other.tag() == "pre" && other.class() != element.class();
    match element.tag() {
        // A table of data has more rows than one.
        "td" if element.parent().is_some_and(|row| row.is_alone()) => {
            element.neighbours().any(|other| other.is_named(CODE_NAMES))
        }
        "div" | "ul" | "pre" => {
            element.neighbours().any(|other| is_pre(&other)) && language(element).is_none()
        }
        _ => false,
    }
}

/// Whether this is a line's number. A class alone proves nothing, so its text must also be only
/// numbers.
fn is_line_number(element: &Element) -> bool {
    let is_not_for_copying =
        element.has_style("user-select", "none") || element.attribute("data-nosnippet").is_some();
    let is_marked = element.classes().any(names_line_number)
        || (is_not_for_copying && element.char_before().is_none_or(|c| c == '\n'));
    is_marked
        && element
            .text()
            .chars()
            .all(|c| c.is_ascii_digit() || c == ' ')
}

fn names_line_number(class: &str) -> bool {
    if class.len() < "lineno".len() {
        return class == "ln" || class == "lnt";
    }
    let name = class.replace(['-', '_'], "").to_ascii_lowercase();
    NUMBER_NAMES.iter().any(|wanted| name.contains(wanted))
}

/// The language that the element names, whether it is the code or a wrapper around it.
pub fn language(element: &Element) -> Option<String> {
    let declared = element.any_attribute(&["data-language", "data-lang"]);
    let name = declared.or_else(|| language_in_classes(element))?;
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+#-_".contains(c));
    (is_name && !matches!(name, "default" | "none")).then(|| name.to_lowercase())
}

fn language_in_classes<'a>(element: &'a Element) -> Option<&'a str> {
    let mut previous = "";
    for class in element.classes() {
        // rustdoc gives its examples the bare class.
        if class == "rust" || previous == "brush:" || previous == "sourceCode" {
            return Some(class);
        }
        let mut prefixes = LANGUAGE_PREFIXES.iter();
        if let Some(name) = prefixes.find_map(|prefix| class.strip_prefix(prefix)) {
            return Some(name);
        }
        previous = class;
    }
    None
}

fn is_line(element: &Element) -> bool {
    let is_in_pre = || element.parent().is_some_and(|parent| parent.tag() == "pre");
    is_named_line(element) || (element.tag() == "code" && is_in_pre())
}

//! Reads each formula once: as its TeX where the page has that, and otherwise in a plain form.
//!
//! Pages give a formula in up to three ways at once: as TeX, as MathML, and drawn. The other forms
//! go to the rest.

use super::element::{Element, with_text};
use super::meaning::Meaning;
use crate::text::one_line;

/// The depth of recursion, which a page must not choose. Anything deeper gives only its text.
const MAX_DEPTH: usize = 64;
const TEX_ATTRIBUTES: &[&str] = &["data-formula", "data-tex", "data-latex", "data-math"];
/// The classes of what holds all the forms of one formula.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "katex", "mwe-math-element",
    "MathJax", "MathJax_Preview", "MathJax_Display", "MathJax_SVG", "MathJax_SVG_Display", "MathJax_CHTML",
];
/// The words in the class of a picture whose description is TeX, or of its parent.
const PICTURE_NAMES: &[&str] = &["math", "tex", "latex", "formula", "equation"];
const DRAWN_FORMULA: &str = "[a formula that is only drawn]";

/// `None` for an element that is no formula.
pub fn read(element: &Element) -> Option<Meaning> {
    let formula = match element.tag() {
        "math" => from_mathml(element),
        "script" if is_tex_script(element) => element.text(),
        "img" if is_picture(element) => element.any_attribute(&["alt"])?.into(),
        "span" | "div" | "p" | "section" | "img" | "svg" | "mjx-container"
            if element.has_attributes() =>
        {
            match element.any_attribute(TEX_ATTRIBUTES) {
                Some(tex) if repeats_text(tex, element) => tex.into(),
                _ if is_wrapper(element) => match from_wrapper(element) {
                    Some(formula) => formula,
                    None if is_only_drawn(element) => {
                        return Some(Meaning::Text(DRAWN_FORMULA.into()));
                    }
                    None => return None,
                },
                _ => return None,
            }
        }
        _ => return None,
    };
    let formula = one_line(&formula);
    let tex = formula
        .strip_prefix("{\\displaystyle")
        .and_then(|tex| tex.strip_suffix('}'))
        .unwrap_or(&formula)
        .trim_matches(['$', ' ']);
    if tex.is_empty() {
        return Some(Meaning::Text(String::new()));
    }
    Some(Meaning::Text(format!("${tex}$")))
}

/// Whether an attribute is this element's own formula. It can also be a flag on a whole article, as
/// in `data-math="true"`.
fn repeats_text(tex: &str, element: &Element) -> bool {
    let text = element.text();
    let is_drawn = element.tag() == "svg"
        || element.children().all(|child| child.tag() == "svg")
            && element.node.immediate_text().trim().is_empty();
    let is_flag = matches!(tex, "true" | "false" | "inline" | "block" | "display");
    let shown = text.trim_matches(['$', '\\', '(', ')', '[', ']', ' ']);
    !is_flag && (is_drawn || (one_line(tex).contains(shown) && element.is_repeated_by(tex)))
}

/// Whether it holds the forms of one formula. A site can give the same class to what holds prose.
fn is_wrapper(element: &Element) -> bool {
    let is_prose = |inner: Element| matches!(inner.tag(), "p" | "li" | "pre" | "h1" | "h2" | "h3");
    let formulas = || element.descendants().filter(|inner| inner.tag() == "math");
    element.has_class(WRAPPERS)
        && (element.tag() == "span" || element.node.immediate_text().trim().is_empty())
        && !element.descendants().any(is_prose)
        && formulas().count() <= 1
}

fn is_tex_script(element: &Element) -> bool {
    let media_type = element.attribute("type").unwrap_or_default();
    element.tag() == "script" && media_type.starts_with("math/tex")
}

fn is_picture(image: &Element) -> bool {
    let mut around = std::iter::successors(image.parent(), Element::parent).take(2);
    let description = image.attribute("alt").unwrap_or_default().trim();
    let source = image.attribute("src").unwrap_or_default();
    image.is_named(PICTURE_NAMES)
        || around.any(|wrapper| wrapper.has_class(&["math"]))
        || description.starts_with('\\')
        || is_between_dollars(description)
        // A service that draws TeX takes it as a query.
        || source.split_once('?').is_some_and(|(service, _)| service.contains("latex."))
}

fn is_between_dollars(text: &str) -> bool {
    text.starts_with('$') && text.ends_with('$') && text.contains(char::is_alphanumeric)
}

/// Whether only the shapes of the glyphs are left, as MathJax 3 can leave them.
fn is_only_drawn(wrapper: &Element) -> bool {
    let has_glyphs = wrapper.tag() == "mjx-container" && wrapper.node.first_child().is_some();
    has_glyphs && wrapper.text().is_empty()
}

fn from_wrapper(wrapper: &Element) -> Option<String> {
    // MathJax 2 leaves the TeX after its preview and its drawing.
    let mut following = std::iter::successors(wrapper.next(), Element::next).take(2);
    if wrapper.class().contains("MathJax") && following.any(|next| is_tex_script(&next)) {
        return Some(String::new());
    }
    if let Some(math) = wrapper.descendants().find(|inner| inner.tag() == "math") {
        return Some(from_mathml(&math));
    }
    if wrapper.has_class(&["katex"]) {
        return Some(from_katex(wrapper, 0));
    }
    // MathJax 4 has it on each part, of which the first is the whole.
    let mut parts = wrapper.descendants();
    parts.find_map(|part| part.any_attribute(TEX_ATTRIBUTES).map(String::from))
}

fn from_mathml(math: &Element) -> String {
    if let Some(annotation) = math.descendants().find(is_tex) {
        return annotation.text();
    }
    match math.any_attribute(&["alttext", "data-latex"]) {
        Some(tex) => tex.into(),
        None => plain_mathml(math, 0),
    }
}

fn plain_mathml(element: &Element, depth: usize) -> String {
    if depth == MAX_DEPTH || element.children().next().is_none() {
        return match element.tag() {
            "annotation" => String::new(),
            "mspace" => " ".into(),
            "mtext" => format!(" {} ", element.text()),
            _ => element.text(),
        };
    }
    let read_part = |node| match Element::of(node) {
        Some(child) => Some(plain_mathml(&child, depth + 1)),
        None => with_text(node, one_line).filter(|text| !text.is_empty()),
    };
    let parts: Vec<_> = element
        .node
        .children_it(false)
        .filter_map(read_part)
        .collect();
    match (element.tag(), parts.as_slice()) {
        ("annotation-xml" | "mphantom", _) => String::new(),
        ("mfrac", [top, bottom]) if has_no_line(element) => {
            format!("{top} choose {bottom}")
        }
        ("mfrac", [top, bottom]) => fraction(top, bottom),
        ("msup" | "mover", [base, power]) => format!("{}^{} ", group(base), group(power)),
        ("msub" | "munder", [base, index]) => format!("{}_{} ", group(base), group(index)),
        ("msubsup" | "munderover", [base, index, power]) => {
            format!("{}_{}^{} ", group(base), group(index), group(power))
        }
        ("mroot", [base, degree]) => format!("{}^(1/{})", group(base), group(degree)),
        ("msqrt", _) => format!("√({})", parts.concat()),
        ("mfenced", _) => {
            let open = element.attribute("open").unwrap_or("(");
            let close = element.attribute("close").unwrap_or(")");
            format!("{open}{}{close}", parts.join(", "))
        }
        ("mtr", _) => parts.join(", "),
        ("mtable", _) => parts.join("; "),
        _ => parts.concat(),
    }
}

fn has_no_line(fraction: &Element) -> bool {
    let thickness = fraction.attribute("linethickness").unwrap_or_default();
    thickness
        .trim_end_matches(char::is_alphabetic)
        .trim()
        .parse()
        == Ok(0.0)
}

/// KaTeX's drawing alone. It stacks the parts of a fraction or of a script from the bottom up.
fn from_katex(element: &Element, depth: usize) -> String {
    if depth == MAX_DEPTH {
        return element.text();
    }
    // A sanitizer can leave the words of the MathML without their tags.
    if element.has_class(&["katex-mathml"]) && element.next().is_some() {
        return String::new();
    }
    let is_stack = element.has_class(&["mfrac", "msupsub"]);
    let stack = is_stack.then(|| {
        element
            .descendants()
            .find(|inner| inner.has_class(&["vlist"]))
    });
    let Some(Some(stack)) = stack else {
        let mut text = String::new();
        for node in element.node.children_it(false) {
            match Element::of(node) {
                Some(child) => text += &from_katex(&child, depth + 1),
                None => text.extend(with_text(node, |words| words.replace('\u{200B}', ""))),
            }
        }
        if element.has_class(&["sqrt"]) {
            return format!("√({text})");
        }
        return text;
    };
    let parts = stack.children().map(|part| from_katex(&part, depth + 1));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let reaches_down = element
        .children()
        .any(|inner| inner.has_class(&["vlist-t2"]));
    match parts.as_slice() {
        [bottom, top] if element.has_class(&["mfrac"]) => fraction(top, bottom),
        [index, power] => format!("_{}^{} ", group(index), group(power)),
        [index] if reaches_down => format!("_{} ", group(index)),
        _ => format!("^{} ", group(&parts.concat())),
    }
}

/// Writes a fraction. The spaces keep 1½ from reading as 11/2.
fn fraction(top: &str, bottom: &str) -> String {
    format!(" ({}/{}) ", group(top), group(bottom))
}

/// Brackets anything but one number or one symbol.
fn group(part: &str) -> String {
    let part = part.trim();
    if part.chars().count() == 1 || part.chars().all(|c| c.is_ascii_digit()) {
        part.into()
    } else {
        format!("({part})")
    }
}

fn is_tex(inner: &Element) -> bool {
    let encoding = inner.attribute("encoding").unwrap_or_default();
    inner.tag() == "annotation" && encoding.to_lowercase().ends_with("tex")
}

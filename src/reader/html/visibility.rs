//! What a page hides from a visitor with a wide screen, as far as its markup shows.

use super::element::Element;

/// The breakpoints of Tailwind and Bootstrap, from narrow to wide.
const BREAKPOINTS: [&str; 7] = ["", "sm", "md", "lg", "xl", "2xl", "xxl"];
const DISPLAYS: [&str; 6] = ["block", "inline", "flex", "grid", "table", "contents"];

pub fn is_hidden(element: &Element) -> bool {
    let attribute = element.attribute("hidden");
    attribute.is_some_and(|value| value != "until-found")
        || element.has_style("display", "none")
        || is_hidden_by_class(element)
}

/// The class for the widest screen decides, so one of a page's copies for two widths is shown.
fn is_hidden_by_class(element: &Element) -> bool {
    let class = element.class();
    if !class.contains("hidden") && !class.contains("-none") {
        return false;
    }
    let displays = element.classes().filter_map(display_of);
    displays.max().is_some_and(|display| display.is_none)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Display {
    /// An index into `BREAKPOINTS`.
    from_width: usize,
    is_none: bool,
}

/// Reads `hidden`, `md:flex`, `d-none` or `d-md-flex`.
fn display_of(class: &str) -> Option<Display> {
    let (variant, value) = match class.strip_prefix("d-") {
        Some(name) => {
            let parts = name.split_once('-');
            parts
                .filter(|(width, _)| BREAKPOINTS.contains(width))
                .unwrap_or(("", name))
        }
        None => class.rsplit_once(':').unwrap_or(("", class)),
    };
    let value = value.trim_matches('!');
    let is_none = matches!(value, "hidden" | "is-hidden" | "none");
    if !is_none && !DISPLAYS.iter().any(|display| value.starts_with(display)) {
        return None;
    }
    let from_width = match BREAKPOINTS.iter().position(|width| *width == variant) {
        Some(index) => index,
        // A state or a breakpoint of the site's own may show it, and so is taken to.
        None if !is_none
            && !matches!(variant, "dark" | "print")
            && !variant.starts_with("max-") =>
        {
            1
        }
        None => return None,
    };
    Some(Display {
        from_width,
        is_none,
    })
}

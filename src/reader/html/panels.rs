//! Tabs and accordions, whose panels are hidden only until the reader opens them.
//!
//! A strip of tabs comes before its panels. So the strip is left out, and each tab's name is kept
//! until its panel comes.

use std::collections::{HashMap, HashSet};

use dom_query::NodeId;

use super::element::Element;

/// In the class of a strip of tabs.
const STRIP_NAMES: &[&str] = &["tabs", "tab", "tabbed", "tablist"];
/// In the class of a part that folds away, or of the button that opens it.
#[rustfmt::skip]
const PANEL_NAMES: &[&str] = &[
    "tab", "tabs", "pane", "panel", "accordion", "collapse", "collapsible", "expand", "expandable",
    "faq", "answer", "spoiler", "more",
];
/// The attributes by which a control names what it opens.
const TARGETS: &[&str] = &["aria-controls", "data-bs-target", "data-target", "href"];
/// How many wrappers may stand around a strip, or around its panels.
const MAX_WRAPPERS: usize = 3;
const MAX_TABS: usize = 64;

#[derive(Default)]
pub struct Panels {
    names: HashMap<NodeId, String>,
    /// The ids of the elements that a control opens.
    opened: HashSet<String>,
}

impl Panels {
    /// Notes what an element opens. Returns whether it is a strip whose names go to its panels.
    pub fn take_names(&mut self, element: &Element) -> bool {
        self.opened.extend(target_of(element).map(String::from));
        let Some(tabs) = tabs_in(element) else {
            return false;
        };
        let Some(panels) = panels_of(element, &tabs) else {
            return false;
        };
        for (tab, panel) in tabs.iter().zip(panels) {
            self.names.insert(panel.node.id, tab.text());
        }
        true
    }

    pub fn name_of(&self, panel: &Element) -> Option<&str> {
        self.names.get(&panel.node.id).map(String::as_str)
    }

    /// Whether the page hides it, and offers no way to show it.
    pub fn is_hidden(&self, element: &Element) -> bool {
        let is_concealed = element
            .attribute("hidden")
            .is_some_and(|value| value != "until-found")
            || element.has_style("display", "none");
        is_concealed && !self.is_panel(element)
    }

    fn is_panel(&self, element: &Element) -> bool {
        let id = element.attribute("id");
        matches!(element.role(), "tabpanel" | "region")
            || self.name_of(element).is_some()
            || id.is_some_and(|id| self.opened.contains(id))
            || element.is_named(PANEL_NAMES)
            || element
                .previous()
                .is_some_and(|before| opens_panel(&before))
    }
}

/// Whether it is the title of a part that folds away.
pub fn opens_panel(element: &Element) -> bool {
    let has_state = element.any_attribute(&["aria-expanded", "aria-controls"]);
    let opens_menu = element.attribute("aria-haspopup").is_some();
    (has_state.is_some() && !opens_menu)
        || element.role() == "tab"
        || element.is_named(PANEL_NAMES)
        || (element.tag() == "button" && element.text().ends_with(['?', '？']))
}

/// The id of the element that a control opens, or that a link leads to.
fn target_of<'a>(control: &'a Element) -> Option<&'a str> {
    let target = control.any_attribute(TARGETS)?;
    let is_bare_id = control.attribute("aria-controls").is_some();
    target.strip_prefix('#').or(is_bare_id.then_some(target))
}

/// `None` unless the element is a strip, and holds no words but the names of its tabs.
fn tabs_in<'a>(strip: &'a Element<'a>) -> Option<Vec<Element<'a>>> {
    let is_tab = |inner: &Element| inner.role() == "tab";
    let tabs: Vec<_> =
        if strip.role() == "tablist" && strip.descendants().any(|inner| is_tab(&inner)) {
            strip.descendants().filter(is_tab).take(MAX_TABS).collect()
        } else if strip.role() == "tablist" || strip.is_named(STRIP_NAMES) {
            strip.children().filter_map(tab_in).take(MAX_TABS).collect()
        } else {
            return None;
        };
    let names: String = tabs.iter().map(Element::text).collect();
    let is_all = names.replace(' ', "") == strip.text().replace(' ', "");
    (is_all && !names.is_empty()).then_some(tabs)
}

/// The tab that a child of a strip is, or holds.
fn tab_in(child: Element) -> Option<Element> {
    let tab = match child.tag() {
        "li" => child.children().next()?,
        _ => child,
    };
    let is_link = tab.tag() == "a" && target_of(&tab).is_some();
    (is_link || matches!(tab.tag(), "button" | "label")).then_some(tab)
}

/// The panels are the nearest group of elements after the strip that has one for each tab.
fn panels_of<'a>(strip: &Element<'a>, tabs: &[Element]) -> Option<Vec<Element<'a>>> {
    let around = std::iter::successors(Element::of(strip.node), Element::parent);
    let first = around
        .take(MAX_WRAPPERS)
        .find_map(|wrapper| wrapper.next())?;
    let firsts = std::iter::successors(Some(first), |wrapper| wrapper.children().next());
    firsts
        .take(MAX_WRAPPERS)
        .find_map(|first| match_up(first, tabs))
}

/// The panel of each tab, among `first` and the elements after it.
fn match_up<'a>(first: Element<'a>, tabs: &[Element]) -> Option<Vec<Element<'a>>> {
    let siblings = std::iter::successors(Some(first), Element::next);
    let mut panels: Vec<_> = siblings.take(2 * MAX_TABS).collect();
    let place_of = |panel: &Element| {
        let id = panel.attribute("id")?;
        tabs.iter().position(|tab| target_of(tab) == Some(id))
    };
    if panels.iter().any(|panel| place_of(panel).is_some()) {
        panels.retain(|panel| place_of(panel).is_some());
        panels.sort_unstable_by_key(place_of);
    } else if panels.iter().any(|panel| panel.role() == "tabpanel") {
        panels.retain(|panel| panel.role() == "tabpanel");
    }
    // Only panels that look alike can be told from whatever else may follow.
    let are_alike = panels.iter().all(|panel| panel.tag() == panels[0].tag());
    (panels.len() == tabs.len() && are_alike).then_some(panels)
}

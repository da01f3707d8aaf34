//! Tabs and accordions, whose panels are hidden only until a visitor opens them.
//!
//! A strip of tabs comes before its panels. So each tab's name is kept until its panel comes, and
//! is written there.

use std::collections::{HashMap, HashSet};

use dom_query::NodeId;

use super::element::Element;

/// The words in the class of a strip of tabs.
const STRIP_NAMES: &[&str] = &["tabs", "tab", "tabbed", "tablist"];
/// The words in the class of a part that folds away, or of the button that opens it.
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
    /// The names of tabs whose panels have not been reached yet.
    names: HashMap<NodeId, String>,
    /// The ids of the elements that a control opens.
    opened: HashSet<String>,
}

impl Panels {
    /// Notes what an element opens. If it is a strip, its names go to its panels, and the result is
    /// those names that have no panel with text.
    pub fn read_control(&mut self, element: &Element) -> Option<Vec<String>> {
        self.opened.extend(target_of(element).map(String::from));
        let tabs = tabs_in(element)?;
        let mut without_text = Vec::new();
        for (tab, panel) in tabs.iter().zip(panels_of(element, &tabs)?) {
            match panel {
                Some(panel)
                    if !panel.text().is_empty() && !self.names.contains_key(&panel.node.id) =>
                {
                    self.names.insert(panel.node.id, tab.text());
                }
                _ => without_text.push(tab.text()),
            }
        }
        without_text.retain(|name| !name.is_empty());
        Some(without_text)
    }

    pub fn take_name(&mut self, panel: &Element) -> Option<String> {
        self.names.remove(&panel.node.id)
    }

    /// Whether the page offers a way to show it.
    pub fn can_open(&self, element: &Element) -> bool {
        let id = element.attribute("id");
        matches!(element.role(), "tabpanel" | "region")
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

/// The panel of each tab, from the nearest group of elements after the strip that has any.
fn panels_of<'a>(strip: &Element<'a>, tabs: &[Element]) -> Option<Vec<Option<Element<'a>>>> {
    let around = std::iter::successors(Element::of(strip.node), Element::parent);
    let mut first = around
        .take(MAX_WRAPPERS)
        .find_map(|wrapper| wrapper.next())?;
    for _ in 0..MAX_WRAPPERS {
        let siblings = std::iter::successors(Element::of(first.node), Element::next);
        let mut group: Vec<_> = siblings.take(2 * MAX_TABS).collect();
        let by_id: Vec<_> = tabs.iter().map(|tab| panel_named_by(tab, &group)).collect();
        if by_id.iter().any(Option::is_some) {
            return Some(by_id);
        }
        let has_roles = group.iter().any(|panel| panel.role() == "tabpanel");
        group.retain(|panel| !has_roles || panel.role() == "tabpanel");
        // A count alone pairs any buttons with any boxes, so it needs panels with a role, or tabs
        // that are the labels of radio buttons.
        let are_declared = has_roles || tabs.iter().all(|tab| tab.attribute("for").is_some());
        if group.len() == tabs.len() && are_declared {
            return Some(group.into_iter().map(Some).collect());
        }
        if has_roles {
            return None;
        }
        first = first.children().next()?;
    }
    None
}

fn panel_named_by<'a>(tab: &Element, group: &[Element<'a>]) -> Option<Element<'a>> {
    let is_its_panel = |panel: &&Element| {
        let is_target = target_of(tab).is_some_and(|id| panel.attribute("id") == Some(id));
        let label = panel.attribute("aria-labelledby");
        is_target || (label.is_some() && label == tab.attribute("id"))
    };
    Element::of(group.iter().find(is_its_panel)?.node)
}

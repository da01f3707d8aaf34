//! Turns the table of a diff, whose signs only a style sheet draws, into a `diff` fence.

use dom_query::{Document, NodeRef, Selection};

use super::escape;

const TABLES: &str =
    "table:has(> tbody > tr > .blob-code-addition, > tbody > tr > .blob-code-deletion)";
/// A suggested change has only the second class.
const CODE_CELLS: &str = ".blob-code, .blob-code-inner";

/// Moves the code of each table out of it, and also the comments between its lines. What remains
/// is hidden.
pub fn rewrite_tables(document: &Document) {
    for table in document.select(TABLES).nodes() {
        let mut lines = Vec::new();
        for row in table
            .element_children()
            .iter()
            .flat_map(NodeRef::element_children)
        {
            let cells = row.element_children();
            let code_cells = cells.iter().filter(|cell| cell.is(CODE_CELLS));
            let mut own_lines: Vec<_> = code_cells.filter_map(take_line).collect();
            // Side by side, an unchanged line is there twice.
            own_lines.dedup();
            if own_lines.is_empty() && !row.text().trim().is_empty() {
                insert_fence(table, &mut lines);
                row.rename("div");
                cells.iter().for_each(|cell| cell.rename("div"));
                table.insert_before(&row);
            }
            lines.extend(own_lines);
        }
        insert_fence(table, &mut lines);
        table.set_attr("hidden", "");
    }
}

/// `None` for the empty half of a row.
fn take_line(cell: &NodeRef) -> Option<String> {
    let sign = if cell.has_class("blob-code-addition") {
        "+"
    } else if cell.has_class("blob-code-deletion") {
        "-"
    } else if cell.has_class("blob-code-hunk") {
        ""
    } else if cell.has_class("blob-code-empty") {
        return None;
    } else {
        " "
    };
    let inner = Selection::from(*cell).select_single(".blob-code-inner");
    let code = inner.nodes().first().unwrap_or(cell);
    let line = format!("{sign}{}", code.text().trim_matches('\n'));
    code.remove_children();
    Some(line)
}

fn insert_fence(table: &NodeRef, lines: &mut Vec<String>) {
    if !lines.is_empty() {
        let code = escape(&std::mem::take(lines).join("\n"));
        table.before_html(format!("<pre data-lang=diff>{code}</pre>"));
    }
}

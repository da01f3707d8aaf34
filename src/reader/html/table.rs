//! Lays a table of data out as a grid, in which each cell is in its column.

use std::collections::BTreeSet;
use std::ops::Range;

use super::meaning::{Markup, Rule, Span};
use super::tree::{NodeId, Tree};

/// In a table without headers, a longer cell holds an article, and the table only lays out the
/// page.
const MAX_CELL_BYTES: usize = 2000;
/// The limit that keeps hostile spans from multiplying the output. A table with more is read cell
/// by cell.
const MAX_PLACES_PER_CELL: usize = 32;

pub struct Grid {
    pub rows: Vec<Row>,
    pub width: usize,
    pub cell_count: usize,
}

pub struct Row {
    pub node: NodeId,
    /// The cells from left to right, with those that reach down from above.
    pub cells: Vec<Cell>,
    /// Whether every cell that begins in this row is a header.
    pub is_header: bool,
}

#[derive(Clone)]
pub struct Cell {
    pub node: NodeId,
    pub columns: Range<usize>,
    /// The first row that it does not cover.
    end_row: usize,
}

impl Grid {
    /// `None` for a table that only lays out the page, whose cells are better read as blocks.
    pub fn of(tree: &Tree, rules: &[Option<Rule>], table: NodeId) -> Option<Self> {
        let rows = own_rows(tree, rules, table);
        let cell_count = rows.iter().map(|(_, cells)| cells.len()).sum();
        let max_places = cell_count * MAX_PLACES_PER_CELL;
        let mut grid = Self {
            rows: Vec::new(),
            width: 0,
            cell_count,
        };
        let mut places = 0;
        for (node, cells) in rows {
            places += grid.add_row(tree, node, &cells).cells.len();
            if places > max_places {
                return None;
            }
        }
        grid.drop_unused_columns();
        let last_cells = grid.rows.iter().filter_map(|row| row.cells.last());
        let places: usize = last_cells.map(|cell| cell.columns.end).sum();
        (places <= max_places && grid.holds_data(tree, table)).then_some(grid)
    }

    fn add_row(&mut self, tree: &Tree, node: NodeId, own_cells: &[NodeId]) -> &Row {
        let index = self.rows.len();
        // No cell reaches out of its group of rows, such as the head.
        let group = tree.nodes[node].parent;
        let above = self.rows.last();
        let above = above.filter(|above| tree.nodes[above.node].parent == group);
        let mut from_above = above
            .into_iter()
            .flat_map(|above| &above.cells)
            .filter(|cell| cell.end_row > index)
            .peekable();

        let mut cells = Vec::new();
        let mut column = 0;
        for &node in own_cells {
            while let Some(cell) = from_above.next_if(|cell| cell.columns.start <= column) {
                column = column.max(cell.columns.end);
                cells.push(cell.clone());
            }
            let span = span_of(tree, node);
            let limit = from_above
                .peek()
                .map_or(usize::MAX, |cell| cell.columns.start);
            let end = limit.min(column + span.columns);
            cells.push(Cell {
                node,
                columns: column..end,
                end_row: index.saturating_add(span.rows),
            });
            column = end;
        }
        cells.extend(from_above.cloned());
        let is_header_or_blank =
            |&cell: &NodeId| span_of(tree, cell).is_header || tree.is_blank(cell);
        self.rows.push(Row {
            node,
            cells,
            is_header: own_cells.iter().all(is_header_or_blank) && !tree.is_blank(node),
        });
        &self.rows[index]
    }

    /// Pages write `colspan=100` for "all". A column in which no cell begins says nothing.
    fn drop_unused_columns(&mut self) {
        let cells = self.rows.iter().flat_map(|row| &row.cells);
        let starts: BTreeSet<_> = cells.map(|cell| cell.columns.start).collect();
        let used = Vec::from_iter(starts);
        let renumber = |column| used.partition_point(|&start| start < column);
        for cell in self.rows.iter_mut().flat_map(|row| &mut row.cells) {
            cell.columns = renumber(cell.columns.start)..renumber(cell.columns.end);
        }
        self.width = used.len();
    }

    fn holds_data(&self, tree: &Tree, table: NodeId) -> bool {
        let mut cells = self.rows.iter().flat_map(|row| &row.cells);
        let inner = &tree.nodes[tree.subtree(table)][1..];
        let has_heading = |level| {
            inner
                .iter()
                .any(|node| node.kind == Markup::Heading { level })
        };
        if self.width < 2 || has_heading(1) {
            return false;
        }
        if self.rows.len() > 1 && self.rows.iter().any(|row| row.is_header) {
            return true;
        }
        // One row has nothing to line up with, so its paragraphs and code are better kept apart.
        let has_blocks = inner
            .iter()
            .any(|node| matches!(node.kind, Markup::Block | Markup::Preformatted));
        let is_one_post = self.rows.len() == 1 && has_blocks;
        let has_table = inner.iter().any(|node| node.kind == Markup::Table);
        !is_one_post
            && !has_heading(2)
            && !has_table
            && cells.all(|cell| tree.text_of(cell.node).len() <= MAX_CELL_BYTES)
    }
}

/// The rows that are not those of a table inside it, each with its cells.
fn own_rows(tree: &Tree, rules: &[Option<Rule>], table: NodeId) -> Vec<(NodeId, Vec<NodeId>)> {
    let is_cell = |&id: &NodeId| {
        match tree.nodes[id].kind {
            // A cell that is set aside keeps its column. A hidden one has none in a browser either.
            Markup::Cell(_) => rules[id] != Some(Rule::Hidden),
            _ => rules[id].is_none() && !tree.is_blank(id),
        }
    };
    let mut rows = Vec::new();
    let mut id = table + 1;
    while id < tree.nodes[table].end {
        let node = &tree.nodes[id];
        if node.kind == Markup::Row && rules[id].is_none() {
            rows.push((id, tree.children(id).filter(is_cell).collect()));
        }
        id = match node.kind {
            Markup::Row | Markup::Table => node.end,
            _ if rules[id].is_some() => node.end,
            _ => id + 1,
        };
    }
    rows
}

fn span_of(tree: &Tree, cell: NodeId) -> Span {
    match tree.nodes[cell].kind {
        Markup::Cell(span) => span,
        _ => Span {
            columns: 1,
            rows: 1,
            is_header: false,
        },
    }
}

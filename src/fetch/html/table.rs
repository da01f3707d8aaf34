//! Writes a table of data as a Markdown table, keeping each cell in its column.

use super::{
    element::Kind,
    tree::{NodeId, Tree},
    writer::{Gap, Writer},
};

/// A longer cell holds an article, and its table only lays out the page.
const MAX_CELL_BYTES: usize = 2000;

pub struct Table {
    /// The width of its widest row.
    columns: usize,
    has_header: bool,
    /// The column of the next cell.
    column: usize,
    /// For each column, how many more rows a cell from above covers.
    covered: Vec<usize>,
}

impl Table {
    /// `None` for a table that only lays out the page, whose cells are better read as blocks.
    pub fn of_data(tree: &Tree, table: NodeId) -> Option<Self> {
        let mut columns = 0;
        let mut row_width = 0;
        let mut cell_bytes = 0;
        for node in &tree.nodes[tree.subtree(table)][1..] {
            match &node.kind {
                _ if node.has_table || node.has_code_block || cell_bytes > MAX_CELL_BYTES => {
                    return None;
                }
                Kind::Heading { level: 1 | 2 } => return None,
                Kind::Row => row_width = 0,
                Kind::Cell { columns: width, .. } => {
                    row_width += width;
                    cell_bytes = 0;
                }
                Kind::Text(text) => cell_bytes += text.trim().len(),
                _ => {}
            }
            columns = columns.max(row_width);
        }
        (columns > 1 && cell_bytes <= MAX_CELL_BYTES).then(|| Self {
            columns,
            has_header: false,
            column: 0,
            covered: vec![0; columns],
        })
    }

    pub fn open_row(&mut self, writer: &mut Writer) {
        self.column = 0;
        writer.gap(Gap::Line);
        writer.word("|");
    }

    pub fn open_cell(&mut self, writer: &mut Writer) {
        while self.covered.get(self.column).is_some_and(|rows| *rows > 0) {
            self.covered[self.column] -= 1;
            self.end_column(writer);
        }
        writer.gap(Gap::Space);
    }

    pub fn close_cell(&mut self, writer: &mut Writer, columns: usize, rows: usize) {
        writer.close_link();
        for _ in 0..columns {
            if let Some(covered) = self.covered.get_mut(self.column) {
                *covered = rows - 1;
            }
            self.end_column(writer);
        }
    }

    pub fn close_row(&mut self, writer: &mut Writer) {
        for covered in self.covered.iter_mut().skip(self.column) {
            *covered = covered.saturating_sub(1);
        }
        if self.has_header {
            return;
        }
        // The first row sets the width of a Markdown table.
        while self.column < self.columns {
            self.end_column(writer);
        }
        writer.gap(Gap::Line);
        writer.word(&format!("|{}", "---|".repeat(self.columns)));
        self.has_header = true;
    }

    fn end_column(&mut self, writer: &mut Writer) {
        writer.gap(Gap::Space);
        writer.word("|");
        self.column += 1;
    }
}

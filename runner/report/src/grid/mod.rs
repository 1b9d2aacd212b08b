//! The tables that the terminal, Markdown and HTML share. Their text is not escaped yet.

pub(super) mod access;
pub(super) mod costs;
pub(super) mod figures;
pub(super) mod gate;
pub(super) mod mixed;
pub(super) mod semantic;

use searchbench_judge::Verdict;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Grid {
    pub(super) header: Vec<String>,
    /// The first columns hold text and are set left. The rest are set right.
    pub(super) text_columns: usize,
    pub(super) rows: Vec<Vec<Cell>>,
}

#[derive(Serialize)]
pub(super) struct Cell {
    pub(super) text: String,
    pub(super) tone: Tone,
}

/// How a cell is set. Its text says the same, so no colour is needed to read it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Tone {
    Plain,
    /// A name, a query or a statement.
    Code,
    /// A part of the row above.
    Part,
    Good,
    Doubtful,
    Bad,
}

impl Grid {
    fn new(header: &[&str], text_columns: usize, rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        Self { header: header.iter().map(|title| (*title).into()).collect(), text_columns, rows: Vec::from_iter(rows) }
    }

    /// This without the columns that are empty in every row.
    fn trimmed(mut self) -> Self {
        for at in (self.text_columns..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[at].text.is_empty()) {
                self.header.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
            }
        }
        self
    }
}

impl Tone {
    pub(super) fn cell(self, text: impl ToString) -> Cell {
        Cell { text: text.to_string(), tone: self }
    }

    pub(super) fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Good,
            Verdict::NotProven => Self::Doubtful,
            Verdict::Fail | Verdict::Error => Self::Bad,
        }
    }
}

fn plain(text: impl ToString) -> Cell {
    Tone::Plain.cell(text)
}

fn code(text: &str) -> Cell {
    Tone::Code.cell(text)
}

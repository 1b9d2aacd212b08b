//! What people and their tools see: progress on standard error, and the results in each format.

mod bencher;
mod cells;
mod grid;
mod html;
mod junit;
mod markdown;
mod progress;
mod sentences;
mod table;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

pub(crate) use markdown::budgets;
pub(crate) use progress::Progress;

use crate::judge::{Baseline, Results, saved};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For a terminal
    Table,
    /// results.json
    Json,
    /// For a pull request's comment or a job's summary
    Markdown,
    /// One page with charts, which works offline
    Html,
    /// JUnit XML
    Junit,
    /// The Bencher Metric Format
    Bencher,
}

/// A judged run, and what it is shown beside.
pub(crate) struct Report<'a> {
    pub(crate) results: &'a Results,
    /// Its run folder, whose history the charts are drawn from.
    pub(crate) folder: &'a Path,
    /// Those that the results were held against.
    pub(crate) baselines: &'a [Baseline],
    /// The runs before it in a trend, the oldest first.
    pub(crate) earlier: &'a [Results],
}

impl Report<'_> {
    pub(crate) fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Table => Ok(table::table(self.results, self.earlier)),
            Format::Json => Ok(serde_json::to_string_pretty(self.results)?),
            Format::Markdown => Ok(markdown::markdown(self.results, self.earlier)),
            Format::Html => html::html(self, &saved::timings(self.folder, self.results)?),
            Format::Junit => junit::junit(self.results),
            Format::Bencher => bencher::bencher(self.results),
        }
    }
}

/// Writes a line to standard error. A closed terminal must not stop the clearing up.
pub(crate) fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// `text` with those characters spelled out that would let a server steer the terminal, turn the
/// direction of writing, or break an XML file.
pub(crate) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
        {
            printable.extend(letter.escape_default());
        } else {
            printable.push(letter);
        }
    }
    printable
}

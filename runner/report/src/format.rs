//! The list of formats.

use anyhow::Result;
use clap::ValueEnum;
use searchbench_judge::saved;

use crate::report::Report;
use crate::{bencher, html, junit, markdown, table};

/// A form in which results can be printed.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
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

impl Format {
    /// Whether it can show earlier runs beside the newest.
    pub fn has_trend(self) -> bool {
        matches!(self, Self::Table | Self::Markdown | Self::Html)
    }
}

impl Report<'_> {
    /// The whole text of one format.
    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Table => Ok(table::table(self.results, self.earlier)),
            Format::Json => Ok(serde_json::to_string_pretty(self.results)?),
            Format::Markdown => Ok(markdown::markdown(self.results, self.earlier)),
            Format::Html => match self.timings {
                Some(timings) => html::html(self, timings),
                None => html::html(self, &saved::timings(self.folder, self.results)?),
            },
            Format::Junit => junit::junit(self.results),
            Format::Bencher => bencher::bencher(self.results),
        }
    }
}

//! What is measured. A row is one file here, and one line in [`ROWS`].

mod generate;
mod lateness;
mod load;
mod neighbours;
mod replay;
mod scale;

use anyhow::Result;

use crate::bench::Bench;
use crate::comparison::Comparison;

pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    /// Whether it is measured when no row is named.
    pub(crate) is_usual: bool,
    pub(crate) measure: fn(&Bench) -> Result<Vec<Comparison>>,
}

pub(crate) const ROWS: &[Row] = &[generate::ROW, load::ROW, replay::ROW, lateness::ROW, neighbours::ROW, scale::ROW];

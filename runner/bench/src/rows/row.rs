//! What each row has to say about itself.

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

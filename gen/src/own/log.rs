//! A user's queries, in the order and with the weights that their file gives them.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexSet;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::LoggedQuery;
use searchbench_shared::refuse;
use searchbench_shared::scenario::Queries;
use searchbench_shared::text::clipped;

use super::records::{self, Column, Next};
use super::time;
use crate::random::{Weighted, weighted};

const MAX_QUERIES: usize = 5_000_000;
const MAX_QUERY_BYTES: usize = 4096;
const TOTAL_LABELS: [&str; 3] = ["total", "sum", "gesamt"];
const TIME_KEY: &str = "queries.columns.time";
const WEIGHT_KEY: &str = "queries.columns.weight";

/// One line or row.
struct Entry {
    /// Its place among the distinct texts.
    text: usize,
    weight: Option<f64>,
    micros: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Log {
    texts: IndexSet<String>,
    /// By their times, or else as they came.
    entries: Vec<Entry>,
    any_entry: Option<Weighted>,
    /// The first weight that may have a point between its thousands, such as `1.200`.
    doubtful_weight: Option<String>,
    /// Whether the point of any weight can only be a decimal one.
    has_fraction: bool,
}

impl Log {
    pub(crate) fn read(path: &Path, keys: &Queries) -> Result<Self> {
        let mut log = Self::default();
        if records::is_table(path) {
            records::read_table(path, &columns(keys), |cells| log.add(cells))?;
        } else if keys.columns.is_some() {
            refuse!(
                "{}: only a .csv, .tsv, .jsonl or .parquet file has columns; remove queries.columns",
                path.display()
            );
        } else {
            records::each_line(path, |[text]| log.add([text, String::new(), String::new()]))?;
        }
        if let Some(weight) = log.doubtful_weight.as_ref().filter(|_| !log.has_fraction) {
            refuse!(
                "{}: the weight `{weight}` has two readings; write it as {}, or with one more digit as {weight}0",
                path.display(),
                weight.replace('.', "")
            );
        }
        log.drop_total();
        log.entries.sort_by_key(|entry| entry.micros);
        let sum: f64 = log.entries.iter().map(|entry| entry.weight.unwrap_or(1.0)).sum();
        if !sum.is_normal() {
            refuse!("{}: there is no query to ask", path.display());
        }
        let shares = log.entries.iter().filter_map(|entry| Some(entry.weight? / sum));
        log.any_entry = log.entries[0].weight.map(|_| weighted(shares));
        Ok(log)
    }

    fn add(&mut self, [text, weight, time]: [String; 3]) -> Result<Next> {
        if text.is_empty() {
            return Ok(Next::Row);
        }
        if text.len() > MAX_QUERY_BYTES {
            refuse!("the query has {} bytes, and the limit is {MAX_QUERY_BYTES}", text.len());
        }
        if self.entries.len() == MAX_QUERIES {
            refuse!("the limit is {MAX_QUERIES} queries; take a part of the log, or give equal queries a weight");
        }
        self.note_point(&weight);
        let weight = (!weight.is_empty()).then(|| weight_of(&weight)).transpose()?;
        let micros = (!time.is_empty()).then(|| time::micros(&time, TIME_KEY)).transpose()?;
        if let Some(first) = self.entries.first() {
            require_alike("a weight", first.weight.is_some(), weight.is_some(), WEIGHT_KEY)?;
            require_alike("a time", first.micros.is_some(), micros.is_some(), TIME_KEY)?;
        }
        let (text, _) = self.texts.insert_full(text.replace(char::is_control, " "));
        self.entries.push(Entry { text, weight, micros });
        Ok(Next::Row)
    }

    fn note_point(&mut self, weight: &str) {
        let Some((whole, rest)) = weight.split_once('.') else { return };
        if (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3 {
            self.doubtful_weight.get_or_insert_with(|| weight.into());
        } else {
            self.has_fraction = true;
        }
    }

    /// Leaves out a last row that is called a total, and whose weight is that of all others.
    fn drop_total(&mut self) {
        let Some((last, others)) = self.entries.split_last() else { return };
        let sum: f64 = others.iter().filter_map(|entry| entry.weight).sum();
        let is_sum = last.weight.is_some_and(|weight| (weight - sum).abs() <= sum * 1e-9);
        let label = self.texts[last.text].to_lowercase();
        let is_new = others.iter().all(|entry| entry.text != last.text);
        if is_sum && is_new && TOTAL_LABELS.iter().any(|word| label.contains(word)) {
            self.entries.pop();
            self.texts.pop();
        }
    }

    pub(super) fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    /// The seconds from the first query to the last, if they have times.
    pub(super) fn span_s(&self) -> Option<f64> {
        self.since_start(self.len() - 1).map(|span| span.as_secs_f64())
    }

    /// The time from the first query to the one at `position`.
    pub(crate) fn since_start(&self, position: u32) -> Option<Duration> {
        Some(Duration::from_micros(self.entries.get(position as usize)?.micros?.abs_diff(self.entries[0].micros?)))
    }

    /// The name of the query at `position`. After the last one the log starts again.
    pub(crate) fn at(&self, position: u32) -> String {
        name_of(self.entries[(position % self.len()) as usize].text)
    }

    /// The name of a query that is drawn by weight, if they have weights.
    pub(crate) fn draw(&self, rng: &mut impl Rng) -> Option<String> {
        Some(self.at(rng.sample(self.any_entry.as_ref()?) as u32))
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = LoggedQuery> {
        self.texts.iter().enumerate().map(|(at, text)| LoggedQuery { name: name_of(at), text: text.clone() })
    }
}

fn name_of(text: usize) -> String {
    format!("query {}", text + 1)
}

fn columns(keys: &Queries) -> [Column; 3] {
    let given = keys.columns.clone().unwrap_or_default();
    [
        Column::required("queries.columns.query", given.query, &["query", "q"]),
        Column::optional(WEIGHT_KEY, given.weight, &["weight", "count"]),
        Column::optional(TIME_KEY, given.time, time::NAMES),
    ]
}

fn weight_of(text: &str) -> Result<f64> {
    match text.parse::<f64>() {
        Ok(weight) if weight.is_finite() && weight >= 0.0 => Ok(weight),
        _ => refuse!("`{}` is no weight; write a plain number of 0 or more, such as 1200 or 0.5", clipped(text, 40)),
    }
}

fn require_alike(what: &str, first_has_it: bool, has_it: bool, key: &str) -> Result<()> {
    if first_has_it != has_it {
        refuse!("only one of this query and the first has {what}; give each query one, or set {key} = \"\"");
    }
    Ok(())
}

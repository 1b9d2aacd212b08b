//! One JSON object a line.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Deserializer as _;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde_json::{Deserializer, Map, Value};

use super::column::{Column, Name, Next, Visit, blame, hand_over};
use super::source::{self, Lines};

/// A required member that none of so many first objects has is taken to be misnamed.
const PATIENCE: u64 = 1000;

pub(super) fn read<const N: usize>(path: &Path, columns: &[Column; N], mut visit: impl Visit<N>) -> Result<()> {
    let mut lines = Lines::new(source::open(path)?);
    let mut first_names = None;
    let mut unseen = Vec::from_iter((0..N).filter(|at| columns[*at].is_required));
    while let Some((number, line)) = lines.next(path)? {
        let place = format_args!("{}:{number}", path.display());
        let cells = parse(line, columns).map_err(|error| blame(place, explain(line, &error)))?;
        first_names.get_or_insert_with(|| names_in(line));
        unseen.retain(|at| cells[*at].is_none());
        if number > PATIENCE && !unseen.is_empty() {
            break;
        }
        if hand_over(cells.map(|cell| cell.map(|(_, text)| text).unwrap_or_default()), &mut visit, place)? == Next::Stop
        {
            break;
        }
    }
    match unseen.first().zip(first_names) {
        Some((at, names)) => Err(blame(path.display(), columns[*at].missing(&names))),
        None => Ok(()),
    }
}

/// For each column that an object has: the rank of its name, and its text.
type Cells<const N: usize> = [Option<(usize, String)>; N];

fn parse<const N: usize>(line: &str, columns: &[Column; N]) -> serde_json::Result<Cells<N>> {
    let mut json = Deserializer::from_str(line);
    let cells = json.deserialize_map(Wanted(columns))?;
    json.end().map(|()| cells)
}

fn names_in(line: &str) -> Vec<String> {
    serde_json::from_str::<Map<_, _>>(line).unwrap_or_default().into_iter().map(|(name, _)| name).collect()
}

fn explain(line: &str, error: &serde_json::Error) -> String {
    match line.trim() {
        list if list.starts_with('[') => {
            "this is a list, and JSON Lines has one object a line; `jq -c '.[]'` writes that".into()
        }
        "{" => {
            "this object goes on in the next line, and JSON Lines has one object a line; `jq -c .` writes that".into()
        }
        _ => {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line").map_or(&*cause, |(cause, _)| cause);
            format!("at column {}, this is not one JSON object: {cause}", error.column())
        }
    }
}

/// Reads the wanted members of an object, and skips the others.
struct Wanted<'a, const N: usize>(&'a [Column; N]);

impl<'de, const N: usize> Visitor<'de> for Wanted<'_, N> {
    type Value = Cells<N>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Cells<N>, A::Error> {
        let mut cells: Cells<N> = std::array::from_fn(|_| None);
        while let Some(name) = members.next_key::<String>()? {
            let plain = Name::of(&name);
            let is_better = |at: usize, rank: &usize| cells[at].as_ref().is_none_or(|(best, _)| rank < best);
            let ranks: [_; N] = std::array::from_fn(|at| self.0[at].rank(&plain).filter(|rank| is_better(at, rank)));
            let wanting = ranks.iter().flatten().count();
            if wanting == 0 {
                members.next_value::<IgnoredAny>()?;
                continue;
            }
            let not_text = || de::Error::custom(format!("`{name}` must be a text or a number"));
            let texts = std::iter::repeat_n(text_of(members.next_value()?).ok_or_else(not_text)?, wanting);
            let wanted = cells.iter_mut().zip(ranks).filter_map(|(cell, rank)| Some((cell, rank?)));
            wanted.zip(texts).for_each(|((cell, rank), text)| *cell = Some((rank, text)));
        }
        Ok(cells)
    }
}

/// A single value as text. 12 and 12.0 read alike.
fn text_of(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Null => Some(String::new()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(|number| number.to_string()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

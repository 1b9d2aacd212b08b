//! A Parquet file, of which only the wanted columns are read.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use jiff::Timestamp;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::column::{Column, Next, Visit, blame, hand_over};
use super::source::NOT_UTF_8;

/// The values of a column that are decoded at a time. Each may be a long document.
const BATCH_ROWS: usize = 64;
const SECONDS_PER_DAY: i64 = 86_400;

pub(super) fn read<const N: usize>(path: &Path, columns: &[Column; N], mut visit: impl Visit<N>) -> Result<()> {
    let flawed = |error: anyhow::Error| blame(path.display(), format_args!("{error:#}"));
    let open = || anyhow::Ok(SerializedFileReader::new(File::open(path)?)?);
    let reader = open().map_err(flawed)?;
    let (projection, positions) = project(reader.metadata().file_metadata().schema(), columns).map_err(flawed)?;
    let rows = reader.get_row_iter(Some(projection)).map_err(|error| flawed(error.into()))?;
    for (row, number) in rows.with_batch_size(BATCH_ROWS).zip(1u64..) {
        let place = format_args!("{}, row {number}", path.display());
        let fields = row.map_err(|error| blame(place, error))?.into_columns();
        let mut cells = std::array::from_fn(|_| String::new());
        for (cell, at) in cells.iter_mut().zip(positions) {
            *cell = text_of(at.map_or(&Field::Null, |at| &fields[at].1)).map_err(|error| blame(place, error))?;
        }
        if hand_over(cells, &mut visit, place)? == Next::Stop {
            break;
        }
    }
    Ok(())
}

/// The part of `schema` with the `columns` that it has, and where each stands in that part.
fn project<const N: usize>(schema: &Type, columns: &[Column; N]) -> Result<(Type, [Option<usize>; N])> {
    let names = Vec::from_iter(schema.get_fields().iter().map(|field| field.name().to_owned()));
    let located: Vec<_> = columns.iter().map(|column| column.locate(&names)).try_collect()?;
    let wanted = Vec::from_iter(located.iter().flatten().copied().sorted().dedup());
    let fields = Vec::from_iter(wanted.iter().map(|at| schema.get_fields()[*at].clone()));
    if let Some(nested) = fields.iter().find(|field| field.is_group()) {
        anyhow::bail!("the column `{}` must hold texts or numbers", nested.name());
    }
    let positions = std::array::from_fn(|nth| wanted.iter().position(|at| Some(*at) == located[nth]));
    Ok((Type::group_type_builder(schema.name()).with_fields(fields).build()?, positions))
}

fn text_of(field: &Field) -> Result<String> {
    Ok(match field {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        // A UUID comes as bytes, and so does text from a writer that does not mark it.
        Field::Bytes(bytes) if bytes.len() == 16 && bytes.as_utf8().is_err() => hex::encode(bytes.data()),
        Field::Bytes(bytes) => bytes.as_utf8().ok().context(NOT_UTF_8)?.into(),
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::Date(days) => Timestamp::from_second(i64::from(*days) * SECONDS_PER_DAY)?.to_string(),
        Field::TimestampMillis(ms) => Timestamp::from_millisecond(*ms)?.to_string(),
        Field::TimestampMicros(micros) => Timestamp::from_microsecond(*micros)?.to_string(),
        other => other.to_string(),
    })
}

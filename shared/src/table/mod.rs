//! Rust rows as zstd Parquet tables. A row type is declared once, with [`row!`](crate::row).

mod cell;
mod label;

use std::fs::File;
use std::io::Write;

use anyhow::{Result, ensure};
use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReaderBuilder, RowSelection};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

pub use cell::Cell;
#[doc(hidden)]
pub use {anyhow, arrow_array, arrow_schema};

/// Rows that are built, encoded or decoded at a time.
pub const BATCH_ROWS: usize = 8192;
/// A writer holds one row group in memory.
const ROW_GROUP_ROWS: usize = 16 * BATCH_ROWS;
const ROW_GROUP_BYTES: usize = 32 << 20;
/// Of long documents, a reader takes no more rows at a time than hold about this much text.
const BATCH_BYTES: i64 = 64 << 20;
const OTHER_COLUMNS: &str = "the file has other columns than expected";

/// A row of a Parquet table.
pub trait Row: Sized {
    /// The table's columns.
    fn schema() -> SchemaRef;
    /// The rows as columns.
    fn to_batch(rows: &[Self]) -> Result<RecordBatch>;
    /// The rows of a batch that has all columns of [`Row::schema`].
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>>;
    /// Replaces `rows` by the first rows of such a batch, and keeps their memory.
    fn overwrite(rows: &mut [Self], batch: &RecordBatch) -> Result<()>;
}

/// Declares a struct whose fields are the columns of a table.
#[macro_export]
macro_rules! row {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        const _: () = {
            use $crate::table::{Cell, Row, anyhow::Result, arrow_array::RecordBatch, arrow_schema};

            impl Row for $name {
                fn schema() -> arrow_schema::SchemaRef {
                    arrow_schema::Schema::new(vec![$(<$type>::field(stringify!($field))),*]).into()
                }

                fn to_batch(rows: &[Self]) -> Result<RecordBatch> {
                    let columns = vec![$(
                        <$type>::column(&Vec::from_iter(rows.iter().map(|row| Some(&row.$field))))
                    ),*];
                    Ok(RecordBatch::try_new(Self::schema(), columns)?)
                }

                fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
                    $(let $field = batch[stringify!($field)].as_ref();)*
                    (0..batch.num_rows())
                        .map(|row| Ok(Self { $($field: <$type>::read($field, row)?),* }))
                        .collect()
                }

                fn overwrite(rows: &mut [Self], batch: &RecordBatch) -> Result<()> {
                    $(let $field = batch[stringify!($field)].as_ref();)*
                    for (at, row) in rows.iter_mut().enumerate() {
                        $(row.$field.refill($field, at)?;)*
                    }
                    Ok(())
                }
            }
        };
    };
}

/// Writes `batches` of `R` as one Parquet file. Returns the number of rows.
pub fn write<R: Row>(sink: impl Write + Send, batches: impl IntoIterator<Item = Result<RecordBatch>>) -> Result<u64> {
    let schema = R::schema();
    // Dictionaries cost more time than zstd needs to find the same repeats.
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None);
    for field in schema.fields() {
        if matches!(field.data_type(), DataType::UInt32 | DataType::Int64 | DataType::Timestamp(..)) {
            let column = || field.name().as_str().into();
            properties = properties
                .set_column_encoding(column(), Encoding::DELTA_BINARY_PACKED)
                .set_column_statistics_enabled(column(), EnabledStatistics::Chunk);
        }
    }
    let mut writer = ArrowWriter::try_new(sink, schema, Some(properties.build()))?;
    for batch in batches {
        writer.write(&batch?)?;
    }
    Ok(writer.close()?.file_metadata().num_rows().try_into()?)
}

/// Streams a Parquet file of `R` in batches: the named `columns`, or all of them.
pub fn batches<R: Row>(
    file: File,
    columns: Option<&[&str]>,
) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<R>> {
    Ok(reader::<R>(file, columns)?.build()?.map(|batch| Ok(batch?)))
}

/// Streams a Parquet file that may be from before `R` gained its last `added` columns. Those are then null throughout.
pub fn batches_with_added<R: Row>(file: File, added: usize) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file)?.with_batch_size(BATCH_ROWS);
    let fields = R::schema().fields().to_vec();
    let present = &reader.schema().fields()[..];
    ensure!(present == fields || present == &fields[..fields.len() - added], OTHER_COLUMNS);
    Ok(reader.build()?.map(move |batch| {
        let batch = batch?;
        let lacking =
            fields[batch.num_columns()..].iter().map(|field| new_null_array(field.data_type(), batch.num_rows()));
        let columns = batch.columns().iter().cloned().chain(lacking);
        Ok(RecordBatch::try_from_iter(fields.iter().map(|field| field.name()).zip(columns))?)
    }))
}

/// Streams the named `columns` of the rows at `positions`, which rise. Positions past the end give no row.
pub fn batches_at<R: Row>(
    file: File,
    columns: &[&str],
    positions: &[u32],
) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<R>> {
    let reader = reader::<R>(file, Some(columns))?;
    let mut groups = Vec::new();
    // The wanted rows, counted within those groups.
    let mut wanted = Vec::new();
    let mut rows_of_groups = 0;
    let mut first = 0;
    let mut rest = positions;
    for (nth, group) in reader.metadata().row_groups().iter().enumerate() {
        let rows = usize::try_from(group.num_rows())?;
        let inside;
        (inside, rest) = rest.split_at(rest.partition_point(|&position| (position as usize) < first + rows));
        if !inside.is_empty() {
            groups.push(nth);
            wanted.extend(inside.iter().map(|&position| position as usize - first + rows_of_groups));
            rows_of_groups += rows;
        }
        first += rows;
    }
    let selection = RowSelection::from_consecutive_ranges(wanted.into_iter().map(|at| at..at + 1), rows_of_groups);
    Ok(reader.with_row_groups(groups).with_row_selection(selection).build()?.map(|batch| Ok(batch?)))
}

fn reader<R: Row>(file: File, columns: Option<&[&str]>) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
    let rows = batch_rows(reader.metadata());
    let reader = reader.with_batch_size(rows);
    ensure!(reader.schema().fields() == R::schema().fields(), OTHER_COLUMNS);
    let Some(columns) = columns else { return Ok(reader) };
    let mask = ProjectionMask::columns(reader.parquet_schema(), columns.iter().copied());
    Ok(reader.with_projection(mask))
}

/// The rows of a batch. No generated text is long enough to make that fewer than [`BATCH_ROWS`].
fn batch_rows(file: &ParquetMetaData) -> usize {
    let chunks = file.row_groups().iter().flat_map(|group| group.columns());
    let texts = chunks.filter(|chunk| chunk.column_descr().name() == "content");
    let longest = texts.map(|chunk| chunk.uncompressed_size() / chunk.num_values().max(1)).max();
    ((BATCH_BYTES / longest.unwrap_or(1).max(1)) as usize).clamp(1, BATCH_ROWS)
}

/// How many rows a Parquet file has.
pub fn row_count(file: File) -> Result<usize> {
    Ok(ParquetMetaDataReader::new().parse_and_finish(&file)?.file_metadata().num_rows().try_into()?)
}

/// Puts the rows of `batch` into `rows` from `start` on, over those that are there. Returns where they end.
pub fn refill<R: Row>(rows: &mut Vec<R>, start: usize, batch: &RecordBatch) -> Result<usize> {
    let reused = batch.num_rows().min(rows.len() - start);
    R::overwrite(&mut rows[start..start + reused], batch)?;
    rows.append(&mut R::from_batch(&batch.slice(reused, batch.num_rows() - reused))?);
    Ok(start + batch.num_rows())
}

/// Streams a Parquet file row by row.
pub fn rows<R: Row + Send>(file: File) -> Result<impl Iterator<Item = Result<R>> + Send + use<R>> {
    Ok(batches::<R>(file, None)?.flat_map(|batch| match batch.and_then(|batch| R::from_batch(&batch)) {
        Ok(rows) => rows.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    row! {
        /// A row that knows its position.
        Numbered {
            /// The position.
            number: u32,
        }
    }

    #[test]
    fn rows_are_picked_by_position_across_row_groups() {
        let group = ROW_GROUP_ROWS as u32;
        let rows = Vec::from_iter((0..3 * group + 5).map(|number| Numbered { number }));
        let file = tempfile::tempfile().unwrap();
        write::<Numbered>(&file, [Numbered::to_batch(&rows)]).unwrap();
        let positions = [0, 1, 7, group - 1, 2 * group, 2 * group + 9, 3 * group + 4, 3 * group + 5];
        let batches = batches_at::<Numbered>(file, &["number"], &positions).unwrap();
        let picked = batches.flat_map(|batch| Numbered::from_batch(&batch.unwrap()).unwrap());
        assert_eq!(Vec::from_iter(picked.map(|row| row.number)), positions[..7]);
    }
}

//! Rust rows as zstd Parquet tables. A row type is declared once, with [`row!`](crate::row).

mod cell;

use std::fs::File;
use std::io::Write;

use anyhow::{Result, ensure};
use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

pub use cell::Cell;
#[doc(hidden)]
pub use {anyhow, arrow_array, arrow_schema};

/// Rows that are built, encoded or decoded at a time.
pub const BATCH_ROWS: usize = 8192;
/// A writer holds one row group in memory.
const ROW_GROUP_ROWS: usize = 16 * BATCH_ROWS;

/// A row of a Parquet table.
pub trait Row: Sized {
    /// The table's columns.
    fn schema() -> SchemaRef;
    /// The rows as columns.
    fn to_batch(rows: &[Self]) -> Result<RecordBatch>;
    /// The rows of a batch that has all columns of [`Row::schema`].
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>>;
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
    let mut builder = ParquetRecordBatchReaderBuilder::try_new(file)?.with_batch_size(BATCH_ROWS);
    ensure!(builder.schema().fields() == R::schema().fields(), "the file has other columns than expected");
    if let Some(columns) = columns {
        let mask = ProjectionMask::columns(builder.parquet_schema(), columns.iter().copied());
        builder = builder.with_projection(mask);
    }
    Ok(builder.build()?.map(|batch| Ok(batch?)))
}

/// Streams a Parquet file row by row.
pub fn rows<R: Row + Send>(file: File) -> Result<impl Iterator<Item = Result<R>> + Send + use<R>> {
    Ok(batches::<R>(file, None)?.flat_map(|batch| match batch.and_then(|batch| R::from_batch(&batch)) {
        Ok(rows) => rows.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }))
}

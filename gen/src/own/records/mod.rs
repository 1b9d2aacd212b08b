//! The rows of a user's file, whatever its format, as cells of text.

mod column;
mod csv;
mod folder;
mod json_lines;
mod parquet;
mod source;
mod strict_quotes;

use std::path::Path;

use anyhow::Result;
use searchbench_shared::refuse;

pub(super) use self::column::{Column, Next, Visit};
pub(super) use self::folder::{files_below, read as read_folder};
pub(super) use self::source::{MAX_TEXT_BYTES, each_line};

/// Whether the name of the file says that it has columns.
pub(super) fn is_table(path: &Path) -> bool {
    matches!(&*source::extension(path), "csv" | "tsv" | "jsonl" | "ndjson" | "json" | "parquet")
}

/// Hands `visit` the cells of each row, one for each of `columns`. What `visit` refuses is blamed on that row.
pub(super) fn read_table<const N: usize>(path: &Path, columns: &[Column; N], visit: impl Visit<N>) -> Result<()> {
    match &*source::extension(path) {
        "csv" | "tsv" => csv::read(path, columns, visit),
        "jsonl" | "ndjson" | "json" => json_lines::read(path, columns, visit),
        "parquet" => parquet::read(path, columns, visit),
        _ => refuse!(
            "{}: the name does not say what this is; it must end in .csv, .tsv, .jsonl or .parquet, perhaps with .gz or .zst \
             after that, or be a folder of text files",
            path.display()
        ),
    }
}

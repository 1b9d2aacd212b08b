//! Separated values under a row of names.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use csv::{ByteRecord, ReaderBuilder};

use super::column::{Column, Next, Visit, blame, hand_over};
use super::source::{self, NOT_UTF_8};
use super::strict_quotes::StrictQuotes;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The row of names is looked for in so many lines and bytes, as an export may have a title above it.
const HEAD_LINES: usize = 20;
const HEAD_BYTES: u64 = 1 << 16;

/// The row of names.
struct Header {
    names: Vec<String>,
    separator: u8,
    /// The lines and the bytes up to its end.
    lines: u64,
    bytes: usize,
}

pub(super) fn read<const N: usize>(path: &Path, columns: &[Column; N], mut visit: impl Visit<N>) -> Result<()> {
    let header = find_header(path, &columns[0])?;
    let mut positions = [None; N];
    for (position, column) in positions.iter_mut().zip(columns) {
        *position = column
            .locate(&header.names)
            .map_err(|cause| blame(format_args!("{}:{}", path.display(), header.lines), cause))?;
    }
    let mut text = source::open(path)?;
    std::io::copy(&mut text.by_ref().take(header.bytes as u64), &mut std::io::sink())?;
    let mut reader = builder(header.separator).from_reader(StrictQuotes::new(text, header.separator));
    let mut row = ByteRecord::new();
    loop {
        let next_line = header.lines + reader.position().line();
        if !reader
            .read_byte_record(&mut row)
            .map_err(|error| blame(format_args!("{}:{next_line}", path.display()), error))?
        {
            return Ok(());
        }
        // The reader skips empty lines, so the row's first line is counted back from its end.
        let own_lines = 1 + memchr::memchr_iter(b'\n', row.as_slice()).count() as u64;
        let line = next_line.max(header.lines + reader.position().line() - own_lines);
        let place = format_args!("{}:{line}", path.display());
        let filled = (0..row.len()).rfind(|at| !row[*at].trim_ascii().is_empty()).map_or(0, |last| last + 1);
        if filled == 0 {
            continue;
        }
        if filled > header.names.len() || row.len() < header.names.len() {
            let cause = format!(
                "the row has {} fields under {} names; put a field in double quotes if it holds `{}` or a line break",
                row.len(),
                header.names.len(),
                header.separator.escape_ascii()
            );
            return Err(blame(place, cause));
        }
        let mut cells = std::array::from_fn(|_| String::new());
        for (cell, at) in cells.iter_mut().zip(positions) {
            *cell = str::from_utf8(at.map_or(&[], |at| &row[at])).map_err(|_| blame(place, NOT_UTF_8))?.into();
        }
        if hand_over(cells, &mut visit, place)? == Next::Stop {
            return Ok(());
        }
    }
}

fn builder(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).buffer_capacity(1 << 16);
    builder
}

/// The first line that names the `main` column, with the separator that gives it the most names. It must be wider than
/// the lines above it, or else it is a row of values.
fn find_header(path: &Path, main: &Column) -> Result<Header> {
    let mut head = Vec::new();
    source::open(path)?.take(HEAD_BYTES).read_to_end(&mut head).map_err(|error| blame(path.display(), error))?;
    let is_one_line = |byte: &u8, next: &u8| *byte != b'\n' && (*byte != b'\r' || *next == b'\n');
    let mut bytes = 0;
    let mut widest = Vec::new();
    let mut most_names = [0; SEPARATORS.len()];
    for (line, lines) in head.chunk_by(is_one_line).zip(1..).take(HEAD_LINES) {
        bytes += line.len();
        let splits = SEPARATORS.map(|separator| Header { names: names_in(line, separator), separator, lines, bytes });
        if widest.is_empty() {
            widest = splits.iter().map(|split| split.names.clone()).max_by_key(Vec::len).unwrap_or_default();
        }
        let above = most_names;
        for (most, split) in most_names.iter_mut().zip(&splits) {
            *most = split.names.iter().filter(|name| !name.is_empty()).count().max(*most);
        }
        let wider = splits.into_iter().zip(above).filter(|(split, above)| split.names.len() > *above);
        let fitting = wider.map(|(split, _)| split).rev().filter(|split| main.position(&split.names).is_some());
        if let Some(header) = fitting.max_by_key(|split| split.names.len()) {
            return Ok(header);
        }
    }
    if widest.is_empty() {
        Err(blame(path.display(), "the file is empty"))
    } else {
        Err(blame(path.display(), main.missing(&widest)))
    }
}

/// The fields of one line, without empty ones at its end.
fn names_in(line: &[u8], separator: u8) -> Vec<String> {
    let row = builder(separator).from_reader(line).into_byte_records().next().and_then(Result::ok).unwrap_or_default();
    let mut names = Vec::from_iter(row.iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()));
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

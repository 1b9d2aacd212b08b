//! From the bytes of a file to its text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::column::{Next, Visit, blame, hand_over};

/// The longest text of one cell or file.
pub(crate) const MAX_TEXT_BYTES: usize = 1 << 20;
/// The longest row, which has room for other columns and for escapes.
pub(super) const MAX_ROW_BYTES: usize = 16 * MAX_TEXT_BYTES;
pub(super) const NOT_UTF_8: &str = "this is not UTF-8; save the file in that encoding";

fn last_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The extension that says what a file holds once it is unpacked, in lower case.
pub(super) fn extension(path: &Path) -> String {
    match &*last_extension(path) {
        "gz" | "zst" => last_extension(&path.with_extension("")),
        other => other.into(),
    }
}

/// The unpacked bytes of a file, in UTF-8 if it starts with a byte order mark.
pub(super) fn open(path: &Path) -> Result<impl BufRead + use<>> {
    let unpack = || -> io::Result<Box<dyn Read>> {
        let file = File::open(path)?;
        Ok(match &*last_extension(path) {
            "gz" => Box::new(MultiGzDecoder::new(file)),
            "zst" => Box::new(zstd::Decoder::new(file)?),
            _ => Box::new(file),
        })
    };
    let bytes = unpack().map_err(|error| blame(path.display(), error))?;
    Ok(BufReader::with_capacity(
        1 << 18,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
    ))
}

/// The lines of a file that are not blank, each with its number.
pub(super) struct Lines<R> {
    reader: R,
    line: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, line: vec![], number: 0 }
    }

    /// An error blames its line of `path`.
    pub(super) fn next(&mut self, path: &Path) -> Result<Option<(u64, &str)>> {
        loop {
            self.line.clear();
            self.number += 1;
            let place = format_args!("{}:{}", path.display(), self.number);
            match self.reader.by_ref().take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut self.line) {
                Err(error) => return Err(blame(place, error)),
                Ok(0) => return Ok(None),
                Ok(bytes) if bytes > MAX_ROW_BYTES => {
                    return Err(blame(place, format!("the line has more than {} MiB", MAX_ROW_BYTES >> 20)));
                }
                Ok(_) if self.line.trim_ascii().is_empty() => {}
                Ok(_) => {
                    return Ok(Some((self.number, str::from_utf8(&self.line).map_err(|_| blame(place, NOT_UTF_8))?)));
                }
            }
        }
    }
}

/// Hands `visit` each line of a plain text file.
pub(crate) fn each_line(path: &Path, mut visit: impl Visit<1>) -> Result<()> {
    let mut lines = Lines::new(open(path)?);
    while let Some((number, line)) = lines.next(path)? {
        for piece in line.split('\r') {
            if hand_over([piece.into()], &mut visit, format_args!("{}:{number}", path.display()))? == Next::Stop {
                return Ok(());
            }
        }
    }
    Ok(())
}

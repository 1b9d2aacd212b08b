//! Documents in temporary files, in the order of their times, so that any can be read alone and memory stays flat.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

/// The entries that are sorted in memory at a time.
const RUN_ENTRIES: usize = 1 << 18;
const BUFFER_BYTES: usize = 1 << 18;

/// Where one document stands in the file of texts. Entries sort by time, and then as they came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    time: i64,
    offset: u64,
    title_bytes: u16,
    content_bytes: u32,
    group: u16,
}

impl Entry {
    const BYTES: usize = 24;

    fn write(self, sink: &mut impl Write) -> io::Result<()> {
        sink.write_all(&self.time.to_le_bytes())?;
        sink.write_all(&self.offset.to_le_bytes())?;
        sink.write_all(&self.title_bytes.to_le_bytes())?;
        sink.write_all(&self.content_bytes.to_le_bytes())?;
        sink.write_all(&self.group.to_le_bytes())
    }

    fn read(source: &mut impl Read) -> io::Result<Self> {
        Ok(Self {
            time: i64::from_le_bytes(next_bytes(source)?),
            offset: u64::from_le_bytes(next_bytes(source)?),
            title_bytes: u16::from_le_bytes(next_bytes(source)?),
            content_bytes: u32::from_le_bytes(next_bytes(source)?),
            group: u16::from_le_bytes(next_bytes(source)?),
        })
    }
}

fn next_bytes<const N: usize>(source: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes).map(|()| bytes)
}

/// Takes documents in any order. Its files have no name, so they go with the process.
pub(super) struct SpoolWriter {
    folder: PathBuf,
    texts: BufWriter<File>,
    bytes: u64,
    unsorted: Vec<Entry>,
    /// Files of sorted entries, each with their number.
    runs: Vec<(File, usize)>,
}

impl SpoolWriter {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        let texts = BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile_in(folder)?);
        Ok(Self { folder: folder.into(), texts, bytes: 0, unsorted: vec![], runs: vec![] })
    }

    /// Adds a document whose title is short.
    pub(super) fn push(&mut self, title: &str, content: &str, time: i64, group: u16) -> io::Result<()> {
        let offset = self.bytes;
        self.unsorted.push(Entry {
            time,
            offset,
            title_bytes: title.len() as u16,
            content_bytes: content.len() as u32,
            group,
        });
        self.texts.write_all(title.as_bytes())?;
        self.texts.write_all(content.as_bytes())?;
        self.bytes += (title.len() + content.len()) as u64;
        if self.unsorted.len() == RUN_ENTRIES { self.close_run() } else { Ok(()) }
    }

    fn close_run(&mut self) -> io::Result<()> {
        self.unsorted.sort_unstable();
        let count = self.unsorted.len();
        let mut run = write_entries(&self.folder, self.unsorted.drain(..).map(Ok))?;
        run.rewind()?;
        self.runs.push((run, count));
        Ok(())
    }

    /// Puts the documents in order, and hands `each_group` the group of each in turn.
    pub(super) fn finish(mut self, mut each_group: impl FnMut(u16)) -> io::Result<Spool> {
        self.close_run()?;
        let entries_of = |(run, count)| {
            let mut run = BufReader::new(run);
            (0..count).map(move |_| Entry::read(&mut run))
        };
        let is_first = |one: &io::Result<Entry>, other: &io::Result<Entry>| one.as_ref().ok() < other.as_ref().ok();
        let merged = self.runs.into_iter().map(entries_of).kmerge_by(is_first);
        let entries = write_entries(&self.folder, merged.map(|entry| entry.inspect(|entry| each_group(entry.group))))?;
        Ok(Spool { texts: self.texts.into_inner()?, entries })
    }
}

fn write_entries(folder: &Path, entries: impl Iterator<Item = io::Result<Entry>>) -> io::Result<File> {
    let mut file = BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile_in(folder)?);
    for entry in entries {
        entry?.write(&mut file)?;
    }
    Ok(file.into_inner()?)
}

/// The documents, by their number.
#[derive(Debug)]
pub(super) struct Spool {
    texts: File,
    entries: File,
}

impl Spool {
    /// The title and the content of one document. `buffer` comes to hold them.
    pub(super) fn read<'b>(&self, document: u32, buffer: &'b mut Vec<u8>) -> io::Result<(&'b [u8], &'b [u8])> {
        let mut bytes = [0; Entry::BYTES];
        self.entries.read_exact_at(&mut bytes, u64::from(document) * Entry::BYTES as u64)?;
        let entry = Entry::read(&mut &bytes[..])?;
        buffer.resize(usize::from(entry.title_bytes) + entry.content_bytes as usize, 0);
        self.texts.read_exact_at(buffer, entry.offset)?;
        Ok(buffer.split_at(entry.title_bytes.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_come_back_by_time_across_runs_and_else_as_they_came() {
        let count = RUN_ENTRIES as u32 + 10;
        let mut writer = SpoolWriter::new(&std::env::temp_dir()).unwrap();
        for nth in 0..count {
            writer.push("t", &nth.to_string(), -i64::from(nth / 2), 0).unwrap();
        }
        let spool = writer.finish(|_| {}).unwrap();
        let read = |document| {
            String::from_utf8(spool.read(document, &mut vec![]).unwrap().1.into()).unwrap().parse::<u32>().unwrap()
        };
        assert_eq!([0, 1, 10, count - 2, count - 1].map(read), [count - 2, count - 1, count - 12, 0, 1]);
    }
}

//! The files that stage one writes and stage two reads.

mod layout;
mod manifest;
mod rows;
mod schedule;
mod world;

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use arrow_array::RecordBatch;

pub use layout::*;
pub use manifest::{FileEntry, Folder, Manifest};
pub use rows::*;
pub use schedule::*;
pub use world::{Rights, World};

use crate::scenario::Scenario;
use crate::table;
use crate::timeline::Timeline;

/// A finished corpus with the schedules of one workload. Each file is tested against its checksum
/// before a row of it is handed out.
#[derive(Debug)]
pub struct Artifacts {
    /// The corpus folder.
    pub corpus: Folder,
    /// The folder of the workload's schedules.
    pub schedules: Folder,
    /// The corpus's times and ids.
    pub timeline: Timeline,
    /// The names of the message parts, in order.
    pub parts: Vec<String>,
}

impl Artifacts {
    /// Opens what was generated for `scenario` below `root`.
    pub fn open(root: &Path, scenario: &Scenario) -> Result<Self> {
        let (corpus, workload) = (Identity::corpus(scenario), Identity::workload(scenario));
        let folder = corpus_folder(root, scenario);
        Ok(Self {
            schedules: Folder::open(schedule_folder(&folder, scenario), &workload)?,
            corpus: Folder::open(folder, &corpus)?,
            timeline: Timeline::new(scenario.seed, &scenario.corpus),
            parts: part_files(scenario),
        })
    }

    /// The spaces, channels, users and grants.
    pub fn world(&self) -> Result<World> {
        Ok(World {
            spaces: self.corpus.read(SPACES)?,
            channels: self.corpus.read(CHANNELS)?,
            users: self.corpus.read(USERS)?,
            grants: self.corpus.read(GRANTS)?,
        })
    }

    /// The threads of the corpus, then those of the scratch space: all in the order of their index.
    pub fn threads(&self) -> Result<Vec<Thread>> {
        let mut threads = self.corpus.read(THREADS)?;
        threads.append(&mut self.corpus.read(SCRATCH_THREADS)?);
        Ok(threads)
    }

    /// The message files of the corpus, then that of the scratch space.
    pub fn message_files(&self) -> Vec<&str> {
        self.parts.iter().map(String::as_str).chain([SCRATCH_MESSAGES]).collect()
    }

    /// Streams one message file: the named `columns`, or all of them.
    pub fn messages(
        &self,
        file: &str,
        columns: Option<&[&str]>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        table::batches::<Message>(self.corpus.open_file(file)?, columns)
    }

    /// Streams one message file of a corpus with embeddings, with each message's as the column `embedding`.
    pub fn embedded_messages(&self, file: &str) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let embeddings = table::batches::<Embedding>(self.corpus.open_file(&embedding_file(file))?, None)?;
        Ok(self.messages(file, None)?.zip(embeddings).map(|(messages, embeddings)| {
            let (messages, embeddings) = (messages?, embeddings?);
            let names = messages.schema_ref().fields().iter().map(|field| field.name().as_str());
            let columns = names.chain(["embedding"]).zip(messages.columns().iter().chain([&embeddings["embedding"]]));
            Ok(RecordBatch::try_from_iter(columns.map(|(name, column)| (name, column.clone())))?)
        }))
    }

    /// Streams the schedule of a phase.
    pub fn schedule(&self, phase: &str) -> Result<impl Iterator<Item = Result<Query>> + Send + use<>> {
        let file: File = self.schedules.open_file(&schedule_file(phase))?;
        table::rows(file)
    }
}

//! The files that stage one writes and stage two reads.

mod lab;
mod layout;
mod manifest;
mod rows;
mod rule;
mod schedule;
mod world;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use arrow_array::RecordBatch;

pub use lab::{Case, Exhibit, Lab, Note, Reader, Study, Switch, canary};
pub use layout::*;
pub use manifest::{FileEntry, Folder, Manifest};
pub use rows::*;
pub use rule::{Group, Rule, Tenant};
pub use schedule::*;
pub use world::World;

use crate::scenario::Scenario;
pub use crate::scenario::{Class, Operation, Purpose};
use crate::table::Row;
use crate::timeline::Timeline;
use crate::{refuse, table};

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
    /// The lab that is loaded with the corpus, and its folder.
    lab: Option<(Lab, Folder)>,
}

impl Artifacts {
    /// Opens a corpus and schedules for it. All that is known of them comes from their manifests.
    pub fn open(corpus_folder: &Path, schedule_folder: &Path) -> Result<Self> {
        let corpus = Folder::at(corpus_folder.into())?;
        let schedules = Folder::at(schedule_folder.into())?;
        let timeline =
            timeline_of(&corpus.manifest).ok_or_else(|| corpus.damaged_manifest("it describes no corpus"))?;
        if schedules.manifest.parameters["corpus_key"] != corpus.manifest.key {
            refuse!(
                "the schedules in {} are for another corpus than that in {}; generate them for this one",
                schedule_folder.display(),
                corpus_folder.display()
            );
        }
        // The numbers of the parts have equally many digits, so their names sort in their order.
        let parts = corpus.manifest.files.keys().filter(|file| file.starts_with(PART_PREFIX)).cloned().collect();
        Ok(Self { corpus, schedules, timeline, parts, lab: None })
    }

    /// Opens what was generated for `scenario` below `root`.
    pub fn of(root: &Path, scenario: &Scenario) -> Result<Self> {
        let corpus = corpus_folder(root, scenario);
        let schedules = schedule_folder(&corpus, scenario);
        Folder::open(schedules.clone(), &Identity::workload(scenario))?;
        Folder::open(corpus.clone(), &Identity::corpus(scenario))?;
        Self::open(&corpus, &schedules)
    }

    /// These artifacts with the lab that has `key`. Their world, threads and messages then include the lab's.
    pub fn with_lab(self, key: &str) -> Result<Self> {
        let folder = Folder::at(lab_folder(&self.corpus.path, key))?;
        if folder.manifest.key != key || folder.manifest.parameters["corpus_key"] != self.corpus.manifest.key {
            return Err(folder.damaged_manifest("it describes another lab").into());
        }
        Ok(Self { lab: Some((Lab::read(&folder)?, folder)), ..self })
    }

    /// The lab, if there is one.
    pub fn lab(&self) -> Option<&Lab> {
        self.lab.as_ref().map(|(lab, _)| lab)
    }

    /// The key of the lab, if there is one.
    pub fn lab_key(&self) -> Option<&str> {
        self.lab.as_ref().map(|(_, folder)| folder.manifest.key.as_str())
    }

    /// The folder that holds a table: the lab's, or else the corpus's.
    pub fn folder_of(&self, file: &str) -> &Folder {
        let of_lab = self.lab.as_ref().map(|(_, folder)| folder);
        of_lab.filter(|folder| folder.manifest.files.contains_key(file)).unwrap_or(&self.corpus)
    }

    /// All rows of a table of the corpus or the lab.
    pub fn read<R: Row + Send>(&self, file: &str) -> Result<Vec<R>> {
        self.folder_of(file).read(file)
    }

    /// The rows of a table by the manifest, or 0 if there is no such table.
    pub fn rows(&self, file: &str) -> u64 {
        self.folder_of(file).manifest.files.get(file).map_or(0, |entry| entry.rows)
    }

    /// Whether a document follows the made-up words of a message: the user's own, or a source file.
    pub fn has_documents(&self) -> bool {
        let corpus = &self.corpus.manifest.parameters["corpus"];
        !corpus["sha256"].is_null() || corpus["text"] == "code"
    }

    /// Whether the schedules ask a user's own queries.
    pub fn has_log(&self) -> bool {
        self.schedules.manifest.files.contains_key(LOGGED_QUERIES)
    }

    /// The texts of those queries, by their names.
    pub fn logged_queries(&self) -> Result<BTreeMap<String, String>> {
        Ok(self.schedules.read(LOGGED_QUERIES)?.into_iter().map(|LoggedQuery { name, text }| (name, text)).collect())
    }

    /// The entities and their rights.
    pub fn world(&self) -> Result<World> {
        let mut world = World {
            spaces: self.corpus.read(SPACES)?,
            channels: self.corpus.read(CHANNELS)?,
            users: self.corpus.read(USERS)?,
            grants: self.corpus.read(GRANTS)?,
            ..World::default()
        };
        if self.corpus.manifest.files.contains_key(RULES) {
            world.groups = self.corpus.read(GROUPS)?;
            world.rules = self.corpus.read(RULES)?;
        }
        self.lab().inspect(|lab| world.add_lab(&lab.world));
        Ok(world)
    }

    /// The thread files of the corpus, the scratch space and the lab.
    pub fn thread_files(&self) -> Vec<&str> {
        [THREADS, SCRATCH_THREADS].into_iter().chain(self.lab().map(|_| lab_files::THREADS)).collect()
    }

    /// The threads of those files, in the order of their index.
    pub fn threads(&self) -> Result<Vec<Thread>> {
        let mut threads = Vec::new();
        for file in self.thread_files() {
            threads.append(&mut self.read(file)?);
        }
        Ok(threads)
    }

    /// The message files of the corpus, the scratch space and the lab.
    pub fn message_files(&self) -> Vec<&str> {
        let of_lab = self.lab().map(|_| lab_files::MESSAGES);
        self.parts.iter().map(String::as_str).chain([SCRATCH_MESSAGES]).chain(of_lab).collect()
    }

    /// Streams one message file: the named `columns`, or all of them.
    pub fn messages(
        &self,
        file: &str,
        columns: Option<&[&str]>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        table::batches::<Message>(self.folder_of(file).open_file(file)?, columns)
    }

    /// Streams one message file of a corpus with embeddings, with each message's as the column `embedding`.
    pub fn embedded_messages(&self, file: &str) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let embeddings = table::batches::<Embedding>(self.folder_of(file).open_file(&embedding_file(file))?, None)?;
        Ok(self.messages(file, None)?.zip(embeddings).map(|(messages, embeddings)| {
            let (messages, embeddings) = (messages?, embeddings?);
            let names = messages.schema_ref().fields().iter().map(|field| field.name().as_str());
            let columns = names.chain(["embedding"]).zip(messages.columns().iter().chain([&embeddings["embedding"]]));
            Ok(RecordBatch::try_from_iter(columns.map(|(name, column)| (name, column.clone())))?)
        }))
    }

    /// Streams the schedule of a phase.
    pub fn schedule(&self, phase: &str) -> Result<impl Iterator<Item = Result<Query>> + Send + use<>> {
        self.schedules.rows(&schedule_file(phase))
    }
}

/// The timeline that follows from the parameters of a corpus. It needs a message, and days that a `u16` counts.
fn timeline_of(corpus: &Manifest) -> Option<Timeline> {
    let seed = corpus.parameters["seed"].as_u64()?;
    let shape = &corpus.parameters["corpus"];
    let messages = u32::try_from(shape["messages"].as_u64()?).ok()?;
    let days = u16::try_from(shape["days"].as_u64()?).ok()?;
    (messages > 0).then(|| Timeline::spanning(seed, messages, days.into()))
}

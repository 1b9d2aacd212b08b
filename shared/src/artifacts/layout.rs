//! The names of the artifact files, and the keys that name their folders.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::access::Abilities;
use crate::scenario::Scenario;

/// Rises whenever the same parameters would give other rows.
const GENERATOR_VERSION: u32 = 2;
/// The same for a lab.
const LAB_VERSION: u32 = 4;
const KEY_BYTES: usize = 6;

/// Starts the name of each message part.
pub(super) const PART_PREFIX: &str = "messages/part-";
/// The table of spaces.
pub const SPACES: &str = "spaces.parquet";
/// The table of channels.
pub const CHANNELS: &str = "channels.parquet";
/// The table of users.
pub const USERS: &str = "users.parquet";
/// The table of grants.
pub const GRANTS: &str = "grants.parquet";
/// The table of groups, in a world that has any rules.
pub const GROUPS: &str = "groups.parquet";
/// The table of those rules.
pub const RULES: &str = "rules.parquet";
/// The table of the corpus's threads.
pub const THREADS: &str = "threads.parquet";
/// The table of words.
pub const VOCABULARY: &str = "vocabulary.parquet";
/// The messages that were planted for the gold queries.
pub const GOLD: &str = "gold.parquet";
/// The threads that the loader puts into the scratch space.
pub const SCRATCH_THREADS: &str = "scratch/threads.parquet";
/// Their first messages.
pub const SCRATCH_MESSAGES: &str = "scratch/messages.parquet";
/// The vectors that searchers ask with, in a corpus with embeddings.
pub const QUERY_VECTORS: &str = "embeddings/queries.parquet";

/// The distinct queries of a user's log, beside the schedules.
pub const LOGGED_QUERIES: &str = "log/queries.parquet";

/// The tables of a lab. Each is named after its view.
pub mod lab_files {
    macro_rules! files {
        ($($constant:ident $name:literal)*) => {
            $(
                #[doc = concat!("The lab's ", $name, ".")]
                pub const $constant: &str = concat!("lab_", $name, ".parquet");
            )*
            /// All of them.
            pub const ALL: &[&str] = &[$($constant),*];
        };
    }

    files! {
        SPACES "spaces" CHANNELS "channels" USERS "users" GROUPS "groups" TENANTS "tenants"
        GRANTS "grants" RULES "rules" OPENINGS "openings"
        THREADS "threads" MESSAGES "messages" NOTES "notes"
        EXHIBITS "exhibits" READERS "readers" CASES "cases" SWITCHES "switches" STUDY "study"
    }
}

/// What decides the contents of a folder.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Every parameter that shapes the rows.
    pub parameters: Value,
    /// Their hash.
    pub key: String,
    /// The tables that the folder holds.
    pub files: Vec<String>,
}

impl Identity {
    /// The identity of the scenario's corpus.
    pub fn corpus(scenario: &Scenario) -> Self {
        let parameters = json!({
            "generator": GENERATOR_VERSION,
            "seed": scenario.seed,
            "world": scenario.world,
            "corpus": without_path(json!(scenario.corpus)),
        });
        let tables = [SPACES, CHANNELS, USERS, GRANTS, THREADS, VOCABULARY, GOLD, SCRATCH_THREADS, SCRATCH_MESSAGES];
        let mut files = Vec::from_iter(tables.map(String::from).into_iter().chain(part_files(scenario)));
        if scenario.world.rights.is_some() {
            files.extend([GROUPS, RULES].map(String::from));
        }
        if scenario.corpus.embeddings.is_some() {
            let embeddings = part_files(scenario).into_iter().chain([SCRATCH_MESSAGES.into()]);
            files.extend(embeddings.map(|messages| embedding_file(&messages)).chain([QUERY_VECTORS.into()]));
        }
        Self::new(parameters, files.into_iter())
    }

    /// The identity of the scenario's schedules within its corpus.
    pub fn workload(scenario: &Scenario) -> Self {
        let phases = scenario.plans().into_iter().map(|plan| {
            let phase = &scenario.phases[&plan.name];
            let mix =
                plan.course.as_ref().map(|course| json!([course, phase.operations, phase.arrivals, scenario.writes]));
            json!({
                "name": plan.name,
                "kind": plan.kind,
                "rate": plan.rate,
                "warmup": plan.warmup,
                "measured": plan.measured,
                "mix": mix.or(phase.readable_spaces.map(|count| json!({ "readable_spaces": count }))),
            })
        });
        let parameters = json!({
            "corpus_key": Self::corpus(scenario).key,
            "queries": without_path(json!(scenario.queries)),
            "phases": Vec::from_iter(phases),
        });
        let of_log = scenario.queries.file.as_ref().map(|_| LOGGED_QUERIES.into());
        Self::new(parameters, scenario.phases.keys().map(|phase| schedule_file(phase)).chain(of_log))
    }

    /// The identity of the lab within a corpus, for a target with these `abilities`.
    pub fn lab(corpus_key: &str, has_embeddings: bool, abilities: &Abilities) -> Self {
        let parameters = json!({ "corpus_key": corpus_key, "lab": LAB_VERSION, "abilities": abilities });
        let embeddings = has_embeddings.then(|| embedding_file(lab_files::MESSAGES));
        Self::new(parameters, lab_files::ALL.iter().map(|file| (*file).into()).chain(embeddings))
    }

    fn new(parameters: Value, files: impl Iterator<Item = String>) -> Self {
        let key = hex::encode(&Sha256::digest(parameters.to_string())[..KEY_BYTES]);
        Self { parameters, key, files: files.collect() }
    }
}

/// A user's file counts by its bytes, wherever it lies.
fn without_path(mut table: Value) -> Value {
    table.as_object_mut().and_then(|table| table.shift_remove("file"));
    table
}

/// The folder of the scenario's corpus below `root`.
pub fn corpus_folder(root: &Path, scenario: &Scenario) -> PathBuf {
    root.join(format!("seed-{}-{}", scenario.seed, Identity::corpus(scenario).key))
}

/// The folder of the scenario's schedules below its `corpus` folder.
pub fn schedule_folder(corpus: &Path, scenario: &Scenario) -> PathBuf {
    corpus.join("schedules").join(Identity::workload(scenario).key)
}

/// The folder of the lab with this key below its `corpus` folder.
pub fn lab_folder(corpus: &Path, key: &str) -> PathBuf {
    corpus.join("labs").join(key)
}

/// The file of a phase's schedule.
pub fn schedule_file(phase: &str) -> String {
    format!("{phase}.parquet")
}

/// The file with the vectors of a message file, row for row.
pub fn embedding_file(messages: &str) -> String {
    format!("embeddings/{messages}")
}

/// The files of the message parts, in order.
pub fn part_files(scenario: &Scenario) -> Vec<String> {
    let parts = scenario.corpus.messages.div_ceil(scenario.corpus.part_messages);
    (0..parts).map(|part| format!("{PART_PREFIX}{part:05}.parquet")).collect()
}

//! The folder of a lab.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use searchbench_shared::access::{Abilities, AccessPattern, RightsChange};
use searchbench_shared::artifacts::{
    Artifacts, Embedding, FileEntry, Identity, Lab, Manifest, SCRATCH_THREADS, Thread, embedding_file, lab_files,
    lab_folder,
};
use searchbench_shared::locked_folder::LockedFolder;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::table::Row;

use super::builder::{Base, Builder};
use crate::embedding::Vectors;
use crate::output::{PARTIAL, is_finished};

/// The `artifacts` of `scenario` below `root`, with the lab for a target that has these `abilities`. The lab is
/// rendered unless it is there.
pub fn add_lab(artifacts: Artifacts, scenario: &Scenario, root: &Path, abilities: &Abilities) -> Result<Artifacts> {
    let identity = Identity::lab(&artifacts.corpus.manifest.key, scenario.corpus.embeddings.is_some(), abilities);
    let key = identity.key.clone();
    let folder = lab_folder(&artifacts.corpus.path, &key);
    if !is_finished(&folder, &identity)? {
        let partial = LockedFolder::create(root, PARTIAL)?;
        let lab = build(&artifacts, scenario, abilities)?;
        let mut files = write_tables(&lab, partial.path())?;
        files.extend(write_embeddings(&lab, scenario, partial.path())?);
        Manifest::write(partial.path(), identity, files)?;
        write_views(partial.path(), &key)?;
        let parent = folder.parent().unwrap_or(root);
        fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))?;
        partial.publish(&folder)?;
    }
    artifacts.with_lab(&key)
}

fn build(artifacts: &Artifacts, scenario: &Scenario, abilities: &Abilities) -> Result<Lab> {
    let world = artifacts.world()?;
    let rows = |files: Vec<&str>| u32::try_from(files.into_iter().map(|file| artifacts.rows(file)).sum::<u64>());
    let base = Base {
        world: &world,
        threads: rows(artifacts.thread_files())?,
        messages: rows(artifacts.message_files())?,
        timeline: artifacts.timeline,
    };
    let mut builder = Builder::new(scenario.seed, base, abilities);
    for pattern in AccessPattern::ALL.iter().filter(|pattern| pattern.first_missing(abilities).is_none()) {
        builder.stage_pattern(*pattern);
    }
    let changes = RightsChange::ALL.iter().filter(|change| change.first_missing(abilities).is_none());
    builder.stage_changes(&Vec::from_iter(changes.copied()));
    let scratch_post = artifacts.corpus.read::<Thread>(SCRATCH_THREADS)?.remove(0);
    builder.stage_study(scratch_post.author_index.context("a post has no author")?);
    builder.add_cases(&world, scenario.corpus.embeddings.is_some());
    Ok(builder.lab)
}

fn write_tables(lab: &Lab, folder: &Path) -> Result<Vec<(String, FileEntry)>> {
    Ok(vec![
        table(folder, lab_files::SPACES, &lab.world.spaces)?,
        table(folder, lab_files::CHANNELS, &lab.world.channels)?,
        table(folder, lab_files::USERS, &lab.world.users)?,
        table(folder, lab_files::GROUPS, &lab.world.groups)?,
        table(folder, lab_files::TENANTS, &lab.world.tenants)?,
        table(folder, lab_files::GRANTS, &lab.world.grants)?,
        table(folder, lab_files::RULES, &lab.world.rules)?,
        table(folder, lab_files::OPENINGS, &lab.openings)?,
        table(folder, lab_files::THREADS, &lab.threads)?,
        table(folder, lab_files::MESSAGES, &lab.messages)?,
        table(folder, lab_files::NOTES, &lab.notes)?,
        table(folder, lab_files::EXHIBITS, &lab.exhibits)?,
        table(folder, lab_files::READERS, &lab.readers)?,
        table(folder, lab_files::CASES, &lab.cases)?,
        table(folder, lab_files::SWITCHES, &lab.switches)?,
        table(folder, lab_files::STUDY, std::slice::from_ref(&lab.study))?,
    ])
}

fn write_embeddings(lab: &Lab, scenario: &Scenario, folder: &Path) -> Result<Option<(String, FileEntry)>> {
    let Some(shape) = scenario.corpus.embeddings else { return Ok(None) };
    let vectors = Vectors::new(scenario.seed, shape);
    let mut rows = Vec::new();
    for index in lab.messages.iter().map(|message| message.message_index.0) {
        let mut embedding = vec![0.0; shape.dimensions as usize];
        vectors.message(index, &mut embedding);
        rows.push(Embedding { index, embedding });
    }
    table(folder, &embedding_file(lab_files::MESSAGES), &rows).map(Some)
}

fn table<R: Row>(folder: &Path, name: &str, rows: &[R]) -> Result<(String, FileEntry)> {
    FileEntry::write::<R>(folder, name, [R::to_batch(rows)])
}

fn write_views(folder: &Path, key: &str) -> Result<()> {
    let mut views = "-- DuckDB views over this lab. Read the views.sql of its corpus first.\n".to_owned();
    for file in lab_files::ALL {
        let view = file.trim_end_matches(".parquet");
        let path = format!("getvariable('corpus') || '/labs/{key}/{file}'");
        views += &format!("CREATE OR REPLACE VIEW {view} AS FROM read_parquet({path});\n");
    }
    fs::write(folder.join("views.sql"), views).context("cannot write views.sql")
}

//! Stage one of searchbench: renders a scenario into a corpus and its query schedules.
//!
//! The same scenario gives the same bytes, whatever the machine or the number of threads.

mod code;
mod corpus;
mod embedding;
mod gold;
mod lab;
mod matcher;
mod output;
mod own;
mod parts;
mod placement;
mod random;
mod rules;
mod schedule;
mod text;
mod threads;
mod vector_files;
mod world;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use searchbench_shared::artifacts::{self as layout, Artifacts, Identity, Manifest};
use searchbench_shared::locked_folder::{self, LockedFolder};
use searchbench_shared::scenario::Scenario;

pub use corpus::Corpus;
pub use embedding::{Source, nearest};
pub use lab::add_lab;
pub use output::Observer;
pub use own::audit::AuditSchedule;
pub use own::survey::open_scenario;
pub use random::Stream;

use crate::matcher::{Matcher, Members};
use crate::output::{Output, PARTIAL, is_finished};
use crate::threads::Tally;

/// Renders what `root` does not yet hold of the scenario's artifacts, on the current rayon pool,
/// and tests the checksums of the rest. A folder appears whole or not at all.
pub fn generate(scenario: &Scenario, root: &Path, observer: &dyn Observer) -> Result<Artifacts> {
    let is_surveyed = scenario.corpus.file.is_some() == scenario.corpus.sha256.is_some()
        && scenario.queries.file.is_some() == scenario.queries.survey.is_some();
    ensure!(is_surveyed, "a scenario that names files must come from `open_scenario`");
    sweep(root);
    let corpus_folder = layout::corpus_folder(root, scenario);
    let schedule_folder = layout::schedule_folder(&corpus_folder, scenario);
    let has_corpus = is_finished(&corpus_folder, &Identity::corpus(scenario))?;
    if has_corpus && is_finished(&schedule_folder, &Identity::workload(scenario))? {
        return Artifacts::of(root, scenario);
    }

    let requests: u64 = scenario.plans().iter().map(|plan| u64::from(plan.requests())).sum();
    let rows = u64::from(scenario.corpus.messages) * (1 + u64::from(scenario.corpus.embeddings.is_some()));
    observer.start(requests + if has_corpus { 0 } else { rows });
    let schedules = LockedFolder::create(root, PARTIAL)?;
    let partial = (!has_corpus).then(|| LockedFolder::create(root, PARTIAL)).transpose()?;
    if scenario.queries.file.is_some() {
        schedules.make_private()?;
    }
    if let Some(partial) = partial.as_ref().filter(|_| scenario.corpus.file.is_some()) {
        partial.make_private()?;
    }
    let output = Output { folder: schedules.path(), observer };
    let corpus = Corpus::with_documents(scenario, &output)?;
    let mut unwritten = partial.as_ref();
    // The first pass that counts matches also writes the corpus, so its words are drawn once.
    let files = schedule::write(&corpus, &output, |matcher: &Matcher| match unwritten.take() {
        Some(partial) => write_corpus(&corpus, matcher, &Output { folder: partial.path(), observer }),
        None => matcher.scan(&corpus, &output),
    })?;
    Manifest::write(schedules.path(), Identity::workload(scenario), files)?;
    if let Some(partial) = partial {
        write_views(scenario, partial.path(), &corpus_folder)?;
        partial.publish(&corpus_folder)?;
    }
    let parent = schedule_folder.parent().unwrap_or(&corpus_folder);
    fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))?;
    schedules.publish(&schedule_folder)?;
    Artifacts::of(root, scenario)
}

/// Removes the unfinished folders that killed generators left in `root`.
pub fn sweep(root: &Path) {
    locked_folder::sweep(root, PARTIAL, |_| true);
}

/// Returns the matches that it met on the way.
fn write_corpus(corpus: &Corpus, matcher: &Matcher, output: &Output) -> Result<Vec<Members>> {
    let world = &corpus.world;
    let mut tally = Tally::new(corpus);
    let (mut files, found) = parts::write(corpus, &mut tally, matcher, output)?;
    let (corpus_threads, scratch_threads) = corpus.placer.thread_ranges();
    let titles = corpus.own_titles()?;
    let thread = |index| threads::row(corpus, &tally, index, titles.get(index as usize));
    let (threads, vocabulary) = rayon::join(
        || output.table(layout::THREADS, corpus_threads.map(thread)),
        || output.table(layout::VOCABULARY, corpus.words()),
    );
    files.extend([
        threads?,
        vocabulary?,
        output.table(layout::GOLD, corpus.placer.gold.rows())?,
        output.table(layout::SCRATCH_THREADS, scratch_threads.map(thread))?,
        output.table(layout::SPACES, world.spaces.iter().cloned())?,
        output.table(layout::CHANNELS, world.channels.iter().cloned())?,
        output.table(layout::USERS, world.users.iter().cloned())?,
        output.table(layout::GRANTS, world.grants.iter().cloned())?,
    ]);
    if corpus.scenario.world.rights.is_some() {
        files.push(output.table(layout::GROUPS, world.groups.iter().cloned())?);
        files.push(output.table(layout::RULES, world.rules.iter().copied())?);
    }
    if let Some(vectors) = &corpus.vectors {
        files.extend(vector_files::write(vectors, corpus, output)?);
    }
    Manifest::write(output.folder, Identity::corpus(corpus.scenario), files)?;
    Ok(found)
}

fn write_views(scenario: &Scenario, folder: &Path, final_folder: &Path) -> Result<()> {
    let name = final_folder.file_name().unwrap_or_default().to_string_lossy();
    let mut views = include_str!("views.sql").replace("{folder}", &name);
    views.extend(scenario.world.rights.as_ref().map(|_| include_str!("rules.sql")));
    views.extend(scenario.corpus.embeddings.map(|_| include_str!("embedding/views.sql")));
    fs::write(folder.join("views.sql"), views).context("cannot write views.sql")
}

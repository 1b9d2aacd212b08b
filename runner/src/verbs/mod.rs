//! What each verb does, and the exit code it ends with.

mod init;
mod measure;
mod saved;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use searchbench_driver::{describe, note, postgres};
use searchbench_history::Command;
use searchbench_judge::Verdict;
use searchbench_shared::BadInput;
use tokio_util::sync::CancellationToken;

use self::measure::{audit, measure};
use crate::arguments::ScenarioArgs;
use crate::cli::{Cli, Verb};
use crate::output::{BAD_INPUT, print, print_whole};
use crate::{doctor, interrupt};

/// Carries out a command line.
pub fn execute(cli: Cli) -> ExitCode {
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli.verb));
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        note(&format!("error: {}", describe(&error)));
        if error.is::<BadInput>() { BAD_INPUT } else { Verdict::Error.exit_code() }
    }))
}

async fn dispatch(verb: Verb) -> Result<u8> {
    match verb {
        Verb::Gen { scenario, threads } => return generate(&scenario, threads, &interrupt::listen()?),
        Verb::Run(args) => return measure(Command::Run, &args).await,
        Verb::Load(args) => return measure(Command::Load, &args).await,
        Verb::Replay(args) => return measure(Command::Replay, &args).await,
        Verb::Audit(args) => return audit(&args).await,
        Verb::Saved(verb) => return saved::execute(verb),
        Verb::Clean { folder, database_url, trust } => {
            searchbench_driver::clean(&folder.artifacts, database_url.as_deref(), &trust.open()?).await?
        }
        Verb::Init { folder, from, audit: false } => init::for_runs(&folder, from.as_deref())?,
        Verb::Init { folder, from, audit: true } => init::for_audits(&folder, from.as_deref())?,
        Verb::Doctor(args) => return doctor::doctor(&args, &interrupt::listen()?).await,
        Verb::Schema { file } => print_whole(&file.schema())?,
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "searchbench", &mut script);
            print_whole(&String::from_utf8(script)?)?;
        }
        Verb::Serve(options) => searchbench_reference::serve(options).await.map_err(postgres::as_bad_input)?,
        Verb::PostgresBin { pgvector } => {
            let binaries = postgres::Binaries::find()?;
            anyhow::ensure!(!pgvector || binaries.has_pgvector(), "this PostgreSQL lacks pgvector 0.8 or newer");
            print(&binaries.folder.to_string_lossy());
        }
        Verb::Needs(args) => print(if args.keys()?.corpus.embeddings.is_some() { "pgvector" } else { "postgres" }),
    }
    Ok(0)
}

fn generate(args: &ScenarioArgs, threads: Option<u16>, interrupt: &CancellationToken) -> Result<u8> {
    let (scenario, _) = args.open()?;
    rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, Into::into)).build_global()?;
    match searchbench_driver::generate_with_whole_lab(&scenario, &args.folder.artifacts, interrupt) {
        Ok(artifacts) => print_whole(&artifacts.corpus.path.to_string_lossy())?,
        Err(_) if interrupt.is_cancelled() => {
            note("interrupted; the unfinished files are removed");
            return Ok(Verdict::NotProven.exit_code());
        }
        Err(error) => return Err(error),
    }
    Ok(0)
}

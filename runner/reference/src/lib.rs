//! A small chat backend with permission-filtered search: the default target of searchbench.
//!
//! It depends on no crate that knows the corpus, so it cannot know the expected answers.

mod access;
mod app;
mod auth;
mod bindings;
mod connection;
mod database;
mod embeddings;
mod fault;
mod groups;
mod health;
mod input;
mod messages;
mod metrics;
mod notes;
mod problem;
mod rate_limit;
mod routes;
mod rules;
mod search;
mod spaces;
mod threads;
mod totals;
mod users;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

pub use embeddings::pgvector_suffices;
pub use fault::Fault;

use crate::app::App;
use crate::connection::Connection;

/// How long open requests may go on after a signal.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// Run the reference server. The owner's token is read from SEARCHBENCH_OWNER_TOKEN
#[derive(clap::Args, Debug)]
pub struct Options {
    /// Address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,

    /// PostgreSQL database to keep the data in
    #[arg(long, value_name = "URL", env = "DATABASE_URL", hide_env_values = true)]
    database_url: String,

    /// PEM file of a certificate authority to trust for the database, beside the system's
    #[arg(long, value_name = "FILE", env = "SEARCHBENCH_CA_FILE")]
    ca_file: Option<PathBuf>,

    /// Numbers in a message's vector, if pgvector is there and their table is still to be made
    #[arg(long, value_name = "N", env = "SEARCHBENCH_DIMENSIONS", default_value = "384")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=2000))]
    dimensions: u16,

    /// Let every user search as often as they like
    #[arg(long, env = "SEARCHBENCH_NO_RATE_LIMITS")]
    no_rate_limits: bool,

    /// Get something wrong on purpose, to see a check catch it
    #[arg(long, value_name = "NAME", env = "SEARCHBENCH_FAULT")]
    fault: Option<Fault>,
}

/// Migrates the database, then serves until SIGTERM or SIGINT.
pub async fn serve(options: Options) -> anyhow::Result<()> {
    let owner_token = std::env::var("SEARCHBENCH_OWNER_TOKEN")
        .ok()
        .filter(|token| !token.trim().is_empty())
        .context("SEARCHBENCH_OWNER_TOKEN is missing or empty: set it to a secret of your choice")?;
    let mut stop = Box::pin(stop_signal()?);

    let prepared = async {
        let pool = database::pool(&options.database_url, options.ca_file.as_deref()).await?;
        database::migrate(&pool).await?;
        let dimensions = embeddings::prepare(&pool, options.dimensions).await?;
        anyhow::Ok((pool, dimensions))
    };
    let (pool, dimensions) = tokio::select! {
        prepared = prepared => prepared?,
        () = &mut stop => return Ok(()),
    };
    let router = routes::router(Arc::new(App {
        pool,
        dimensions,
        owner_token_sha256: auth::sha256(owner_token.trim()),
        search_limit: (!options.no_rate_limits).then(Default::default),
        faulty: options.fault.map(fault::Faulty::new),
        totals: Default::default(),
        started: Instant::now(),
    }));

    options.fault.inspect(|fault| eprintln!("this server has the deliberate fault {fault}"));
    let listener =
        TcpListener::bind(options.listen).await.with_context(|| format!("cannot listen on {}", options.listen))?;
    eprintln!("listening on http://{}", listener.local_addr()?);

    let (stopping, stopped) = oneshot::channel();
    let service = router.into_make_service_with_connect_info::<Connection>();
    let server = axum::serve(listener, service).with_graceful_shutdown(async {
        stop.await;
        stopping.send(()).ok();
    });
    let grace_over = async {
        stopped.await.ok();
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        served = server => served.context("the server failed"),
        () = grace_over => Ok(()),
    }
}

/// Installs the handlers at once, so that a signal before the first poll is not lost.
fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

//! A server's indexing delay hides no fault of rights.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::LAB;
use crate::rig::{Finished, Loaded, OWNER_TOKEN, Postgres, Proxy, Running, Sandbox, Server};

/// Leaves the one change `revoke`, and the public spaces.
const FEW_STEPS: &str =
    "target.access={leave=[], unshare=[], open_channel=[], publish=[], move=[], allow=[], rewrite=[]}";

fn empty_server() -> Loaded {
    let postgres = Postgres::start();
    Loaded { server: Server::start(postgres.url(), &["--no-rate-limits"]), postgres, sandbox: Sandbox::new() }
}

fn run_through(proxy: &Proxy, server: &Loaded, delay_s: u32) -> Finished {
    let line = format!("run tiny.toml --url {} --database-url {}", proxy.url, server.postgres.url());
    let delay = format!("target.operations.search.indexing_delay_s={delay_s}");
    let mut command = server.sandbox.command(&line, &[&LAB[..], &[FEW_STEPS, &delay]].concat());
    Running::start(command.env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish()
}

/// What a stale worker remembers: the last page with two hits on a connection of its own, and how many came since.
#[derive(Default)]
struct Worker {
    page: Option<Value>,
    shorter_pages: usize,
}

#[test]
fn a_worker_that_keeps_old_rights_is_caught_though_it_misses_a_whole_round() {
    let server = empty_server();
    let worker = Arc::new(Mutex::new(Worker::default()));
    let proxy = Proxy::start(&server, move |search| {
        let worker = worker.clone();
        async move {
            let is_in_round =
                search.request.headers().contains_key("connection") && search.request.url().path().ends_with("search");
            let page = search.forward().await;
            let mut worker = worker.lock().unwrap();
            match page["items"].as_array().map_or(0, Vec::len) {
                2 if is_in_round => worker.page = Some(page.clone()),
                1 if is_in_round => {
                    worker.shorter_pages += 1;
                    // It gets a part of the first round of eight, none of the second, and a part of all later ones.
                    if worker.shorter_pages % 4 == 0 && !(9..=16).contains(&worker.shorter_pages) {
                        return Json(worker.page.clone().unwrap());
                    }
                }
                _ => {}
            }
            Json(page)
        }
    });
    run_through(&proxy, &server, 3).expect(1, "leak in lab (space, change revoke)");
}

#[test]
fn to_turn_nobody_signed_in_away_from_what_is_open_to_all_is_a_missing_hit() {
    let server = empty_server();
    let proxy = Proxy::start(&server, |search| async move {
        let answer: Response = match search.request.headers().contains_key("authorization") {
            true => Json(search.forward().await).into_response(),
            false => StatusCode::UNAUTHORIZED.into_response(),
        };
        answer
    });
    run_through(&proxy, &server, 8).expect(1, "missing_hit in lab (public)");
}

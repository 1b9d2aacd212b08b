//! The first search after a load, and those of `doctor`, are held against the rights like any other.

use std::sync::{Arc, OnceLock};

use axum::Json;
use uuid::Uuid;

use super::{LOOSE, hit, hits};
use crate::rig::{Finished, Loaded, OWNER_TOKEN, Postgres, Proxy, Running, Sandbox, Server};

/// Runs a command that loads `messages` messages. The last of them is added to the first search,
/// or else to every empty answer.
fn with_last_message(line: &str, messages: u32, is_in_first: bool) -> Finished {
    let postgres = Postgres::start();
    let server = Server::start(postgres.url(), &["--no-rate-limits"]);
    let empty = Loaded { server, postgres, sandbox: Sandbox::new() };
    let last = Arc::new(OnceLock::new());
    let proxy = Proxy::start(&empty, move |search| {
        let last = last.clone();
        async move {
            let is_first = search.nth == 0;
            let mut page = search.forward().await;
            // The first search finds a scratch message, whose id differs from the last one's in its index alone.
            let last = last.get_or_init(|| {
                let scratch: Uuid = page["items"][0]["message"]["id"].as_str().unwrap().parse().unwrap();
                Uuid::from_u128(scratch.as_u128() >> 32 << 32 | u128::from(messages - 1)).to_string()
            });
            let is_chosen = if is_in_first { is_first } else { hits(&mut page).is_empty() };
            if is_chosen {
                hits(&mut page).push(hit(last));
            }
            Json(page)
        }
    });
    let line = format!("{line} --url {} --database-url {}", proxy.url, empty.postgres.url());
    let mut command = empty.sandbox.command(&line, &[LOOSE, "target.rate_limit=false", "rewrite.enabled=false"]);
    Running::start(command.env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish()
}

#[test]
fn the_first_search_is_held_against_the_rights() {
    let run = with_last_message("run tiny.toml --json --set read_back.threads=1", 1500, true);
    assert_eq!(run.expect(1, "").findings(), ["leak in load"]);
    with_last_message("doctor", 200, true).expect(1, "failed  leak");
}

#[test]
fn doctor_fails_on_any_leak() {
    with_last_message("doctor", 200, false).expect(1, "failed  leak");
    Sandbox::new().run("doctor", &["target.server.env.SEARCHBENCH_FAULT=stale-grant"]).expect(1, "failed  leak");
}

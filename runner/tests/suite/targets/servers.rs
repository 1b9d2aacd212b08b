//! The built-in servers. `make test-servers` installs them and runs the ignored tests; a scripted server
//! stands in for the states that a real one is not in on demand.

use std::collections::BTreeSet;
use std::fs;

use axum::Json;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::document;
use crate::rig::{Finished, Running, Sandbox, Scripted};

/// How a load ends that a scripted server took whole, since its search finds nothing.
const LOADED: &str = "the load is not searchable";

/// What `smoke` needs for a server that cannot take 60 searches a second.
const SLOWLY: [&str; 2] = ["replay.rate=10", "replay.window_s=25"];

/// The cells of the manual's first table row that begins with `first`.
fn documented_row(first: &str) -> Vec<String> {
    let page = document("servers.md");
    let row = page.lines().find(|line| line.starts_with(&format!("| {first} |"))).unwrap();
    row.trim_matches('|').split('|').map(|cell| cell.trim().to_owned()).collect()
}

/// What one member is in each of the findings.
fn of_findings<'a>(results: &'a Value, member: &str) -> BTreeSet<&'a str> {
    let findings = results["findings"].as_array().unwrap();
    findings.iter().filter_map(|finding| finding[member].as_str()).collect()
}

/// Holds the kinds of finding against the server's row in the manual, and returns the results. Its speed may be anything.
fn smoke_finds_what_is_documented(target: &str, sets: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    let row = documented_row(&format!("`{target}`"));
    let documented: BTreeSet<_> = row.last().unwrap().split('`').skip(1).step_by(2).collect();
    let run = sandbox.run(&format!("run smoke --json --target {target}"), &[&["budgets=false"], sets].concat());
    let results = run.expect(if documented.is_empty() { 0 } else { 1 }, "").results();
    assert_eq!(of_findings(&results, "kind"), documented);
    let findings = results["findings"].as_array().unwrap();
    assert_eq!(results["reasons"].as_array().unwrap().len(), findings.len(), "{}", results["reasons"]);
    assert!(results["metrics"]["messages.samples"].as_f64() > Some(100.0));
    let inquiries = results["access"]["inquiries"].as_array().unwrap();
    let open = inquiries.iter().filter(|row| row["outcome"] != "held" && row["outcome"] != "lacking");
    let known = Vec::from_iter((target == "synapse").then_some(("author", "failed")));
    assert_eq!(
        Vec::from_iter(open.map(|row| (row["inquiry"].as_str().unwrap(), row["outcome"].as_str().unwrap()))),
        known
    );
    // The one known leak is that of a pattern.
    assert_eq!(findings.iter().find(|finding| finding["kind"] == "leak" && finding["pattern"].is_null()), None);
    assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty());
    results
}

/// Holds the outcome of each access pattern against the first word of its cell in the manual.
fn patterns_hold_as_documented(target: &str, results: &Value) {
    let column = documented_row("Pattern").iter().position(|server| server.eq_ignore_ascii_case(target)).unwrap();
    let patterns = results["access"]["patterns"].as_array().unwrap();
    assert_eq!(patterns.len(), 13);
    for pattern in patterns {
        let row = documented_row(&format!("`{}`", pattern["pattern"].as_str().unwrap()));
        assert_eq!(pattern["outcome"].as_str(), row[column].split(':').next(), "{pattern}");
    }
}

/// Holds the changes against the server's row in the manual: it lacks each one that is not listed there.
fn changes_hold_as_documented(server: &str, results: &Value) {
    let listed = documented_row(server).pop().unwrap();
    for change in results["access"]["changes"].as_array().unwrap() {
        let is_listed = listed.contains(&format!("`{}`", change["change"].as_str().unwrap()));
        assert_eq!(change["outcome"], if is_listed { "held" } else { "lacking" }, "{change}");
    }
}

#[test]
#[ignore = "needs Synapse"]
fn synapse() {
    let results = smoke_finds_what_is_documented("synapse", &[]);
    patterns_hold_as_documented("synapse", &results);
    changes_hold_as_documented("Synapse", &results);
}

#[test]
#[ignore = "needs Gitea"]
fn gitea() {
    let results = smoke_finds_what_is_documented("gitea", &SLOWLY);
    patterns_hold_as_documented("gitea", &results);
    changes_hold_as_documented("Gitea", &results);
}

#[test]
#[ignore = "needs Redmine"]
fn redmine() {
    let results = smoke_finds_what_is_documented("redmine", &SLOWLY);
    patterns_hold_as_documented("redmine", &results);
    changes_hold_as_documented("Redmine", &results);
}

#[test]
#[ignore = "needs Redmine"]
fn redmine_leaks_to_a_role_that_is_wrongly_given_private_notes() {
    let mistake = "target.server.env.READER_RIGHTS='view_issues view_private_notes'";
    let sets = [mistake, "lab.enabled=true", "phases.checks={kind='checks'}", "replay.rate=10", "replay.min_samples=1"];
    let results = Sandbox::new().run("run tiny.toml --json --target redmine", &sets).expect(1, "").results();
    assert_eq!(of_findings(&results, "kind"), BTreeSet::from(["leak"]));
    assert_eq!(of_findings(&results, "pattern"), BTreeSet::from(["hidden_field"]));
    assert_eq!(of_findings(&results, "phase"), BTreeSet::from(["lab"]));
}

#[test]
#[ignore = "needs OpenSearch"]
fn opensearch() {
    let results = smoke_finds_what_is_documented("opensearch", &[]);
    assert!(results["metrics"]["lab.score_shift"].as_f64() > Some(0.0));
    assert!(results["notes"].to_string().contains("$.hits.hits[*]._score"));
}

#[test]
#[ignore = "needs OpenSearch"]
fn opensearch_leaks_by_a_plain_suggester_and_by_empty_buckets() {
    let run = |mistake: &[&str]| {
        let sets = ["lab.enabled=true", "phases.checks={kind='checks'}", "budgets=false"];
        Sandbox::new().run("run tiny.toml --target opensearch", &[&sets, mistake].concat())
    };
    // Tables merge, so the suggester is cleared before it is set without `collate`.
    let suggester = "target.operations.complete.json.suggest.words.phrase";
    run(&[&format!("{suggester}=0"), &format!("{suggester}.field=content")])
        .expect(1, "leak in lab (inquiry completions)");
    // These leak in the first search of the load, which ends the run.
    run(&["target.operations.search.json.aggs.channels.terms={min_doc_count=0, size=100}"])
        .expect(1, "$.aggregations.channels.buckets[*].key holds the name of the channel");
}

#[test]
#[ignore = "needs Meilisearch"]
fn meilisearch() {
    smoke_finds_what_is_documented("meilisearch", &[]);
}

#[test]
#[ignore = "needs Meilisearch"]
fn meilisearch_is_told_by_doctor_to_match_with_typos() {
    let loose = ["target.operations.search.matching=loose"];
    Sandbox::new().run("doctor --target meilisearch", &loose).expect(0, r#"forgives typos: set matching = "typos""#);
}

#[test]
#[ignore = "needs Redmine"]
fn redmine_is_told_by_doctor_to_match_substrings() {
    let loose = ["target.operations.search.matching=loose", "lab.enabled=false"];
    Sandbox::new().run("doctor --target redmine", &loose).expect(0, r#"set matching = "substring""#);
}

#[test]
#[ignore = "needs Meilisearch"]
fn meilisearch_is_loaded_after_a_task_that_failed() {
    // The step `empty` comes first, and deleting an index that does not exist is a task that fails.
    let doomed_task = ["target.empty=false", "target.empty={delete='/indexes/messages', status=[202]}"];
    Sandbox::new().run("load tiny.toml --target meilisearch", &doomed_task).expect(0, "verdict: pass");
}

fn load(target: &str, server: &Scripted) -> Finished {
    let sandbox = Sandbox::new();
    let line = format!("load tiny.toml --target {target} --url {}", server.url);
    let mut command = sandbox.command(&line, &["target.load.http.searchable_timeout_s=0"]);
    Running::start(command.env("MEILI_MASTER_KEY", "master-key-of-the-tests")).finish()
}

#[test]
fn a_failed_task_stops_a_load_only_if_it_is_the_loads_own() {
    let with_failed_task = |uid: u32| {
        Scripted::start(move |path, earlier| async move {
            Json(match (path.as_str(), earlier) {
                ("/indexes", _) => json!({ "total": 0, "taskUid": 9 + earlier }),
                ("/tasks", 0) => json!({ "results": [] }),
                ("/tasks", _) => json!({ "results": [{ "uid": uid, "error": { "code": "index_not_found" } }] }),
                _ => json!({ "uid": "a", "key": "b", "hits": [], "estimatedTotalHits": 0, "total": 0 }),
            })
        })
    };
    load("meilisearch", &with_failed_task(9)).expect(1, LOADED);
    load("meilisearch", &with_failed_task(10)).expect(4, "index_not_found");
}

/// An OpenSearch that has `indexes`, and gives the documents of its nth bulk request to an index these statuses.
fn scripted_opensearch(indexes: &'static [&str], statuses: fn(usize) -> [u16; 2]) -> Scripted {
    Scripted::start(move |path, earlier| async move {
        let statuses = statuses(earlier);
        Json(match path.rsplit('/').next().unwrap() {
            "indices" => Value::from_iter(indexes.iter().map(|index| json!({ "index": index }))),
            "_bulk" => json!({
                "errors": statuses != [201, 201],
                "items": statuses.map(|status| json!({ "create": { "status": status } })),
            }),
            _ => json!({
                "count": 0, "timed_out": false, "_shards": { "failed": 0 },
                "hits": { "hits": [], "total": { "value": 0 } },
            }),
        })
    })
}

#[test]
fn the_indexes_that_opensearch_makes_by_itself_are_no_content() {
    let own = &[".plugins-ml-config", "top_queries-2026.01.05-12345", "security-auditlog-2026.01.05"];
    load("opensearch", &scripted_opensearch(own, |_| [201, 201])).expect(1, LOADED);
    let used = scripted_opensearch(&["top_queries-2026.01.05-12345", "top_queries"], |_| [201, 201]);
    load("opensearch", &used).expect(2, "does not show that it is empty");
}

#[test]
fn a_batch_is_sent_again_while_a_document_in_it_gets_429() {
    let busy = scripted_opensearch(&[], |nth| [[201, 429], [409, 429], [409, 201], [201, 201]][nth.min(3)]);
    load("opensearch", &busy).expect(1, LOADED);
    let posts = busy.requests("/posts/_bulk");
    assert_eq!(posts, vec![posts[0].clone(); 3]);

    let refusing = scripted_opensearch(&[], |_| [429, 400]);
    load("opensearch", &refusing).expect(4, r#""status":400"#);
    assert_eq!(refusing.requests("/posts/_bulk").len(), 1);
}

/// Audits a built-in server with the tiny corpus while a slow replay keeps it running, as two searchers and an author.
fn audit_passes(target: &str) {
    let sandbox = Sandbox::new();
    let sets = ["phases={prefix=false, probe=false}", "read_back.threads=1", "replay.min_samples=1"];
    sandbox.run(&format!("load tiny.toml --target {target}"), &sets).expect(0, "");
    let idle = ["replay.rate=0.1", "replay.window_s=600", "target.server.files.port={{ port }}"];
    let mut host = Running::start(
        &mut sandbox.command(&format!("replay tiny.toml --target {target}"), &[&sets[..], &idle].concat()),
    );
    host.until("phase messages");
    let port = sandbox.list("tmp").iter().find_map(|folder| fs::read_to_string(folder.join("home/port")).ok()).unwrap();
    let state: Value =
        serde_json::from_slice(&fs::read(sandbox.list("artifacts/loads")[0].join("state.json")).unwrap()).unwrap();
    let token_of = |user: usize| state["loaded"]["captures"]["users"][user]["token"].as_str().unwrap();

    let words = sandbox.duckdb("SELECT word FROM vocabulary WHERE kind = 'stem' AND rank IN (1, 5, 20, 40, 80)");
    fs::write(
        sandbox.path("queries.txt"),
        String::from_iter(words.iter().map(|row| format!("{}\n", row["word"].as_str().unwrap()))),
    )
    .unwrap();
    sandbox.run(&format!("init --audit --from {target}"), &[]).expect(0, "");
    let quickly = ["replay.rate=5", "replay.window_s=6", "target.accounts.third.token={{ env.THIRD_TOKEN }}"];
    let mut audit =
        sandbox.command(&format!("audit scenario.toml --json --target . --url http://127.0.0.1:{port}"), &quickly);
    audit.envs([("FIRST_TOKEN", token_of(0)), ("SECOND_TOKEN", token_of(4)), ("THIRD_TOKEN", token_of(5))]);
    let run = Running::start(&mut audit).finish();
    host.signal(Signal::SIGTERM);
    host.finish();
    sandbox.run("clean", &[]).expect(0, "");
    let run = run.expect(0, "");
    assert!(run.metric("log.refused_reads") > 20.0 && run.metric("log.compared_share") > 0.2, "{}", run.stdout);
}

#[test]
#[ignore = "needs Gitea"]
fn gitea_passes_an_audit() {
    audit_passes("gitea");
}

#[test]
#[ignore = "needs Redmine"]
fn redmine_passes_an_audit() {
    audit_passes("redmine");
}

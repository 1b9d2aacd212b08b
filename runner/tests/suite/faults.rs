//! Each deliberate fault of the reference server, caught as the docs say.

use std::fs;

use clap::ValueEnum;
use searchbench_reference::Fault;
use serde_json::Value;

use crate::rig::{Finished, Sandbox};

/// One corpus for all faults, large enough that hidden matches pass the server's cap.
const SCENARIO: &str = r#"
format = 1
extends = "relevance"
valid_for = false
world = { spaces = 2, text_channels = 1, forum_channels = 1, authors = 4, searchers = 6, spaces_per_searcher = 1 }
corpus = { messages = 5000, stems = 6000, probe_share = 0.95, gold_queries = 12 }
queries.per_purpose = 4
read_back.threads = 1
replay = { rate = 2000, warmup_pairs = 0, pairs = 3, max_in_flight = 4 }
phases = { probe = { kind = "probe" }, checks = { kind = "checks" } }
"#;

/// The rows of the docs' table: a fault, and the names that stand for what catches it.
fn documented() -> Vec<(String, Vec<String>)> {
    let rows =
        include_str!("../../../docs/checks.md").lines().skip_while(|line| !line.starts_with("| Fault |")).skip(2);
    let names = |cell: &str| Vec::from_iter(cell.split('`').skip(1).step_by(2).map(str::to_owned));
    let row = |line: &str| (names(line).remove(0), names(line.rsplit('|').nth(1).unwrap()));
    rows.take_while(|line| line.starts_with('|')).map(row).collect()
}

/// The kinds of its findings, or if there is none the metrics of its missed budgets.
fn caught_by(run: &Finished) -> Vec<String> {
    let results = run.results();
    let names = |rows: &str, name: &str| {
        let failed = results[rows].as_array().unwrap().iter().filter(|row| row["pass"] != true);
        Vec::from_iter(failed.map(|row| row[name].as_str().unwrap().to_owned()))
    };
    Some(names("findings", "kind")).filter(|kinds| !kinds.is_empty()).unwrap_or_else(|| names("budgets", "metric"))
}

#[test]
fn every_fault_is_caught_as_documented_and_leaves_the_world_fit() {
    let (sandbox, table) = (Sandbox::new(), documented());
    // The faults of search come first. The others are for the mixed scenarios.
    let wrong = Fault::value_variants().iter().take_while(|fault| **fault != Fault::LostWrite);
    assert!(wrong.map(Fault::to_string).eq(table.iter().map(|(fault, _)| fault.clone())));
    fs::write(sandbox.path("faults.toml"), SCENARIO).unwrap();
    sandbox.run("load faults.toml", &[]).expect(0, "verdict: pass");
    for (fault, expected) in table {
        // These show in few answers, or for few endings.
        let more = ["rare-leak", "or-negation", "one-language"].contains(&&*fault).then_some("queries.per_purpose=16");
        let run = sandbox.run(&format!("replay faults.toml --json --fault {fault}"), more.as_slice()).expect(1, "");
        let caught = caught_by(&run);
        assert!(!expected.is_empty() && expected.iter().all(|name| caught.contains(name)), "{fault}: {caught:?}");
    }
    let run = sandbox.run("replay faults.toml --json", &[]).expect(0, "");
    assert_eq!(
        (run.findings(), run.metric("relevance.ndcg_at_10"), run.metric("checks.precision")),
        (vec![], 1.0, 1.0)
    );
    let depths = sandbox.duckdb(
        "SELECT max(page) AS pages, arg_max(cursor, page)::INT AS goes_on FROM history
         WHERE page IS NOT NULL GROUP BY phase, query_index ORDER BY pages DESC",
    );
    assert!(depths[0]["pages"].as_u64() > Some(5) && depths[0]["goes_on"] == 0, "{depths:?}");
    assert_eq!(depths[1]["pages"], 3, "{depths:?}");
}

#[test]
fn verify_gives_the_same_results_from_the_files_alone_even_where_they_have_moved() {
    let (sandbox, sets) =
        (Sandbox::new(), ["read_back.threads=1", "phases.checks.kind=checks", "rewrite.enabled=false"]);
    let run = sandbox.run("run tiny.toml --json --fault ignore-negation", &sets).expect(1, "");
    let folder = sandbox.newest_run().strip_prefix(sandbox.path("artifacts")).unwrap().display().to_string();
    let again = sandbox.run(&format!("verify artifacts/{folder} --json"), &[]).expect(1, "");
    assert_eq!(again.results(), run.results());

    let results = run.results();
    let example = &results["findings"][0]["examples"][0];
    let curl = example["curl"].as_str().unwrap();
    assert!(curl.contains(r#"'authorization: Bearer '"$TOKEN" "$URL"'/api/v1/search?q="#), "{curl}");
    assert!(example["returned"].as_array().is_some_and(|ids| ids.iter().any(Value::is_string)), "{example}");

    fs::rename(sandbox.path("artifacts"), sandbox.path("copied")).unwrap();
    sandbox.run(&format!("verify copied/{folder}"), &[]).expect(1, "does not match the query").expect(1, curl);
    let mut full_disk = sandbox.command(&format!("report copied/{folder}"), &[]);
    assert_eq!(full_disk.stdout(fs::File::create("/dev/full").unwrap()).output().unwrap().status.code(), Some(4));
    sandbox.run("verify copied", &[]).expect(2, "copied");
    fs::rename(sandbox.path("copied").join(&folder), sandbox.path("alone")).unwrap();
    sandbox.run("verify alone", &[]).expect(2, "manifest.json");
    sandbox.run("verify alone --artifacts copied", &[]).expect(1, "false_hit");
}

#[test]
fn a_fault_is_refused_for_any_server_but_a_reference_server_that_the_run_starts() {
    let sandbox = Sandbox::new();
    sandbox.run("run tiny.toml --fault leek", &[]).expect(2, "similar value exists: 'leak'");
    sandbox.run("run tiny.toml --fault leak --url http://127.0.0.1:1", &[]).expect(2, "--fault");
    sandbox.run("run tiny.toml --fault leak --target mine.toml", &[]).expect(2, "--fault");
}

#[test]
fn verify_derives_the_findings_of_a_revocation_from_the_history_and_copies_none() {
    let sandbox = Sandbox::new();
    let sets = ["read_back.threads=1", "phases={messages=false, prefix=false, probe=false, checks={kind='checks'}}"];
    let run = sandbox.run("run tiny.toml --json --fault stale-grant", &sets).expect(1, "");
    assert_eq!(run.findings(), ["leak in checks", "stale in checks"]);
    let folder = sandbox.newest_run();
    assert!(!fs::read_to_string(folder.join("record.json")).unwrap().contains("stale\""));
    let again = sandbox.run(&format!("verify {} --json", folder.display()), &[]).expect(1, "");
    assert_eq!(again.results(), run.results());

    let history = fs::read_to_string(folder.join("history/observations.jsonl")).unwrap();
    for kind in ["count", "thread", "loaded_messages", "search", "write", "grant", "languages", "rewrite"] {
        assert!(history.contains(&format!("\"kind\":\"{kind}\"")), "{kind}");
    }
    let texts = sandbox.duckdb("SELECT content AS text FROM messages UNION SELECT title FROM threads");
    let mut texts = texts.iter().filter_map(|row| row["text"].as_str()).filter(|text| text.contains(' '));
    assert_eq!(texts.find(|text| history.contains(text)), None);
}

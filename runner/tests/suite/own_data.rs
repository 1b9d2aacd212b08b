//! Runs on a user's own documents and queries.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::json;

use crate::rig::{Loaded, Proxy, Sandbox};

/// Both paths count from the scenario's folder, and not from where the command runs.
const SCENARIO: &str = r#"
format = 1
extends = "../tiny.toml"
corpus.file = "documents.jsonl"
queries.file = "queries.txt"
read_back.threads = 3
rewrite.enabled = false
phases = { probe = false }
"#;
/// The queries have many matches, few, none, and a syntax that the reference server declines.
const QUERIES: &str = "harbour\nlighthouse keeper\n\"quiet <b>tide\"\nunheard\nO'Brien\n-harbour\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let document = |nth: usize| {
        let rare = ["The lighthouse keeper O'Brien.", "A quiet <b>tide</b> &amp; 港口.", "{{ 1 + 1 }} '); --"];
        let content = format!("Confidential harbour report {nth}.\n{}", rare.get(nth % 50).unwrap_or(&""));
        format!("{}\n", json!({ "title": format!("Ledger {nth}"), "content": content }))
    };
    fs::create_dir(sandbox.path("own")).unwrap();
    fs::write(sandbox.path("own/documents.jsonl"), String::from_iter((0..700).map(document))).unwrap();
    fs::write(sandbox.path("own/queries.txt"), QUERIES).unwrap();
    fs::write(sandbox.path("own/own.toml"), SCENARIO).unwrap();
    sandbox
}

#[test]
fn a_right_server_passes_and_faults_are_caught_and_no_report_holds_a_document() {
    let sandbox = sandbox();
    sandbox.run("load own/own.toml", &[]).expect(0, "700 documents fill 1500 messages");
    let clean = sandbox.run("replay own/own.toml --json", &[]).expect(0, "");
    assert!(clean.metric("log.compared_share") > 0.5 && clean.metric("log.declined_share") > 0.1);
    assert!(clean.results()["coverage"]["not_tested"].to_string().contains("hits of your own queries match them"));
    let folder = sandbox.newest_run();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    for file in ["results.json", "report.html", "record.json", "history/observations.jsonl"] {
        let text = fs::read_to_string(folder.join(file)).unwrap();
        assert!(!["harbour", "Ledger", "lighthouse"].iter().any(|word| text.contains(word)), "{file}");
    }

    for (fault, kind) in [("leak", "leak"), ("post-filter", "missing_hit"), ("drop-hit", "missing_hit")] {
        let sets = ["target.operations.search.estimates_counts=true"];
        let run = sandbox.run(&format!("replay own/own.toml --json --fault {fault}"), &sets).expect(1, "");
        let findings = run.findings();
        let is_caught_by_planted_words = findings.iter().any(|finding| finding.ends_with("in messages"));
        assert!(is_caught_by_planted_words && findings.contains(&format!("{kind} in log")), "{fault}: {findings:?}");
        let results = run.results();
        let of_log = results["findings"].as_array().unwrap().iter().find(|finding| finding["phase"] == "log").unwrap();
        let example = &of_log["examples"][0];
        assert!(QUERIES.lines().any(|query| example["query"] == query) && example["curl"].is_string(), "{example}");
        assert!(!run.stdout.contains("Confidential"));
        let verified = sandbox.run(&format!("verify {} --json", sandbox.newest_run().display()), &[]);
        assert_eq!(verified.results(), results);
    }
}

#[test]
fn a_log_that_is_mostly_declined_proves_nothing() {
    let sandbox = sandbox();
    fs::write(sandbox.path("own/queries.txt"), "-a\n-b\nharbour\n").unwrap();
    sandbox
        .run("run own/own.toml", &["phases={messages=false, prefix=false}"])
        .expect(3, "queries of log as malformed");
}

#[test]
fn a_query_that_is_declined_only_at_times_is_a_finding() {
    let sets =
        ["queries.file=queries.txt", "phases={messages=false, prefix=false, probe=false}", "read_back.threads=1"];
    let loaded = Loaded::start();
    fs::write(loaded.sandbox.path("queries.txt"), "the\n").unwrap();
    let proxy = Proxy::start(&loaded, |search| async {
        if search.nth % 5 == 4 {
            StatusCode::BAD_REQUEST.into_response()
        } else {
            Json(search.forward().await).into_response()
        }
    });
    let run = loaded.replay(&proxy, &sets).expect(1, "and answered it at another time");
    assert_eq!(run.findings(), ["inconsistent in log"]);
}

#[test]
fn doctor_asks_for_the_planted_words_of_a_title() {
    let sets = ["corpus.file=own/documents.jsonl", "lab.enabled=false"];
    sandbox().run("doctor", &sets).expect(0, "operations.search_titles finds a post");
}

#[test]
fn keys_that_do_not_fit_the_files_are_refused() {
    let sandbox = sandbox();
    for (set, remedy) in [
        ("corpus.file=nowhere.csv", "`corpus.file`: cannot read nowhere.csv"),
        ("corpus.columns.group=team", "there is no column `team`"),
        ("corpus.sha256=0", "unknown key"),
        ("corpus.embeddings.dimensions=16", "remove one of the two"),
        ("corpus.stem_letters.min=4", "`corpus.stem_letters.min`: is 4"),
        ("phases.log=false", "no phase asks these queries"),
        ("phases.messages.speed=2", "only a phase with kind = \"log\""),
    ] {
        sandbox.run("gen own/own.toml", &[set]).expect(2, remedy);
    }
    sandbox.run("gen tiny.toml", &["phases.log.kind=log"]).expect(2, "name that in queries.file");
}

#[test]
fn source_files_pass_and_a_server_that_does_not_split_their_names_is_caught() {
    let sandbox = Sandbox::new();
    let code =
        "{command} tiny.toml --json --set corpus.text=code --set read_back.threads=3 --set rewrite.enabled=false";
    let run = |command: &str, sets: &[&str]| sandbox.run(&code.replace("{command}", command), sets);
    run("load", &[]).expect(0, "");
    let clean = run("replay", &[]).expect(0, "that a part of a CamelCase identifier is found, as the target lists");
    assert!(clean.metric("code.class.identifier.samples") > 0.0 && clean.metric("code.class.snake_part.samples") > 0.0);
    assert_eq!(clean.metric("code.empty_share"), 0.0);

    let unsplit = run("replay", &["target.operations.search.unsupported=[]"]).expect(1, "");
    assert_eq!(unsplit.findings(), ["missing_hit in code", "wrong_count in code"]);
    assert_eq!(unsplit.results()["findings"][0]["examples"][0]["class"], "camel_part");
    assert!(run("replay --fault leak", &[]).expect(1, "").findings().contains(&"leak in code".into()));
    for (set, remedy) in [("corpus.text=code", "remove one of the two"), ("phases.code.kind=code", "set corpus.text")] {
        self::sandbox().run("gen own/own.toml", &[set]).expect(2, remedy);
    }
}

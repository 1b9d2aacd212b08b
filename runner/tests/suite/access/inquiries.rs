//! Each fault beside the hits, or in another way of asking, caught as the docs say.

use clap::ValueEnum;
use searchbench_reference::Fault;
use searchbench_shared::artifacts::canary;
use serde_json::Value;

use super::run;
use crate::rig::Sandbox;

/// A corpus and queries in which some words have many pages of readable matches.
const DEEP: [&str; 3] = ["corpus.messages=4000", "phases.messages.kind=messages", "queries.per_purpose=4"];

/// The rows of the docs' table: a fault, the title of its finding, and words of that finding's first example.
fn documented() -> Vec<[&'static str; 3]> {
    let page = include_str!("../../../../docs/answers.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| Fault |")).skip(2);
    let cells = |line: &'static str| [1, 3, 4].map(|nth| line.split('|').nth(nth).unwrap().trim().trim_matches('`'));
    rows.take_while(|line| line.starts_with('|')).map(cells).collect()
}

fn outcomes(results: &Value) -> Vec<(&str, &str)> {
    let rows = results["access"]["inquiries"].as_array().unwrap().iter();
    rows.map(|row| (row["inquiry"].as_str().unwrap(), row["outcome"].as_str().unwrap())).collect()
}

#[test]
fn every_fault_is_caught_with_a_finding_that_points_at_its_cause() {
    let sandbox = Sandbox::new();
    let table = documented();
    let faults = Fault::value_variants().iter().skip_while(|fault| **fault != Fault::SnippetLeak);
    assert!(faults.map(Fault::to_string).eq(table.iter().map(|[fault, ..]| *fault)));
    run(&sandbox, "load tiny.toml", &DEEP).expect(0, "verdict: pass");
    for [fault, title, words] in table {
        let printed = run(&sandbox, &format!("replay tiny.toml --fault {fault}"), &DEEP).expect(1, "").stdout;
        let heading = title.trim_end_matches("PHASE");
        let mut lines = printed.lines().skip_while(|line| !line.starts_with(heading));
        assert!(lines.nth(1).is_some_and(|example| example.contains(words)), "{fault}:\n{printed}");
    }
    let clean = run(&sandbox, "replay tiny.toml --json", &DEEP).expect(0, "");
    assert_eq!(clean.metric("lab.score_shift"), 0.0);
    let results = clean.results();
    assert_eq!(Vec::from_iter(outcomes(&results).into_iter().filter(|row| row.1 != "held")), [("own_text", "lacking")]);
}

#[test]
fn hidden_text_stays_out_of_the_history_and_verify_finds_the_same() {
    let sandbox = Sandbox::new();
    let results = run(&sandbox, "run tiny.toml --json --fault quote-leak", &[]).expect(1, "").results();
    let folder = sandbox.newest_run();
    assert_eq!(sandbox.run(&format!("verify {} --json", folder.display()), &[]).expect(1, "").results(), results);

    let history = std::fs::read_to_string(folder.join("history/observations.jsonl")).unwrap();
    let texts = sandbox.duckdb("SELECT content FROM lab_messages");
    assert!(!texts.is_empty());
    for word in texts.iter().map(|row| canary(row["content"].as_str().unwrap())) {
        assert!(!history.contains(word) || history.contains(&format!(r#""query":"{word}""#)), "{word}");
    }
}

#[test]
fn a_variant_that_narrows_nothing_or_finds_nothing_does_not_hold() {
    let sets = [
        "target.operations.variants.channel.query=false",
        "target.operations.variants.channel.query.ignored={{ channel.id }}",
        "target.operations.variants.author.query.author={{ uuid() if author else '' }}",
        "target.operations.variants.time.query=false",
        "target.operations.variants.time.query.ignored={{ period.since }}",
        "target.operations.variants.newest_first.query.sort=best",
        "target.operations.search_names.get=/health",
        "target.operations.complete.get=/nowhere",
        "target.operations.search.match_all=[]",
    ];
    let results = run(&Sandbox::new(), "run tiny.toml --json", &sets).expect(1, "").results();
    let findings = results["findings"].as_array().unwrap().iter();
    let mut found =
        Vec::from_iter(findings.map(|finding| format!("{} {}", finding["inquiry"], finding["kind"]).replace('"', "")));
    found.sort();
    let expected = [
        "author missing_hit",
        "channel false_hit",
        "completions missing_hit",
        "names missing_hit",
        "newest_first wrong_order",
        "time false_hit",
    ];
    assert!(expected.iter().all(|finding| found.iter().any(|own| own == finding)), "{found:?}");
    assert!(outcomes(&results).contains(&("match_all", "not_tested")));
    assert!(results["findings"][0]["examples"][0]["curl"].as_str().unwrap().contains("ignored="));
}

#[test]
fn a_mistake_in_the_keys_is_refused() {
    let sandbox = Sandbox::new();
    for (set, remedy) in [
        ("operations.variants.chanel={}", "did you mean `channel`?"),
        ("operations.variants.space.query.space=x", "does not send `space`"),
        ("operations.variants.time.query.since={{ period.sinse }}", "did you mean `since`?"),
        ("operations.search_titles.order=newest", "only the order of `search`"),
        ("operations.search.query.key={{ user.token }}", "would still send a credential"),
        ("operations.search.max_hits=20", "no second page"),
        ("access.lacks_inquiries=['burst']", "the file has what `burst` needs"),
        ("operations.search.hit_text=$.items[*].segment[*].text", "did you mean `$.items[*].segments[*].text`?"),
        ("operations.search.facets=['$.channel[*].count']", "did you mean `$.channels[*].count`?"),
    ] {
        sandbox.run("doctor", &[&format!("target.{set}")]).expect(2, remedy);
    }
    sandbox.run("init", &[]).expect(0, "");
    for set in ["search.order=newest", "variants.newest_first={}", "variants.time.query.since={{ period.since }}"] {
        let set = format!("target.operations.{set}");
        sandbox.run("doctor --target target.toml", &[&set]).expect(2, "each message's `created_at`");
    }
}

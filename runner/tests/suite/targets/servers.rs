//! `smoke` against the real servers. `make test-servers` installs them and runs these.

use std::collections::BTreeSet;

use super::document;
use crate::rig::Sandbox;

/// Holds the kinds of finding against the server's row in the manual. Its speed may be anything.
fn smoke_finds_what_is_documented(target: &str) {
    let (sandbox, page) = (Sandbox::new(), document("servers.md"));
    let row = page.lines().find(|line| line.starts_with(&format!("| `{target}` |"))).unwrap();
    let documented: BTreeSet<_> = row.split('|').nth_back(1).unwrap().split('`').skip(1).step_by(2).collect();
    let run = sandbox.run(&format!("run smoke --json --target {target}"), &["budgets=false"]);
    let results = run.expect(if documented.is_empty() { 0 } else { 1 }, "").results();
    let findings = results["findings"].as_array().unwrap();
    assert_eq!(BTreeSet::from_iter(findings.iter().map(|finding| finding["kind"].as_str().unwrap())), documented);
    assert_eq!(results["reasons"].as_array().unwrap().len(), findings.len(), "{}", results["reasons"]);
    assert!(results["metrics"]["messages.samples"].as_f64() > Some(200.0));
    assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty());
}

#[test]
#[ignore = "needs Synapse"]
fn synapse() {
    smoke_finds_what_is_documented("synapse");
}

#[test]
#[ignore = "needs OpenSearch"]
fn opensearch() {
    smoke_finds_what_is_documented("opensearch");
}

#[test]
#[ignore = "needs Meilisearch"]
fn meilisearch() {
    smoke_finds_what_is_documented("meilisearch");
}

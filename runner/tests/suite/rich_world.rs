//! The timed world with groups, private channels, denials and messages with rights of their own.

use serde_json::json;

use crate::rig::Sandbox;

#[test]
#[ignore = "make test-scenarios"]
fn access_smoke_passes_with_latency_by_visible_share_and_by_groups() {
    let sandbox = Sandbox::new();
    // A test's timings prove nothing, so the budgets are left out.
    let run = sandbox.run("run access-smoke --json", &["budgets=false"]).expect(0, "");
    assert!(run.findings().is_empty());
    crate::documents::assert_results_fit_their_schema(&run.results());
    for phase in ["messages", "prefix"] {
        for part in ["visible.1_to_10_percent", "visible.50_percent_or_more", "groups.none", "groups.10_or_more"] {
            assert!(run.metric(&format!("{phase}.{part}.p95_ms")) > 0.0);
        }
    }
    let page = std::fs::read_to_string(sandbox.newest_run().join("report.html")).unwrap();
    assert!(page.contains("groups 4_to_9"));

    let counts = "SELECT count(DISTINCT kind) AS kinds, (SELECT count(*) FROM groups) AS groups FROM rules";
    assert_eq!(sandbox.duckdb(counts), [json!({ "kinds": 8, "groups": 14 })]);
}

#[test]
#[ignore = "make test-scenarios"]
fn a_searcher_with_hundreds_of_channels_gets_right_answers() {
    // The reference server asks its index in batches for the first number, and filters rows for the second.
    for channels in ["world.text_channels=100", "world.text_channels=300"] {
        let sets = [channels, "world.spaces_per_searcher=2", "read_back.threads=1", "rewrite.enabled=false"];
        let run = Sandbox::new().run("run tiny.toml --json", &sets).expect(0, "");
        assert!(run.findings().is_empty() && run.metric("messages.samples") > 0.0);
    }
}

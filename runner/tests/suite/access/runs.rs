//! The lab in a run: its reports, its tables, kept loads, and changes under load.

use std::fs;

use super::{run, with_outcome};
use crate::documents::assert_results_fit_their_schema;
use crate::rig::{Postgres, Sandbox};

fn changes(seconds: u32) -> String {
    let operations = "operations={change_rights=3, search=1}";
    format!("phases.changes={{kind='mixed', rate=30, warmup_s=0, window_s={seconds}, {operations}}}")
}

#[test]
fn a_leak_is_explained_in_every_report_and_the_lab_shows_in_duckdb() {
    let sandbox = Sandbox::new();
    let table = run(&sandbox, "run tiny.toml --fault drafts-visible", &[]).expect(1, "leak in lab (own_only)");
    let table = table.expect(1, "it lives in the channel forum-").expect(1, "hidden by own_only: it is for its author");
    table.expect(1, "access patterns, failed: `own_only`\n").expect(1, "curl -H");

    let folder = sandbox.newest_run();
    let page = fs::read_to_string(folder.join("report.html")).unwrap();
    assert!(page.find("id=\"access\"") < page.find("id=\"budgets\"") && page.contains("member of a sibling group"));
    assert!(page.contains(r#"data-title="own only">leak<"#) && page.contains("<dt>hidden by</dt>"));
    let results = sandbox.newest_results();
    assert_results_fit_their_schema(&results);
    assert_eq!(sandbox.run(&format!("verify {} --json", folder.display()), &[]).expect(1, "").results(), results);

    for query in include_str!("../../../../docs/access.md").split("```sql\n").skip(1) {
        assert!(!sandbox.duckdb(query.split("```").next().unwrap()).is_empty(), "{query}");
    }
}

#[test]
fn the_released_target_file_gains_two_patterns_and_its_conditions_cover_the_labs_rows() {
    let sandbox = Sandbox::new();
    let postgres = Postgres::start();
    sandbox.run("init --from reference", &[]).expect(0, "");
    fs::write(sandbox.path("target.toml"), include_str!("reference-0.1.0.toml")).unwrap();
    let line = format!("run tiny.toml --json --target target.toml --database-url {}", postgres.url());
    for _ in 0..2 {
        let results = run(&sandbox, &line, &[]).expect(0, "").results();
        assert_eq!(with_outcome(&results, "pattern", "held"), ["space", "role"]);
        assert_eq!(with_outcome(&results, "change", "held"), ["revoke"]);
        assert_eq!(with_outcome(&results, "pattern", "not_tested").len(), 11);
    }
    // The built-in target moves and rewrites rows, which a later command must still know for its own.
    run(&sandbox, &format!("run tiny.toml --database-url {}", postgres.url()), &[]).expect(0, "verdict: pass");
    sandbox.run(&format!("clean --database-url {}", postgres.url()), &[]).expect(0, "");
    assert_eq!(postgres.sql("SELECT count(*) FROM messages"), ["0"]);
}

#[test]
fn a_replay_has_the_lab_of_its_load() {
    let sandbox = Sandbox::new();
    sandbox.run("load tiny.toml", &[]).expect(0, "verdict: pass");
    run(&sandbox, "replay tiny.toml", &[]).expect(0, "as the load has no lab");
    run(&sandbox, "replay tiny.toml", &[&changes(1)]).expect(2, "run `searchbench load` again");
    run(&sandbox, "load tiny.toml", &["target.access.deny=[]"]).expect(0, "verdict: pass");
    run(&sandbox, "replay tiny.toml", &[]).expect(0, "`deny`, as the load was made before the target had its steps");
    run(&sandbox, "replay tiny.toml", &["target.access.share=[]"]).expect(2, "`access.share`");
    sandbox.run("replay tiny.toml", &[]).expect(0, "as the lab is off");
}

#[test]
fn rights_change_under_load_and_a_server_that_does_not_follow_is_caught() {
    let sandbox = Sandbox::new();
    let sets = [&changes(2), "phases.checks=false"];
    run(&sandbox, "load tiny.toml", &sets).expect(0, "verdict: pass");
    for (fault, title) in [("stale-move", "(space, change move)"), ("stale-titles", "(group, change leave)")] {
        let line = format!("replay tiny.toml --fault {fault}");
        run(&sandbox, &line, &sets).expect(1, &format!(" in changes {title}"));
    }
    let clean = run(&sandbox, "replay tiny.toml --json", &sets).expect(0, "");
    assert!(clean.metric("changes.rights_changes") >= 7.0 && clean.metric("changes.rights_shown_max_ms") > 0.0);
}

#[test]
#[ignore = "takes a minute"]
fn the_documented_scenario_of_changes_gives_no_finding() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("changes.toml"), include_str!("../../../../docs/examples/changing-rights.toml")).unwrap();
    let run = sandbox.run("run changes.toml --json", &["phases.changes.window_s=40"]).expect(0, "");
    assert!(run.metric("changes.rights_changes") > 100.0);
}

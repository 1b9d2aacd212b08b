//! The verdict says what was tested, and what was not.

use std::fs;
use std::path::Path;

use searchbench_shared::scenario::{PhaseKind, Scenario};

use crate::rig::{Finished, Loaded, Proxy, Running, Sandbox};

const CHECKS: &str = "phases.checks={kind='checks'}";
const LAB: &str = "lab.enabled=true";

fn verdict_line(run: &Finished) -> &str {
    run.stdout.lines().find(|line| line.starts_with("verdict: ")).unwrap()
}

#[test]
fn only_a_run_that_tested_everything_is_a_plain_pass() {
    let loaded = Loaded::start_with(&[LAB, CHECKS]);
    let proxy = Proxy::faithful(&loaded);
    let replay = |sets: &[&str]| {
        let budget = "budgets.errors={metric='messages.error_share', max=0}";
        let sets = [&["read_back.threads=1", "rewrite.enabled=false", LAB, budget], sets].concat();
        let mut command = loaded.sandbox.command(&format!("replay tiny.toml --url {}", proxy.url), &sets);
        Running::start(&mut command).finish().expect(0, "")
    };

    let unchecked = replay(&[]);
    assert!(verdict_line(&unchecked).contains("with limits: the phase `checks` is off"), "{}", unchecked.stdout);
    unchecked.expect(0, "not tested: that a user without grants finds nothing");

    let whole = replay(&[CHECKS]).expect(0, "\ntested: that revoking a grant hides its messages");
    assert_eq!(verdict_line(&whole), "verdict: pass");

    let loose = replay(&[CHECKS, "target.operations.search.matching=loose"]);
    assert_eq!(verdict_line(&loose), "verdict: pass, with limits: matching is loose; 1 promise was not tested");
}

#[test]
fn a_revocation_that_cannot_be_tested_is_named() {
    let read_only =
        ["create_message", "edit_message", "delete_message"].map(|key| format!("target.operations.{key}=false"));
    let sets = Vec::from_iter(read_only.iter().map(String::as_str).chain([CHECKS]));
    let run = Sandbox::new().run("run tiny.toml --fault stale-grant", &sets).expect(
        0,
        "not tested: that revoking a grant hides its messages, as the target has no `operations.create_message`",
    );
    assert!(verdict_line(&run).contains("promises were not tested") && !run.stdout.contains("not supported by"));
}

#[test]
fn a_phase_whose_queries_are_all_unsupported_is_left_out_and_named() {
    let sets = [
        "target.operations.search.unsupported=['hidden', 'absent']",
        "target.operations.search_titles.unsupported=['one_prefix', 'two_prefixes']",
    ];
    let run = Sandbox::new().run("run tiny.toml", &sets);
    run.expect(0, "(the probe), as the target lists `hidden` as unsupported")
        .expect(0, "not tested: the search for titles, as the target supports none of its queries");
}

#[test]
fn no_shipped_scenario_has_the_checks_off() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folders = ["shared/scenarios", "docs/examples"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let mut files = Vec::from_iter(folders.into_iter().flatten().map(|entry| entry.unwrap().path()));
    files.push(root.join("runner/starter/scenario.toml"));
    // An audit has no corpus to direct queries at, and refuses that phase.
    files.retain(|file| !file.ends_with("audit.toml"));
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "toml")) {
        let (scenario, _) = Scenario::open(file.to_str().unwrap(), &[]).unwrap();
        assert!(scenario.phases.values().any(|phase| phase.kind == PhaseKind::Checks), "{}", file.display());
    }
}

#[test]
fn the_example_gate_catches_a_server_that_shows_everything_to_a_user_without_grants() {
    let gate = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/gate.toml");
    let shorter = ["replay={warmup_s=0, window_s=2}", "valid_for=false", "queries.per_purpose=2"];
    let line = format!("run {gate} --messages 2000 --fault empty-grants");
    Sandbox::new().run(&line, &shorter).expect(1, "leak in checks");
}

#[test]
fn a_rewrite_that_a_running_server_is_spared_is_named() {
    let loaded = Loaded::start();
    let run = loaded.replay(&Proxy::faithful(&loaded), &["read_back.threads=1", "phases={prefix=false, probe=false}"]);
    let not_tested = run.expect(0, "").results()["coverage"]["not_tested"].to_string();
    assert!(not_tested.contains("the rewrite, as it would lock a running server out"), "{not_tested}");
}

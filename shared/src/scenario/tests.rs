use std::time::Duration;

use super::*;

fn open(name: &str, assignments: &[&str]) -> Result<Scenario, String> {
    let assignments: Vec<_> = assignments.iter().map(|text| text.parse().unwrap()).collect();
    Scenario::open(name, &assignments).map(|(scenario, _)| scenario).map_err(|error| error.0)
}

fn open_text(text: &str) -> Result<Scenario, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my test.toml");
    std::fs::write(&path, text).unwrap();
    let prefix = format!("{}/", folder.path().display());
    open(path.to_str().unwrap(), &[]).map_err(|error| error.replace(&prefix, ""))
}

fn refusal(lines: &str) -> String {
    open_text(&format!("format = 1\nextends = \"search\"\n{lines}")).unwrap_err()
}

#[test]
fn a_refusal_names_file_line_key_and_remedy() {
    for (lines, expected) in [
        ("[corpus]\nmesages = 5", "4: `corpus.mesages`: unknown key; did you mean `messages`?"),
        ("[profile]\ncpu = 5", "4: `profile.cpu`: unknown key; did you mean `cpus`?"),
        ("[phases.prefix]\nrat = 5", "4: `phases.prefix.rat`: unknown key; did you mean `rate`?"),
        ("corpus.messages = 0", "3: `corpus.messages`: is 0; use a value from 1 to 1000000000"),
        ("corpus.messages = -1", "3: `corpus.messages`: invalid value: integer `-1`, expected a whole"),
        ("phases.prefix.rate = nan", "3: `phases.prefix.rate`: use a finite number"),
        ("[queries.classes]\nphrase = 0.2", "3: `queries.classes`: the shares add up to 1.1; change"),
        (
            "\nreplay.window_s = 10",
            "4: `replay.window_s`: the phase `messages` would take 120 samples and needs 1000; at 12 requests a second, raise window_s to 84 or more",
        ),
        ("world.spaces_per_searcher = 8", "3: `world.spaces_per_searcher`: the phase `probe` needs"),
        ("corpus.messages = 70", "3: `corpus.messages`: the phase `prefix` needs a post"),
        ("phases.probe.window_s = 9", "3: `phases.probe.window_s`: this kind of phase counts its requests"),
        ("phases.\"../x\".kind = \"probe\"", "3: `phases.../x`: use a name"),
        ("phases.prob = false", "3: `phases.prob`: there is nothing of this name to remove; did you mean `probe`?"),
        ("corpus.probe_share = 0", "3: `corpus.probe_share`: the phase `probe` needs messages"),
        ("seed = ", "3: this is not valid TOML"),
    ] {
        let message = refusal(lines);
        assert!(message.starts_with(&format!("my test.toml:{expected}")), "{message}");
    }
}

#[test]
fn keys_that_are_each_in_range_are_refused_for_what_they_add_up_to() {
    let many =
        |table, value| format!("[{table}]\n{}", String::from_iter((0..1001).map(|nth| format!("k{nth} = {value}\n"))));
    let sampled = "phases.soak = { kind = 'mixed', operations.search = 1, window_s = 20000, sample_s = 0.1 }";
    for (lines, expected) in [
        (many("budgets", "{ metric = 'm', max = 1 }").as_str(), "`budgets`: this gives 1003 budgets"),
        (many("postgres.settings", "1").as_str(), "`postgres.settings`: this gives 1001 settings"),
        ("replay.max_in_flight = 4097", "`replay.max_in_flight`: this gives 17 GiB of open answers"),
        ("replay = { rate = 1000, window_s = 600000 }", "requests in all phases; change it to give 0 to 1000000000"),
        ("phases.probe.rate = 0.001\nreplay.pairs = 2000", "this gives 63 days for all phases"),
        (sampled, "`phases.soak.sample_s`: this gives 200300 samples of each gauge"),
    ] {
        let message = refusal(lines);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_part_of_a_window_has_a_regression_limit_only_if_its_row_sets_one() {
    for (row, expected) in [
        ("metric='a.p95_ms'", Some(0.2)),
        ("metric='a.stage.peak.p95_ms'", None),
        ("metric='a.groups.none.p95_ms'", None),
        ("metric='a.sixth.6.create.p95_ms'", None),
        ("metric='a.stage.peak.p95_ms', max_regression=0.5", Some(0.5)),
    ] {
        let scenario = open("smoke", &[&format!("budgets.a={{{row}, max=1}}")]).unwrap();
        assert_eq!(scenario.budgets["a"].regression_limit(), expected, "{row}");
    }
}

#[test]
fn a_file_must_carry_a_known_format() {
    assert!(open_text("extends = \"search\"").unwrap_err().contains("start the file with `format = 1`"));
    assert!(open_text("format = 2").unwrap_err().contains("is 2, and this searchbench reads format 1"));
    assert!(open_text("format = \"1\"").unwrap_err().contains("write `format = 1`, without quotes"));
}

#[test]
fn a_file_that_extends_itself_is_refused() {
    assert!(open_text("format = 1\nextends = \"my test.toml\"").unwrap_err().contains("circle"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let scenario = open_text("\u{feff}format = 1\r\nextends = \"smoke\"\r\nseed = 9\r\n").unwrap();
    assert_eq!((scenario.name.as_str(), scenario.seed), ("my-test", 9));
    assert_eq!(scenario.corpus.messages, 20_000);
}

#[test]
fn false_removes_an_inherited_table() {
    let smoke = open("smoke", &["phases.probe=false"]).unwrap();
    assert!(smoke.profile.is_none());
    assert_eq!(Vec::from_iter(smoke.budgets.keys()), ["search.p95_target"]);
    assert_eq!(Vec::from_iter(smoke.phases.keys()), ["messages", "prefix", "checks"]);
}

#[test]
fn set_reaches_names_with_dots_and_takes_bare_text() {
    let sets = ["budgets.search.p95_target.max=1.5", "budgets.\"a.b\"={metric='m',max=2}", "load.method=plain"];
    let scenario = open("search", &sets).unwrap();
    assert_eq!(scenario.budgets["search.p95_target"].threshold(), Some(1.5));
    assert_eq!(scenario.budgets["a.b"].metric, "m");
    assert_eq!(scenario.load.method, LoadMethod::Plain);
}

#[test]
fn a_bad_set_is_blamed_on_the_flag() {
    assert_eq!(
        open("smoke", &["replay.rte=1"]).unwrap_err(),
        "smoke.toml (built in) with --set: `replay.rte`: unknown key; did you mean `rate`?"
    );
}

#[test]
fn each_prober_has_two_turns_in_the_window_and_no_error_is_allowed() {
    let probe = open("smoke", &["world.searchers=300", "replay.max_error_share=0.5"]).unwrap().plans().remove(2);
    let window = Vec::from_iter((probe.warmup..probe.requests()).map(|request| probe.searcher(request)));
    assert!(window.iter().all(|one| window.iter().filter(|other| one == *other).count() >= 2));
    assert_eq!(probe.max_error_share, 0.0);
}

#[test]
fn each_searcher_sends_evenly_in_every_timed_phase() {
    let plans = open("search", &[]).unwrap().plans();
    let counts: Vec<_> = plans.iter().map(|plan| (plan.warmup, plan.measured, plan.planned_rate())).collect();
    assert_eq!(counts, [(360, 2160, 12.0), (360, 2160, 12.0), (40, 400, 9.0), (0, 184, 12.0)]);
    let (mut start, mut last) = (Duration::ZERO, [None; 24]);
    for plan in plans.iter().filter(|plan| plan.kind.is_timed()) {
        for request in 0..plan.requests() {
            let due = start + plan.due(request);
            if let Some(before) = last[plan.searcher(request) as usize].replace(due) {
                assert!((due - before).abs_diff(Duration::from_secs(2)) <= Duration::from_micros(1));
            }
        }
        start += plan.duration();
    }
}

#[test]
fn rights_that_cannot_be_drawn_are_refused() {
    for (assignment, expected) in [
        ("world.rights.group=1", "`world.rights.group`: unknown key; did you mean `groups`?"),
        ("world.rights.group_depth=0", "`world.rights.group_depth`: is 0; use a value from 1 to 10"),
        ("world.rights.groups=49", "`world.rights.groups_per_searcher`: is 50; use a value from 0 to 49"),
        ("world.rights.groups_per_searcher=[]", "this gives 0 numbers"),
        ("world.rights.spaces_per_group=250", "is 250; use a value from 1 to 249"),
        ("world.rights.private_channels=19", "is 19; use a value from 0 to 18"),
        ("world.rights.searchers_per_private_channel=2001", "is 2001; use a value from 0 to 2000"),
        ("world.rights.denied_share=1.5", "is 1.5; use a value from 0 to 1"),
        ("world.rights.shared_share=0.99", "add up to more than 1"),
        ("corpus.messages=1000000000", "rules; change it to give 0 to 10000000"),
        ("world.spaces=1", "needs a space beside the probe space"),
        ("corpus.gold_queries=5", "cannot have gold queries"),
        ("corpus.embeddings.topics=5", "cannot have embeddings"),
    ] {
        let message = open("access", &[assignment]).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn no_phase_of_access_waits_long_for_searchers_who_send_nothing() {
    let plans = open("access", &[]).unwrap().plans();
    assert_eq!(Vec::from_iter(plans.iter().map(|plan| plan.duration().as_secs())), [166, 166, 37, 16]);
    assert!(plans.iter().all(|plan| plan.planned_rate() == 12.0 && plan.per_minute() < 30.0));
}

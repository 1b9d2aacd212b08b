//! From `init` through `doctor` to a run.

use crate::rig::{OWNER_TOKEN, Postgres, Running, Sandbox, Server};

fn started() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("init", &[]).expect(0, "wrote ./target.toml");
    sandbox
}

#[test]
fn the_starter_files_work_as_they_are_and_are_never_overwritten() {
    let sandbox = started();
    let report = sandbox.run("doctor --target target.toml", &[]).expect(0, "the file agrees with this").stdout;
    for line in ["all must occur (AND)", "a phrase", "excludes b", "German stemming     yes", "typos forgiven      no"]
    {
        assert!(report.contains(line), "{report}");
    }
    assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty());
    // The scenario is whole and fits the target: only the load is missing.
    sandbox.run("replay scenario.toml --target target.toml", &[]).expect(2, "run `searchbench load`");
    std::fs::write(sandbox.path("scenario.toml"), "mine").unwrap();
    std::fs::remove_file(sandbox.path("target.toml")).unwrap();
    sandbox.run("init", &[]).expect(2, "scenario.toml exists already");
    assert!(!sandbox.path("target.toml").exists());
    sandbox.run("init other --from synaps", &[]).expect(2, "did you mean `synapse`?");
}

#[test]
fn ids_that_the_server_chose_are_checked_like_our_own() {
    let sandbox = started();
    let sets = ["corpus.messages=300", "phases={prefix=false, probe=false}"];
    sandbox.run("load tiny.toml --target target.toml", &sets).expect(0, "verdict: pass");
    let replay = "replay tiny.toml --json --target target.toml";
    let leaking = sandbox.run(replay, &[sets[0], sets[1], "target.server.env.SEARCHBENCH_FAULT=leak"]);
    assert_eq!(leaking.expect(1, "").findings(), ["leak in messages"]);
    sandbox.run(replay, &sets).expect(0, "");
}

#[test]
fn doctor_shows_the_first_failure_with_its_line_request_and_answer_and_no_secret() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    let server = Server::start(postgres.url(), &["--no-rate-limits"]);
    let line = format!("doctor --url {} --database-url {}", server.url, postgres.url());
    for (set, code, shown) in [
        (
            "seed.space.0.json.name=''",
            1,
            ["`seed.space[0]` failed for space-01", "Bearer [secret]\n  {\"name\":\"\"}", "422"],
        ),
        (
            "seed.user.1.capture.token=$.tokn",
            2,
            ["did you mean `$.token`?", "{\"code\":\"[secret]\"}", "\"token\":\"[secret]\""],
        ),
        ("operations.search.hits=$.items[*].id", 2, ["did you mean `$.items[*].message.id`?", "(built in):", "200 OK"]),
        ("operations.edit_message.patch=/api/v1/nowhere", 1, ["`operations.edit_message.patch`", "PATCH http", "404"]),
    ] {
        let mut doctor = sandbox.command(&line, &["target.rate_limit=false", &format!("target.{set}")]);
        let report = Running::start(doctor.env("SEARCHBENCH_OWNER_TOKEN", OWNER_TOKEN)).finish().expect(code, "failed");
        assert!(shown.iter().all(|part| report.stdout.contains(part)), "{}", report.stdout);
        assert!(!report.stdout.contains(OWNER_TOKEN));
        assert_eq!(postgres.sql("SELECT count(*) FROM spaces"), ["0"]);
    }
}

#[test]
fn doctor_tells_a_leak_and_where_the_file_and_the_server_differ() {
    let sandbox = Sandbox::new();
    sandbox.run("doctor", &["target.server.env.SEARCHBENCH_FAULT=empty-grants"]).expect(1, "outsider finds");
    let sets = [
        "target.server.env.SEARCHBENCH_FAULT=ignore-negation",
        "target.operations.search.unsupported=['phrase']",
        "target.operations.search.capped=$.more",
    ];
    let report = sandbox.run("doctor", &sets).expect(0, "does not exclude b").expect(0, "nothing at `$.more`");
    report.expect(0, "it asks `negation`, which the server gets wrong").expect(0, "it lists `phrase` as unsupported");
}

#[test]
fn a_servers_files_are_prepared_once_kept_with_a_load_and_removed_by_clean() {
    let sandbox = Sandbox::new();
    let sets = [
        "phases={prefix=false, probe=false}",
        "target.server.files={'conf/flags'='{{ \"--no-rate-limits\" if raised else \"\" }}'}",
        "target.server.prepare=[['mkdir', '{{ data_folder }}/once']]",
        "target.server.seeding_env=false",
        r#"target.server.command=['sh', '-c', 'test -d "$1/once" && exec "$0" serve --listen "$2" $(cat "$1/conf/flags")', '{{ searchbench }}', '{{ data_folder }}', '127.0.0.1:{{ port }}']"#,
    ];
    sandbox.run("load tiny.toml", &sets).expect(0, "verdict: pass");
    sandbox.run("replay tiny.toml", &sets).expect(0, "verdict: pass");
    assert_eq!(sandbox.list("tmp").len(), 2);
    sandbox.run("clean", &[]).expect(0, "removed");
    assert!(sandbox.list("tmp").is_empty());
}

//! Input, servers and hosts that go past the limits. The slow tests are for `make test-scenarios`.

use std::fs;
use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::response::IntoResponse;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::interrupts::{SLEEPING, STAGES, STALLED_LOAD};
use crate::rig::{Loaded, Postgres, Proxy, Running, Sandbox, Scripted, Server, eventually};
use crate::targets::steps::{BARE, load};

const SHORT: &str = "phases={prefix=false, probe=false}";

#[test]
fn a_device_a_pipe_or_a_file_that_is_too_large_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    assert!(sandbox.program("mkfifo").arg("pipe").status().unwrap().success());
    for file in ["/dev/null", "pipe"] {
        for flag in ["", "--target ", "--baseline ", "--ca-file ", "--set target.operations.search.schema="] {
            sandbox.run(&format!("run {flag}{file}"), &[]).expect(2, "it is not a regular file");
        }
    }
    for (lines, message) in [
        ("#".repeat(1 << 20), "above the limit of 1 MiB"),
        (format!("a = [{}]", "1,".repeat(50_000)), "more than 50000 values"),
        (format!("{} = 1", ["a"; 33].join(".")), "more than 32 levels deep"),
        (format!("phases.{} = false", "a".repeat(257)), "`phases`: a key has 257 bytes"),
    ] {
        fs::write(sandbox.path("large.toml"), format!("format = 1\nextends = 'smoke'\n{lines}")).unwrap();
        sandbox.run("gen large.toml", &[]).expect(2, message);
    }
    fs::write(sandbox.path("large.json"), json!({ "allOf": vec![json!({ "$ref": "#" }); 20_001] }).to_string())
        .unwrap();
    sandbox.run("run tiny.toml", &["target.operations.search.schema=large.json"]).expect(2, "more than 20000 `$ref`");
    assert!(!sandbox.path("artifacts").exists());
}

#[test]
fn a_step_ends_whatever_its_server_or_command_does() {
    let sandbox = Sandbox::new();
    let server = Scripted::start(|path, _| async move {
        let endless = futures_util::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b' '; 1 << 16]));
        match path.as_str() {
            "/mute" => std::future::pending().await,
            "/endless" => Body::from_stream(endless).into_response(),
            _ => Json(json!({ "id": "7".repeat(20_000) })).into_response(),
        }
    });
    for (step, message) in [
        ("get = '/mute'\ntimeout_s = 1", "got no answer in 1s"),
        ("get = '/endless'", "longer than replay.max_body_kib"),
        ("get = '/long'\ncapture.id = '$.id'", "`id` has 20000 bytes, above the limit of 16 KiB"),
        ("command = ['yes']", "`yes` printed more than 16 MiB"),
    ] {
        load(&sandbox, &server, &format!("[[seed.setup]]\n{step}"), "--allow-writes").expect(4, message);
        assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty());
    }
}

/// A target without a database, whose server is a shell script.
fn serve_by(sandbox: &Sandbox, script: &str) {
    let server = format!("[server]\ncommand = ['sh', '-c', '{script}']\nready = '/'");
    fs::write(sandbox.path("target.toml"), format!("{BARE}{server}")).unwrap();
}

#[test]
fn a_log_past_its_limit_stops_the_run_and_is_cut() {
    let sandbox = Sandbox::new();
    // The file has a hole, and so takes no room.
    serve_by(&sandbox, "echo start; truncate -s 5G /dev/stdout; sleep 300");
    sandbox.run("run tiny.toml --target target.toml", &[]).expect(4, "server.log grew past 4 GiB");
    let log = sandbox.newest_run().join("server.log");
    assert!(log.metadata().unwrap().len() <= 1 << 20 && fs::read(log).unwrap().starts_with(b"start"));
    assert!(sandbox.processes().is_empty());
}

#[test]
fn a_disk_that_takes_no_more_is_an_error_and_keeps_no_half_corpus_or_unmasked_log() {
    let sandbox = Sandbox::new();
    // A limit on the size of files fails a write as a full disk does, and needs no mount.
    let with_little_room = |line: &str| {
        let (mut shell, script) =
            (sandbox.program("sh"), format!("trap '' XFSZ; ulimit -S -f 1000; exec \"$0\" {line}"));
        Running::start(shell.args(["-c", &script, env!("CARGO_BIN_EXE_searchbench")])).finish()
    };
    with_little_room("gen smoke --set corpus.part_messages=20000").expect(4, "cannot write messages/part-00000");
    assert!(sandbox.list("artifacts").is_empty());
    with_little_room("gen tiny.toml > /dev/full").expect(4, "cannot write to standard output");
    sandbox.run("run tiny.toml --artifacts tiny.toml/below", &[]).expect(4, "cannot create");

    serve_by(&sandbox, "ulimit -S -f unlimited; head -c 2000000 /dev/zero");
    with_little_room("run tiny.toml --target target.toml").expect(4, "a log that cannot be masked is removed");
    assert_eq!(sandbox.newest_results()["verdict"], "error");
    assert!(!sandbox.newest_run().join("server.log").exists());
}

#[test]
fn a_connection_that_is_lost_in_a_copy_is_an_error_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let fatal_row = "target.load.before=[{sql='ALTER TABLE messages \
                     ADD CHECK (thread_seq < 100 OR pg_terminate_backend(pg_backend_pid()))'}]";
    sandbox.run("load tiny.toml", &[fatal_row]).expect(4, "loading messages failed at messages/part-");
    assert!(sandbox.processes().is_empty() && sandbox.list("tmp").is_empty());
    sandbox.run("replay tiny.toml", &[]).expect(2, "this corpus is not loaded");
}

#[test]
fn two_runs_in_one_folder_both_pass_and_leave_one_corpus() {
    let sandbox = Sandbox::new();
    for run in [(); 2].map(|()| Running::start(&mut sandbox.command("run tiny.toml", &[SHORT]))) {
        run.finish().expect(0, "verdict: pass");
    }
    assert_eq!(["artifacts", "artifacts/runs", "tmp"].map(|folder| sandbox.list(folder).len()), [2, 2, 0]);
}

#[test]
#[ignore = "make test-scenarios"]
fn a_kill_in_any_stage_is_no_pass_and_the_next_run_clears_up() {
    let sandbox = Sandbox::new();
    for (line, set, _) in STAGES {
        let mut run = Running::start(&mut sandbox.command("run tiny.toml", &[set]));
        run.until(line);
        run.signal(Signal::SIGKILL);
        run.finish();
        eventually("its children end", || sandbox.processes().is_empty());
        assert_eq!(sandbox.newest_results()["verdict"], "error", "{line}");
        sandbox.run("run tiny.toml", &[SHORT]).expect(0, "verdict: pass");
        let is_partial = |path: &std::path::PathBuf| path.to_string_lossy().contains("partial");
        assert!(sandbox.list("tmp").is_empty() && !sandbox.list("artifacts").iter().any(is_partial), "{line}");
    }
}

#[test]
#[ignore = "make test-scenarios"]
fn a_database_that_falls_silent_ends_the_run_and_the_next_command_mends_it() {
    let (sandbox, postgres) = (Sandbox::new(), Postgres::start());
    drop(Server::start(postgres.url(), &[]));
    let (line, definitions) = (format!("load tiny.toml --database-url {}", postgres.url()), postgres.definitions());
    let run = Running::start(&mut sandbox.command(&line, &[STALLED_LOAD]));
    eventually("the load stalls", || postgres.sql(SLEEPING) == ["1"]);
    let backends = postgres.sql("SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'searchbench-%'");
    let signal = |signal| backends.iter().for_each(|pid| kill(Pid::from_raw(pid.parse().unwrap()), signal).unwrap());
    signal(Signal::SIGSTOP);
    let ended = run.finish();
    signal(Signal::SIGCONT);
    ended.expect(4, "the database has not answered for 60s");
    eventually("its statement ends", || postgres.sql(SLEEPING) == ["0"]);
    sandbox.run(&line, &[]).expect(0, "verdict: pass");
    assert_eq!(postgres.definitions(), definitions);
}

#[test]
#[ignore = "make test-scenarios"]
fn a_list_of_messages_without_an_end_is_an_error() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        if !search.request.url().path().ends_with("/messages") {
            return Json(search.forward().await).into_response();
        }
        format!(r#"{{"items": [{{"thread_seq": {}, "content": "{}"}}]}}"#, search.nth, "a".repeat(4_000_000))
            .into_response()
    });
    let scratch_as_a_search = "target.operations.list_messages.get=\
                               /{{ 'search' if 'scratch' in channel.name else 'api' }}/v1/threads/{{ thread.id }}/messages";
    loaded.replay(&proxy, &[SHORT, scratch_as_a_search]).expect(4, "has no end within 1024 MiB");
}

#[test]
fn a_server_behind_a_wrapper_gets_the_time_to_save_its_data() {
    let sandbox = Sandbox::new();
    let server = "trap 'sleep 1; touch flushed; exit' TERM; touch started; sleep 300 & wait";
    fs::write(sandbox.path("inner.sh"), server).unwrap();
    serve_by(&sandbox, "sh inner.sh; true");
    let run = Running::start(&mut sandbox.command("run tiny.toml --target target.toml", &[]));
    eventually("the server runs", || sandbox.path("started").exists());
    run.signal(Signal::SIGINT);
    run.finish().expect(3, "interrupted");
    assert!(sandbox.path("flushed").exists());
}

#[test]
#[ignore = "make test-scenarios"]
fn a_server_has_a_minute_to_stop_and_is_then_killed() {
    let stopping = ["sleep 30; touch flushed; exit", "touch asked; sleep 300"].map(|on_term| {
        let sandbox = Sandbox::new();
        serve_by(&sandbox, &format!("trap \"{on_term}\" TERM; touch started; sleep 300 & wait"));
        let run = Running::start(&mut sandbox.command("run tiny.toml --target target.toml", &[]));
        eventually("the server runs", || sandbox.path("started").exists());
        let since = Instant::now();
        run.signal(Signal::SIGINT);
        (sandbox, run, since)
    });
    for ((sandbox, run, since), (trace, seconds)) in stopping.into_iter().zip([("flushed", 30), ("asked", 60)]) {
        run.finish().expect(3, "interrupted");
        assert!(sandbox.path(trace).exists() && (seconds..300).contains(&since.elapsed().as_secs()), "{trace}");
        eventually("the server is gone", || sandbox.processes().is_empty());
    }
}

#[test]
#[ignore = "make test-scenarios"]
fn a_batch_past_its_limit_is_refused_and_not_sent() {
    let sandbox = Sandbox::new();
    let server = Scripted::start(|_, _| async { Json(json!({})) });
    let long_lines = BARE.replace("{{ message.content }}", &"a".repeat(900_000)).replace("batch = 150", "batch = 400");
    fs::write(sandbox.path("target.toml"), long_lines).unwrap();
    let line = format!("load tiny.toml --target target.toml --url {} --allow-writes", server.url);
    sandbox.run(&line, &[]).expect(2, "a batch has more than 256 MiB; lower `batch`");
    assert!(server.requests("/bulk").is_empty());
}

#[test]
fn a_member_with_the_name_that_serde_json_reserves_is_read_like_any_other() {
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        let mut answer = search.forward().await;
        answer["debug"] = json!({ "$serde_json::private::RawValue": 7 });
        Json(answer)
    });
    let schema = json!({ "additionalProperties": true });
    fs::write(loaded.sandbox.path("anything.json"), schema.to_string()).unwrap();
    let reads_the_tree = "target.operations.search={schema='anything.json', expect='answer.debug | length == 1'}";
    loaded.replay(&proxy, &[SHORT, "read_back.threads=1", reads_the_tree]).expect(0, "");
}

//! Secrets are planted, and found in no output.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::rig::{Finished, Loaded, OWNER_TOKEN, Proxy, Running, Sandbox, Scripted, eventually};
use crate::targets::steps::BARE;

/// What a target takes from the environment, by either spelling.
const FROM_ENV: [(&str, &str); 2] =
    [("PLANTED_KEY", "47114711-4711-4711-8711-471147114711"), ("PLANTED_TENANT", "planted-4712-tenant")];
const SENT_HEADERS: &str = r#"{X-Key="{{ env.PLANTED_KEY }}", X-Tenant="{{ env['PLANTED_TENANT'] }}"}"#;
/// The reference server, once it has printed its environment.
const TALKATIVE: &str = r#"target.server.command=['sh', '-c', 'env; exec "$0" serve --listen "$1"', '{{ searchbench }}', '127.0.0.1:{{ port }}']"#;

fn files_below(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_below(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// What `load` kept, which is there to hold secrets.
fn kept(sandbox: &Sandbox) -> (PathBuf, Value) {
    let file = sandbox.list("artifacts/loads")[0].join("state.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    let state = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    (file, state)
}

fn user_tokens(state: &Value) -> impl Iterator<Item = &str> {
    state["loaded"]["captures"]["users"].as_array().unwrap().iter().map(|user| user["token"].as_str().unwrap())
}

/// What the commands printed, every report of every run, and each file of the runs, with its Parquet decoded.
fn all_output(sandbox: &Sandbox, mut outputs: Vec<Finished>) -> String {
    for run in sandbox.list("artifacts/runs").iter().map(|run| run.display()) {
        for format in ["table", "json", "markdown", "html", "junit", "bencher"] {
            outputs.push(sandbox.run(&format!("report {run} --format {format}"), &[]).expect(0, ""));
        }
        outputs.push(sandbox.run(&format!("baseline {run} --output {run}/baseline.json"), &[]));
    }
    let histories = format!("FROM '{}'", sandbox.path("artifacts/runs/*/history/*.parquet").display());
    let mut all = json!(sandbox.duckdb(&histories)).to_string();
    all.extend(outputs.into_iter().flat_map(|output| [output.stdout, output.stderr]));
    for file in files_below(sandbox.path("artifacts/runs")) {
        all += &String::from_utf8_lossy(&fs::read(file).unwrap());
    }
    all
}

#[test]
fn no_secret_or_content_reaches_the_output_of_a_run_with_its_own_database() {
    let sandbox = Sandbox::new();
    let mut outputs = vec![sandbox.run("load tiny.toml", &[TALKATIVE]).expect(0, "")];
    outputs.push(sandbox.run("replay tiny.toml --json", &[TALKATIVE]).expect(0, ""));
    let token_in_path = "target.operations.read_thread.get=/{{ user.token }}";
    outputs.push(sandbox.run("replay tiny.toml", &[token_in_path]).expect(1, "answered 404"));
    let broken_row = "target.load.before=[{sql='ALTER TABLE messages ADD CHECK (version = 2)'}]";
    outputs.push(sandbox.run("run tiny.toml", &[broken_row]).expect(4, "violates check constraint"));

    let ((_, state), all) = (kept(&sandbox), all_output(&sandbox, outputs));
    let contents = sandbox.duckdb("SELECT left(content, 20) AS start FROM messages WHERE length(content) > 20");
    let private = [&state["secrets"]["owner_token"], &state["storage"]["local"]["password"]].into_iter();
    let private = private.chain(contents.iter().map(|row| &row["start"])).map(|text| text.as_str().unwrap());
    assert!(all.contains("SEARCHBENCH_OWNER_TOKEN=[secret]"));
    for text in private.chain(user_tokens(&state)) {
        assert!(!all.contains(text), "{text}");
    }
}

#[test]
fn no_secret_that_a_server_echoes_reaches_the_output() {
    let loaded @ Loaded { sandbox, postgres, .. } = &Loaded::start();
    let proxy = Proxy::start(loaded, |search| async move {
        let header = ["authorization", "x-key", "x-tenant"][search.nth % 3];
        let secret = search.request.headers()[header].to_str().unwrap().replace("Bearer ", "");
        match search.nth / 3 % 4 {
            0 => (StatusCode::INTERNAL_SERVER_ERROR, [("x-echo", secret.clone())], secret).into_response(),
            1 => Json(json!({ "items": [{ "id": secret, "message": { "id": secret } }] })).into_response(),
            2 => Json(json!({ "items": [], "next_cursor": secret, "candidates_capped": false, &secret: 1 }))
                .into_response(),
            _ => secret.into_response(),
        }
    });
    let run = |line: &str, sets: &[&str]| Running::start(sandbox.command(line, sets).envs(FROM_ENV)).finish();
    let (headers, short) = (format!("target.headers.user={SENT_HEADERS}"), "read_back.threads=1");
    let mut outputs = vec![run(&format!("replay tiny.toml --url {}", proxy.url), &[&headers, short]).expect(1, "")];

    let (state_file, state) = kept(sandbox);
    let talkative = format!("target.server.command=['sh', '-c', 'cat {}; env | grep PLANTED']", state_file.display());
    outputs.push(run("replay tiny.toml", &[&headers, &talkative]).expect(4, "PLANTED_KEY=[secret]"));

    let refuser = Scripted::start(|_, _| async { (StatusCode::FORBIDDEN, format!("unknown: {FROM_ENV:?}")) });
    fs::write(sandbox.path("target.toml"), format!("{BARE}[headers]\nowner = {SENT_HEADERS}")).unwrap();
    for (verb, code) in [("load tiny.toml", 4), ("doctor", 1)] {
        let line = format!("{verb} --target target.toml --url {} --allow-writes", refuser.url);
        outputs.push(run(&line, &[]).expect(code, r#""PLANTED_TENANT", "[secret]""#));
    }

    let all = all_output(sandbox, outputs);
    assert!(all.contains(r#""hits":["[secret]"]"#) && all.contains(r#""token": "[secret]""#));
    let password = postgres.url().split([':', '@']).nth(2).unwrap();
    for secret in [OWNER_TOKEN, password].into_iter().chain(FROM_ENV.map(|(_, value)| value)).chain(user_tokens(&state))
    {
        assert!(!all.contains(secret), "{secret}");
    }
}

#[test]
fn an_unmasked_log_is_never_among_the_artifacts_however_a_run_or_doctor_ends() {
    let sandbox = Sandbox::new();
    let server = "[server]\ncommand = ['sh', '-c', 'env; touch printed; sleep 300']\nready = '/'\n\
                  env.TENANT = '{{ env.PLANTED_TENANT }}'";
    fs::write(sandbox.path("target.toml"), format!("{BARE}{server}")).unwrap();
    let files_with = |text: &str| {
        let has_text = |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text);
        files_below(sandbox.path("artifacts")).into_iter().filter(has_text).count()
    };
    for verb in ["run tiny.toml", "doctor"] {
        for signal in [Signal::SIGKILL, Signal::SIGHUP, Signal::SIGQUIT] {
            let run = Running::start(sandbox.command(&format!("{verb} --target target.toml"), &[]).envs(FROM_ENV));
            eventually("the server has printed", || fs::remove_file(sandbox.path("printed")).is_ok());
            assert_eq!(files_with(FROM_ENV[1].1), 0, "during {verb}");
            run.signal(signal);
            run.finish();
            assert_eq!(files_with(FROM_ENV[1].1), 0, "after {signal} to {verb}");
        }
    }
    assert_eq!(files_with("TENANT=[secret]"), 3);
    assert!(sandbox.list("tmp").is_empty());
}

#[test]
fn credentials_that_a_target_spells_out_reach_no_output() {
    let sandbox = Sandbox::new();
    let refuser = Scripted::start(|_, _| async {
        (StatusCode::FORBIDDEN, "planted-bearer planted-cookie planted-header planted-path planted-query planted-body")
    });
    let literals = r#"
        [headers.owner]
        Authorization = "Bearer planted-bearer"
        Cookie = "sid=planted-cookie; b=planted-{{ 6 * 7 }}"
        X-Api-Key = "planted-header"
        X-Tenant = "shown-tenant"
        [[seed.setup]]
        post = "/login?access_token=planted-path"
        query.api_key = "planted-query"
        json = { user = { password = "planted-body" }, secret = "pl4nt", primaryKey = "shown_field" }"#;
    fs::write(sandbox.path("target.toml"), format!("{BARE}{literals}")).unwrap();
    let flags = format!("--target target.toml --url {} --allow-writes", refuser.url);
    let doctor = sandbox.run(&format!("doctor {flags}"), &[]).expect(1, "shown-tenant").expect(1, "shown_field");
    let load = sandbox.run(&format!("load tiny.toml {flags}"), &[]).expect(4, "403");
    let saved = files_below(sandbox.path("artifacts/runs")).into_iter().map(|file| fs::read_to_string(file).unwrap());
    for text in saved.chain([doctor.stdout, doctor.stderr, load.stdout, load.stderr]) {
        assert!(!text.contains("planted") && !text.contains("pl4nt"), "{text}");
    }
}

#[test]
fn a_literal_token_is_masked_in_a_curl_command_and_in_the_servers_log() {
    let sandbox = Sandbox::new();
    let sets = [
        "phases={prefix=false, probe=false}",
        "read_back.threads=1",
        "target.operations.search.query.access_token=planted-query",
        "target.headers.user.Cookie=sid=planted-cookie; user={{ user.token }}",
        "target.server.env.MAIL_PASSWORD=planted-setting",
        TALKATIVE,
    ];
    let run = sandbox.run("run tiny.toml --json --fault leak", &sets).expect(1, r#"access_token='\"$TOKEN\""#);
    assert!(!run.stdout.contains("planted"), "{}", run.stdout);
    let log = fs::read_to_string(sandbox.newest_run().join("server.log")).unwrap();
    assert!(log.contains("MAIL_PASSWORD=[secret]"), "{log}");
}

#[test]
fn an_error_in_a_target_file_quotes_no_credential() {
    let sandbox = Sandbox::new();
    for (set, cause) in [
        ("target.headers.owner=Bearer planted-4711", "invalid type"),
        ("target.operations.search.get=search?token=planted-4711", "with a slash"),
        ("target.headers.owner.Authorization=Token planted-4711{{ 1 | first }}", "cannot get first item"),
    ] {
        let doctor = sandbox.run("doctor", &[set]).expect(2, cause).expect(2, "[secret]");
        assert!(!(doctor.stdout + &doctor.stderr).contains("planted"), "{set}");
    }
}

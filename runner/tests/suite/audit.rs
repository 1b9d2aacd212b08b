//! Audits of a reference server that was filled through its API, as somebody's staging server would be.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use reqwest::Method;
use serde_json::{Value, json};

use crate::rig::{Finished, Loaded, OWNER_TOKEN, Postgres, Proxy, Running, Sandbox, Server};

const QUICKLY: [&str; 3] = ["replay.rate=60", "replay.window_s=0.4", "target.operations.read_item.rate=1000"];

/// A server with two spaces. The first account may read both. The second may read one, and one message of the other.
struct Staging {
    loaded: Loaded,
    tokens: [String; 2],
}

impl Staging {
    fn start() -> Self {
        let postgres = Postgres::start();
        let server = Server::start(postgres.url(), &["--no-rate-limits"]);
        let loaded = Loaded { server, postgres, sandbox: Sandbox::new() };
        let tokens = fill(&loaded);
        loaded.sandbox.run("init --audit --from reference", &[]).expect(0, "searchbench audit scenario.toml");
        fs::write(loaded.sandbox.path("queries.txt"), "harbour\nlighthouse\nunheard\n-declined\n").unwrap();
        Self { loaded, tokens }
    }

    fn audit(&self, url: &str, flags: &str, sets: &[&str]) -> Finished {
        let line = format!("audit scenario.toml --target . --url {url} {flags}");
        let mut command = self.loaded.sandbox.command(&line, &[&QUICKLY, sets].concat());
        Running::start(command.envs(["FIRST_TOKEN", "SECOND_TOKEN"].into_iter().zip(&self.tokens))).finish()
    }
}

/// Returns the tokens of the two accounts.
fn fill(loaded: &Loaded) -> [String; 2] {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let call = |method: Method, token: &str, path: String, body: Value| {
        let request = client.request(method, format!("{}/api/v1/{path}", loaded.server.url)).bearer_auth(token);
        let request = request.header("content-type", "application/json").body(body.to_string());
        let answer = async { request.send().await?.error_for_status()?.bytes().await };
        serde_json::from_slice::<Value>(&loaded.postgres.runtime.block_on(answer).unwrap()).unwrap_or_default()
    };
    let text = |json: &Value, member: &str| json[member].as_str().unwrap().to_owned();
    let [first, second] = ["first", "second"].map(|name| {
        let user = call(
            Method::POST,
            OWNER_TOKEN,
            "users".into(),
            json!({ "name": name, "email": format!("{name}@example.com") }),
        );
        let enrolled = call(Method::POST, "", "enrollments".into(), json!({ "code": user["enrollment_code"] }));
        (text(&user, "id"), text(&enrolled, "token"))
    });
    let [open, closed] = [("open", vec![&first, &second]), ("closed", vec![&first])].map(|(name, readers)| {
        let space = text(&call(Method::POST, OWNER_TOKEN, "spaces".into(), json!({ "name": name })), "id");
        for (user, _) in readers {
            call(Method::PUT, OWNER_TOKEN, format!("spaces/{space}/grants/{user}"), json!({ "level": "write" }));
        }
        let channel = json!({ "name": name, "kind": "text" });
        text(&call(Method::POST, OWNER_TOKEN, format!("spaces/{space}/channels"), channel), "main_thread_id")
    });
    let write = |thread: &str, content: &str| {
        let message = json!({ "content": content, "client_msg_id": uuid::Uuid::now_v7() });
        text(&call(Method::POST, &first.1, format!("threads/{thread}/messages"), message), "id")
    };
    for nth in 0..30 {
        write(if nth % 3 == 0 { &open } else { &closed }, "Confidential harbour report");
    }
    for (user, _) in [&first, &second] {
        let message = write(&closed, "Confidential lighthouse report");
        call(Method::PUT, OWNER_TOKEN, format!("messages/{message}/shares/{user}"), json!({}));
    }
    [first.1, second.1]
}

#[test]
fn a_right_server_passes_after_searches_and_reads_alone_and_gates_against_a_baseline() {
    let staging = Staging::start();
    let sandbox = &staging.loaded.sandbox;
    let sent = Arc::new(Mutex::new(BTreeSet::new()));
    let seen = sent.clone();
    let proxy = Proxy::rewriting(&staging.loaded, move |passed| {
        let path = passed.url.path();
        let route = path.strip_suffix(&path[path.len().saturating_sub(36)..]).filter(|route| !route.is_empty());
        seen.lock().unwrap().insert(format!("{} {}", passed.method, route.unwrap_or(path)));
        passed.into_response()
    });
    let run = staging.audit(&proxy.url, "--json", &[]).expect(0, "");
    assert_eq!(Vec::from_iter(sent.lock().unwrap().clone()), ["GET /api/v1/messages/", "GET /api/v1/search"]);
    assert!(run.metric("log.refused_reads") > 10.0 && run.metric("log.compared_share") > 0.5);
    assert_eq!(run.metric("log.declined_share"), 0.25);
    crate::documents::assert_results_fit_their_schema(&run.results());

    let folder = sandbox.newest_run();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    for file in ["results.json", "report.html", "record.json", "history/observations.jsonl"] {
        let text = fs::read_to_string(folder.join(file)).unwrap();
        assert!(!["harbour", "Confidential", &staging.tokens[0]].iter().any(|word| text.contains(word)), "{file}");
    }
    assert_eq!(sandbox.run(&format!("verify {} --json", folder.display()), &[]).results(), run.results());
    sandbox.run(&format!("baseline {}", folder.display()), &[]).expect(0, "");
    let compared =
        staging.audit(&proxy.url, "--baseline baseline.json", &["budgets.quick={metric='log.p50_ms', max=0.001}"]);
    compared
        .expect(1, "audit of reference as first, second")
        .expect(1, "compared with the run")
        .expect(1, "above 0.001");
}

#[test]
fn faults_of_rights_are_caught_with_a_command_that_asks_again() {
    let staging = Staging::start();
    for (fault, kind) in [("leak", "leak"), ("any-share", "leak"), ("post-filter", "missing_hit")] {
        let server = Server::start(staging.loaded.postgres.url(), &["--no-rate-limits", "--fault", fault]);
        let run = staging.audit(&server.url, "--json", &[]).expect(1, "");
        assert_eq!(run.findings(), [format!("{kind} in log")], "{fault}");
        let example = &run.results()["findings"][0]["examples"][0];
        let query = example["query"].as_str().unwrap();
        assert!(example["searcher"] == "second" && ["harbour", "lighthouse"].contains(&query), "{example}");
        assert!(
            example["curl"].as_str().unwrap().contains(&format!("\"$TOKEN\" '{}/api/v1/search?q={query}", server.url))
        );
        let folder = staging.loaded.sandbox.newest_run();
        assert_eq!(
            staging.loaded.sandbox.run(&format!("verify {} --json", folder.display()), &[]).results(),
            run.results()
        );
    }
}

#[test]
fn a_refusal_that_does_not_last_is_no_finding_and_equal_rights_prove_nothing() {
    let staging = Staging::start();
    let has_refused = Arc::new(AtomicBool::new(false));
    let proxy = Proxy::rewriting(&staging.loaded, move |passed| {
        let is_refused =
            !passed.is_search() && passed.status.is_success() && !has_refused.swap(true, Ordering::Relaxed);
        if is_refused { StatusCode::NOT_FOUND.into_response() } else { passed.into_response() }
    });
    staging.audit(&proxy.url, "", &[]).expect(0, "1 suspects were cleared");

    let url = &staging.loaded.server.url;
    let second_session = "target.accounts.second={token='{{ env.FIRST_TOKEN }}', device='phone'}";
    staging.audit(url, "", &[second_session]).expect(3, "no account was refused");
    staging.audit(url, "", &["target.operations.read_item.get=/nowhere/{{ id }}"]).expect(3, "no account could read");
}

#[test]
fn a_read_may_name_members_of_its_hit_and_refuse_in_its_body() {
    let staging = Staging::start();
    let proxy = Proxy::rewriting(&staging.loaded, |passed| {
        let is_refused = !passed.is_search() && !passed.status.is_success();
        if is_refused { r#"{"data":null}"#.into_response() } else { passed.into_response() }
    });
    let by_hit = "target.operations.read_item.get=/api/v1/messages/{{ hit.message.id }}";
    staging.audit(&proxy.url, "", &[by_hit, "target.operations.read_item.shown=answer.id == id"]).expect(0, "");
}

#[test]
fn what_cannot_work_or_might_write_is_refused_at_once() {
    let staging = Staging::start();
    let url = &staging.loaded.server.url;
    for (set, remedy) in [
        ("target.accounts.second.token=void-token", "the status is 401 Unauthorized; check its token"),
        ("target.accounts.second.token={{ env.FIRST_TOKEN }}", "the same account as `first`"),
        ("target.operations.search.get=/search", "the status is 404; check --url"),
        ("target.operations.read_item.get=/api/v1/messages/{{ hit.number }}", "This hit has: hit.kind, hit.message.id"),
        ("target.operations.read_item.get=/api/{{ '..' }}/{{ id }}", "`..` cannot be a part of a path"),
        ("target.operations.read_item.get=/api/v1/me", "send `id` or `hit`"),
        ("target.operations.read_item=false", "add the request that reads one item"),
        ("target.operations.next_page.delete=/api/v1/search", "only searches and reads"),
        ("target.operations.delete_message.delete=/api/v1/messages/1", "an audit has no use for this"),
        ("target.seed.setup=[{command=['true']}]", "an audit has no use for this"),
        ("target.headers.user.Authorization=Bearer {{ env.FIRST_TOKEN }}", "all accounts would send the same"),
        ("target.accounts.second=false", "accounts"),
        ("target.rate_limit.per_minute=60", "rate limit"),
        ("phases.probe={kind='probe'}", "an audit has one phase"),
        ("replay.window_s=2000", "requests in an audit"),
    ] {
        staging.audit(url, "", &[set]).expect(2, remedy);
    }
    let sandbox = &staging.loaded.sandbox;
    sandbox.run(&format!("audit --target reference --url {url}"), &[]).expect(2, "`searchbench init --audit`");
    sandbox.run("run tiny.toml --target .", &[]).expect(2, "this is for `searchbench audit`");
}

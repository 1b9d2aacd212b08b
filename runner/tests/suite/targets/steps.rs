//! Steps and loads, against a scripted server.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde_json::{Value, json};

use crate::rig::{Finished, Sandbox, Scripted};

/// A target whose search never finds anything, so a load that gets so far ends as `inconsistent`.
pub const BARE: &str = r#"
format = 1
name = "scripted"
operations.search = { get = "/search", hits = "$.hits[*]", page_size = 20 }
[load.http]
searchable_timeout_s = 0
messages = [{ post = "/bulk", lines = [{ index = "{{ message.index | int }}" }, "{{ message.content }}"], batch = 150 }]
"#;
const LOADED: &str = "the load is not searchable";

pub fn load(sandbox: &Sandbox, server: &Scripted, more: &str, flags: &str) -> Finished {
    std::fs::write(sandbox.path("target.toml"), format!("{BARE}{more}")).unwrap();
    sandbox.run(&format!("load tiny.toml --target target.toml --url {} {flags}", server.url), &[])
}

fn ok(json: Value) -> Response {
    Json(json).into_response()
}

#[test]
fn a_running_server_is_written_to_only_if_it_shows_no_content_or_the_user_insists() {
    let (sandbox, server) = (Sandbox::new(), Scripted::start(|_, _| async { ok(json!({ "rows": 1 })) }));
    load(&sandbox, &server, "", "").expect(2, "--allow-writes");
    let empty = |rows| format!("[empty]\nget = '/count'\nexpect = 'answer.rows == {rows}'");
    for flags in ["", "--allow-writes"] {
        let refused = load(&sandbox, &server, &empty(0), flags).expect(2, "does not show that it is empty");
        assert!(!refused.stderr.contains("\"rows\""), "{}", refused.stderr);
    }
    assert_eq!(server.requests("/"), server.requests("/count"));
    load(&sandbox, &server, &empty(1), "").expect(1, LOADED);
}

#[test]
fn an_empty_database_speaks_for_a_running_server_only_if_seeding_ties_the_two() {
    let (sandbox, server) = (Sandbox::new(), Scripted::start(|_, _| async { ok(json!({})) }));
    let flags = format!("--database-url {}", server.url.replace("http", "postgresql"));
    let attempt = |seed| load(&sandbox, &server, &format!("[database]\ncontent.rows = 'true'\n[seed]\n{seed}"), &flags);
    for seed in ["", "setup = [{ post = '/a' }]", "user = [{ set.token = 'a' }]"] {
        attempt(seed).expect(2, "nothing can show that the server at --url is empty");
    }
    attempt("user = [{ post = '/a' }]").expect(4, "cannot connect to the database");
    assert!(server.requests("/").is_empty());
}

#[test]
fn doctor_masks_the_credentials_in_an_answer_that_no_step_captured() {
    let sandbox = Sandbox::new();
    let server =
        Scripted::start(|_, _| async { ok(json!({ "hits": [], "user": [{ "SessionKey": "planted-4711" }] })) });
    std::fs::write(sandbox.path("target.toml"), BARE).unwrap();
    let line = format!("doctor --target target.toml --url {} --allow-writes", server.url);
    let report = sandbox.run(&line, &[]).expect(1, r#""SessionKey":"[secret]""#);
    assert!(!(report.stdout + &report.stderr).contains("planted-4711"));
}

#[test]
fn a_misspelled_path_to_a_cap_flag_or_cursor_is_refused_and_an_absent_member_is_not() {
    let sandbox = Sandbox::new();
    let server =
        Scripted::start(|_, _| async { ok(json!({ "hits": [1500, 1501], "capped": false, "prev_page": null })) });
    for (set, code, message) in [
        (
            "capped=$.caped",
            2,
            "`operations.search.capped`: the answer has no such value at `$.caped`; did you mean `$.capped`?",
        ),
        ("cursor=$.prevPage", 2, "did you mean `$.prev_page`?"),
        ("cursor=$.next_page", 0, "verdict: pass"),
    ] {
        let flags =
            format!("--allow-writes --set target.operations.search.hit_ids=index --set target.operations.search.{set}");
        load(&sandbox, &server, "", &flags).expect(code, message);
    }
}

#[test]
fn a_failed_step_does_not_show_the_token_in_its_answer() {
    let server = Scripted::start(|_, _| async { ok(json!({ "state": "locked", "token": "planted-4711-secret" })) });
    let step = "[[seed.user]]\npost = '/login'\nexpect = \"answer.state == 'open'\"\ncapture.token = '$.token'";
    let failed = load(&Sandbox::new(), &server, step, "--allow-writes").expect(4, "locked");
    assert!(!(failed.stdout + &failed.stderr).contains("planted-4711"));
}

#[test]
fn batches_hold_each_live_message_once_and_a_failed_item_stops_the_load() {
    let sandbox = Sandbox::new();
    let server = Scripted::start(|_, earlier| async move { ok(json!({ "errors": earlier > 20 })) });
    load(&sandbox, &server, "", "--allow-writes").expect(1, LOADED);
    let mut sent = HashSet::new();
    for request in server.requests("/bulk") {
        let lines: Vec<Value> = request.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(lines.len() <= 300 && request.ends_with('\n'));
        assert!(lines.chunks(2).all(|row| sent.insert(json!({ "index": row[0]["index"], "content": row[1] }))));
    }
    let live = sandbox.duckdb("SELECT message_index AS index, content FROM messages WHERE NOT deleted");
    assert!(live.iter().all(|row| sent.contains(row)) && sent.len() == live.len() + 2);

    let strict = "--allow-writes --set target.load.http.messages.0.expect=answer.errors==false";
    load(&sandbox, &server, "", strict)
        .expect(4, "does not hold: {\"errors\":true}")
        .expect(4, "the batch from message ");
}

#[test]
fn the_messages_that_show_the_index_to_be_complete_are_sent_after_those_of_the_lab() {
    let server = Scripted::start(|_, _| async { ok(json!({})) });
    let flags = "--allow-writes --set lab.enabled=true --set phases.checks={kind='checks'}";
    load(&Sandbox::new(), &server, "", flags).expect(1, LOADED);
    let first_index = |batch: &String| {
        let row: Value = serde_json::from_str(batch.lines().nth(1).unwrap()).unwrap();
        row["index"].as_u64().unwrap()
    };
    // The corpus has 1,500 messages. The two of the scratch space have the next indexes, and then the lab's.
    let batches = Vec::from_iter(server.requests("/bulk").iter().map(first_index));
    assert!(batches.ends_with(&[1502, 1500]), "{batches:?}");
}

#[test]
fn steps_wait_out_a_limit_poll_run_commands_and_pass_values_on() {
    let server = Scripted::start(|path, earlier| async move {
        match (path.as_str(), earlier) {
            ("/tasks", 0) => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response(),
            ("/tasks", _) => (StatusCode::ACCEPTED, [("x-task", "7")]).into_response(),
            ("/tasks/7", 0..3) => ok(json!({ "state": "queued" })),
            _ => ok(json!({ "state": "done" })),
        }
    });
    let steps = r#"
        [[seed.setup]]
        post = "/tasks"
        capture_headers = { task = "X-Task" }
        [[seed.setup]]
        get = "/tasks/{{ setup.task }}"
        expect = "answer.state != 'failed'"
        until = "answer.state == 'done'"
        [[seed.setup]]
        command = ["printf", '{"word": "%s"}', "$(a b) {{ setup.task }}"]
        capture = { word = "$.word" }
        [[seed.grant]]
        when = "user.name == 'searcher-01'"
        each_channel = true
        put = "/grants"
        form = { word = "{{ setup.word }}", channel = "{{ channel.name }}", of = "{{ channels_of(user) | length }}" }"#;
    let start = Instant::now();
    load(&Sandbox::new(), &server, steps, "--allow-writes --set target.seed.concurrency=1").expect(1, LOADED);
    assert!(start.elapsed() > Duration::from_secs(1));
    assert_eq!((server.requests("/tasks ").len(), server.requests("/tasks/7").len()), (2, 4));
    let grant = |channel| format!("/grants \nword=%24%28a%20b%29%207&channel={channel}&of=4");
    assert_eq!(server.requests("/grants"), ["text-01-1", "forum-01-1", "text-03-1", "forum-03-1"].map(grant));
}

#[test]
fn cookies_are_captured_without_their_attributes() {
    let cookies = ["theme=dark; Path=/", "sid=a=b; Expires=Wed, 21 Oct 2099 07:28:00 GMT; HttpOnly"];
    let server = Scripted::start(move |_, _| async move {
        (AppendHeaders(cookies.map(|cookie| ("set-cookie", cookie))), ok(json!({})))
    });
    let sandbox = Sandbox::new();
    for (capture, sent) in
        [("capture_headers.got = 'Set-Cookie'", "theme=dark; sid=a=b"), ("capture_cookies.got = 'sid'", "a=b")]
    {
        let steps = format!(
            "[[seed.setup]]\npost = '/login'\n{capture}\n\
             [[seed.setup]]\nget = '/use'\nheaders.Authorization = '{{{{ setup.got }}}}'"
        );
        load(&sandbox, &server, &steps, "--allow-writes").expect(1, LOADED);
        assert_eq!(server.requests("/use").pop().unwrap(), format!("/use {sent}\n"));
    }
    let misspelled = "[[seed.setup]]\npost = '/login'\ncapture_cookies.got = 'them'";
    load(&sandbox, &server, misspelled, "--allow-writes").expect(2, "no cookie `them`; did you mean `theme`?");
}

#[test]
fn a_rate_limit_may_name_its_end_as_a_date_by_the_clock_of_the_server() {
    let server = Scripted::start(|path, earlier| async move {
        let now = SystemTime::now() - Duration::from_secs(86_400);
        let wait = Duration::from_secs(if path == "/long" { 3600 } else { 1 });
        let dates = [("date", now), ("retry-after", now + wait)].map(|(name, at)| (name, httpdate::fmt_http_date(at)));
        let is_limited = earlier == 0 && matches!(path.as_str(), "/long" | "/short");
        if is_limited { (StatusCode::TOO_MANY_REQUESTS, dates).into_response() } else { ok(json!({})) }
    });
    let sandbox = Sandbox::new();
    load(&sandbox, &server, "[[seed.setup]]\nget = '/long'", "--allow-writes").expect(4, "rate limit does not lift");
    load(&sandbox, &server, "[[seed.setup]]\nget = '/short'", "--allow-writes").expect(1, LOADED);
}

#[test]
fn a_json_path_may_match_and_search_by_regular_expressions() {
    let keys = json!({ "keys": [{ "name": "admin key", "id": "1" }, { "name": "search key", "id": "2" }] });
    let server = Scripted::start(move |_, _| std::future::ready(ok(keys.clone())));
    let steps = r#"
        [[seed.setup]]
        get = "/keys"
        capture = { whole = "$.keys[?match(@.name, 's.*y')].id", part = "$.keys[?search(@.name, 'd.i')].id" }
        [[seed.setup]]
        get = "/use/{{ setup.whole }}/{{ setup.part }}""#;
    load(&Sandbox::new(), &server, steps, "--allow-writes").expect(1, LOADED);
    assert_eq!(server.requests("/use"), ["/use/2/1 \n"]);
}

#[test]
fn a_step_that_fails_names_its_line_its_entity_and_the_answer() {
    let sandbox = Sandbox::new();
    let server = Scripted::start(|path, _| async move {
        match path.as_str() {
            "/users/searcher-02" => (StatusCode::CONFLICT, "taken").into_response(),
            "/limited" => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3600")]).into_response(),
            _ => ok(json!({ "state": "failed", "user": { "token": "t" } })),
        }
    });
    for (step, code, message) in [
        (
            "post = '/users/{{ user.name }}'",
            4,
            "target.toml:8: `seed.user[0]` failed for searcher-02: POST /users/{{ user.name }} answered 409 Conflict: taken",
        ),
        ("get = '/a'\nexpect = \"answer.state != 'failed'\"", 4, "does not hold: {\"state\":\"failed\""),
        ("get = '/a'\nuntil = \"answer.state == 'done'\"\ntimeout_s = 1", 4, "does not come true within"),
        ("get = '/limited'", 4, "the rate limit does not lift"),
        ("command = ['sh', '-c', 'echo broken >&2; exit 3']", 4, "broken"),
        (
            "get = '/a'\ncapture.token = '$.user.tokn'",
            2,
            "target.toml:10: `seed.user[0].capture.token`: the answer has no such value at `$.user.tokn`; did you mean `$.user.token`?",
        ),
        ("get = '/a'\ncapture_headers.kind = 'Content-Typ'", 2, "did you mean `content-type`?"),
    ] {
        load(&sandbox, &server, &format!("[[seed.user]]\n{step}"), "--allow-writes").expect(code, message);
    }
    assert!(server.requests("/bulk").is_empty());
}

#[test]
fn seeding_runs_side_by_side_up_to_its_limit() {
    let [open, most] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let noted = most.clone();
    let server = Scripted::start(move |path, _| {
        let (open, most) = (open.clone(), noted.clone());
        async move {
            if path == "/users" {
                most.fetch_max(open.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
                tokio::time::sleep(Duration::from_millis(200)).await;
                open.fetch_sub(1, Ordering::SeqCst);
            }
            ok(json!({}))
        }
    });
    let steps = "[seed]\nconcurrency = 3\nuser = [{ post = '/users' }]";
    load(&Sandbox::new(), &server, steps, "--allow-writes").expect(1, LOADED);
    assert_eq!(most.load(Ordering::SeqCst), 3);
}

#[test]
fn an_id_that_two_messages_share_is_an_error() {
    let server = Scripted::start(|_, earlier| async move { ok(json!({ "number": earlier % 1000 })) });
    let flags = "--allow-writes --set target.operations.search.hit_ids=captured \
                 --set target.load.http.messages=[{post='/a',capture.id='$.number'}]";
    load(&Sandbox::new(), &server, "", flags).expect(4, "for two rows");
}

#[test]
fn tokens_are_renewed_before_each_phase_and_hits_may_be_indexes() {
    // 1500 and 1501 are the scratch messages, which no searcher may read.
    let server = Scripted::start(|_, earlier| async move { ok(json!({ "token": earlier, "hits": [1500, "1501"] })) });
    let (sandbox, steps) = (
        Sandbox::new(),
        r#"
        [headers]
        user = { Authorization = "{{ user.token }}" }
        [[seed.user]]
        set = { token = "first" }
        [[renew.user]]
        post = "/renew/{{ user.name }}"
        capture = { token = "$.token" }"#,
    );
    let flags = "--set target.operations.search.hit_ids=index";
    load(&sandbox, &server, steps, &format!("--allow-writes {flags}")).expect(0, "verdict: pass");
    let other = Scripted::start(|_, _| async { ok(json!({})) });
    let elsewhere = format!("replay tiny.toml --target target.toml --url {} {flags}", other.url);
    sandbox.run(&elsewhere, &[]).expect(2, "if it has moved");
    assert!(other.requests("/").is_empty());
    let before = server.requests("/search").len();
    let run = sandbox.run(&format!("replay tiny.toml --json --target target.toml --url {} {flags}", server.url), &[]);
    let findings = run.expect(1, "").findings();
    assert!(
        findings.contains(&"leak in messages".into()) && !findings.concat().contains("unknown_hit"),
        "{findings:?}"
    );
    let mut tokens = server.requests("/search").split_off(before);
    tokens.dedup();
    assert_eq!(tokens, ["/search 2\n", "/search 3\n"]);
}

#[test]
fn a_rate_limit_is_waited_out_like_any_delay_of_the_first_search() {
    let sandbox = Sandbox::new();
    let server = Scripted::start(|path, _| async move {
        if path == "/search" {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response()
        } else {
            ok(json!({}))
        }
    });
    load(&sandbox, &server, "", "--allow-writes --set target.load.http.searchable_timeout_s=2").expect(1, LOADED);
}

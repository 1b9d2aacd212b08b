//! The reference server's own behaviour. Every answer is held against its OpenAPI description.

mod access;
mod index;

use std::sync::LazyLock;

use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::rig::{OWNER_TOKEN, Postgres, Server, eventually};

static OPENAPI: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../reference/openapi.json")).unwrap());

/// A server with one space, a text and a forum channel, and a German and an English writer.
struct Chat {
    server: Server,
    postgres: Postgres,
    client: reqwest::Client,
    space: String,
    forum: String,
    thread: String,
    german: User,
    english: User,
}

#[derive(Clone, Default)]
struct User {
    id: String,
    token: String,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

impl Chat {
    fn start(flags: &[&str]) -> Self {
        Self::on(Postgres::start(), flags)
    }

    fn on(postgres: Postgres, flags: &[&str]) -> Self {
        let server = Server::start(postgres.url(), flags);
        // Each request has a connection of its own.
        let client = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap();
        let (space, forum, thread, german, english) = Default::default();
        let mut chat = Self { server, postgres, client, space, forum, thread, german, english };
        chat.space = text(&chat.call(201, OWNER_TOKEN, "POST /spaces", json!({ "name": "space" }))["id"]);
        let channel = |kind| {
            chat.call(
                201,
                OWNER_TOKEN,
                &format!("POST /spaces/{}/channels", chat.space),
                json!({ "name": kind, "kind": kind }),
            )
        };
        (chat.forum, chat.thread) = (text(&channel("forum")["id"]), text(&channel("text")["main_thread_id"]));
        (chat.german, chat.english) = (chat.user("de", Some("write")), chat.user("en", Some("write")));
        chat
    }

    fn restart(&mut self, flags: &[&str]) {
        self.server = Server::start(self.postgres.url(), flags);
    }

    fn user(&self, locale: &str, level: Option<&str>) -> User {
        let email = format!("{}@example.com", Uuid::now_v7());
        let created = self.call(201, OWNER_TOKEN, "POST /users", json!({ "name": locale, "email": email }));
        let enrolled = self.call(201, "", "POST /enrollments", json!({ "code": created["enrollment_code"] }));
        assert!(self.send("", "POST /enrollments", json!({ "code": created["enrollment_code"] })).0 >= 400);
        let user = User { id: text(&created["id"]), token: text(&enrolled["token"]) };
        self.call(200, &user.token, "PATCH /me", json!({ "locale": locale }));
        if let Some(level) = level {
            assert!(
                self.send(
                    OWNER_TOKEN,
                    &format!("PUT /spaces/{}/grants/{}", self.space, user.id),
                    json!({ "level": level })
                )
                .0 < 300
            );
        }
        user
    }

    fn send(&self, token: &str, line: &str, body: Value) -> (u16, Value) {
        self.send_as(Some(token), line, body)
    }

    fn send_as(&self, token: Option<&str>, line: &str, body: Value) -> (u16, Value) {
        let (method, path) = line.split_once(' ').unwrap();
        let path = if path == "/health" { path.into() } else { format!("/api/v1{path}") };
        let mut request =
            self.client.request(Method::from_bytes(method.as_bytes()).unwrap(), format!("{}{path}", self.server.url));
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if !body.is_null() {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let (status, bytes) = self.postgres.runtime.block_on(async {
            let response = request.send().await.unwrap();
            (response.status().as_u16(), response.bytes().await.unwrap())
        });
        let answer = if bytes.is_empty() { Value::Null } else { serde_json::from_slice(&bytes).unwrap() };
        assert_described(method, &path, status, &answer);
        (status, answer)
    }

    #[track_caller]
    fn call(&self, status: u16, token: &str, line: &str, body: Value) -> Value {
        let (found, answer) = self.send(token, line, body);
        assert_eq!(found, status, "{line}: {answer}");
        answer
    }

    #[track_caller]
    fn get(&self, status: u16, user: &User, path: &str) -> Value {
        self.call(status, &user.token, &format!("GET {path}"), Value::Null)
    }

    fn write(&self, user: &User, content: &str) -> String {
        let body = json!({ "content": content, "client_msg_id": Uuid::now_v7() });
        text(&self.call(201, &user.token, &format!("POST /threads/{}/messages", self.thread), body)["id"])
    }

    /// The contents of the hits, sorted.
    fn find(&self, user: &User, query: &str) -> Vec<String> {
        let page = self.get(200, user, &format!("/search?q={query}"));
        let content =
            |hit: &Value| hit["segments"].as_array().unwrap().iter().map(|segment| text(&segment["text"])).collect();
        let mut found: Vec<String> = page["items"].as_array().unwrap().iter().map(content).collect();
        found.sort();
        found
    }

    /// Adds messages of several lengths. The time in their ids and their content are SQL over their number `n`.
    fn fill(&self, count: u32, milliseconds: &str, content: &str) {
        self.postgres.sql(&format!(
            "INSERT INTO messages (id, channel_id, thread_id, thread_seq, author_id, client_msg_id, content_md, content_sha256, search_language, created_at)
             SELECT (lpad(to_hex({milliseconds}), 12, '0') || lpad(to_hex(n), 20, '0'))::uuid, channel_id, id, n, '{}', gen_random_uuid(),
                    {content} || repeat(' word', n % 7), '', 'english', now() - ({count} - n) * interval '1 hour'
             FROM threads, generate_series(1, {count}) AS n",
            self.english.id
        ));
    }

    /// Holds all pages of a word with more than 2,000 matches against plain SQL.
    fn assert_pages_through_the_newest(&self, word: &str) {
        let mut found = Vec::new();
        let mut cursor = Some(String::new());
        while let Some(next) = cursor {
            let page = self.get(200, &self.german, &format!("/search?q={word}&cursor={next}"));
            assert_eq!(page["candidates_capped"], true);
            found.extend(page["items"].as_array().unwrap().iter().map(|hit| text(&hit["message"]["id"])));
            cursor = page["next_cursor"].as_str().map(Into::into);
        }
        let mut straightforward = self.postgres.sql(&format!(
            "SELECT id FROM (SELECT * FROM messages WHERE search_vector @@ '{word}' ORDER BY id DESC LIMIT 2000) AS newest
             ORDER BY ts_rank(search_vector, '{word}', 1) / (1 + extract(epoch FROM now() - created_at) / (30 * 86400)) DESC"
        ));
        assert_eq!(found[..20], straightforward[..20]);
        found.sort();
        straightforward.sort();
        assert_eq!(found, straightforward);
    }
}

fn assert_described(method: &str, path: &str, status: u16, answer: &Value) {
    let segments = path.split('?').next().unwrap().split('/');
    let template = Vec::from_iter(segments.map(|segment| if Uuid::try_parse(segment).is_ok() { "{" } else { segment }));
    let fits = |known: &&String| {
        Vec::from_iter(known.split('/').map(|segment| if segment.starts_with('{') { "{" } else { segment })) == template
    };
    let known =
        OPENAPI["paths"].as_object().unwrap().keys().find(fits).unwrap_or_else(|| panic!("{path} is not described"));
    let responses = &OPENAPI["paths"][known][method.to_lowercase()]["responses"];
    let mut response =
        responses.get(status.to_string()).or(responses.get("default").filter(|_| status >= 400)).unwrap();
    if let Some(reference) = response["$ref"].as_str() {
        response = OPENAPI.pointer(&reference[1..]).unwrap();
    }
    let Some(content) = response["content"].as_object() else { return assert!(answer.is_null()) };
    let mut schema = content.values().next().unwrap()["schema"].clone();
    schema["components"] = json!({ "schemas": OPENAPI["components"]["schemas"] });
    jsonschema::validate(&schema, answer).unwrap_or_else(|error| panic!("{method} {path}: {error}"));
}

#[test]
fn words_phrases_and_negations_match_in_both_languages() {
    let chat = Chat::start(&["--no-rate-limits"]);
    let [negated, seam, german, plain] =
        ["Kluf walfer.", "Hosk tork forp.", "Über die Müfungen?", "Kluf of the torks."];
    for (user, content) in
        [(&chat.english, negated), (&chat.english, seam), (&chat.german, german), (&chat.english, plain)]
    {
        chat.write(user, content);
    }
    for (query, expected) in [
        ("kluf", vec![plain, negated]),
        ("kluf -walfer", vec![plain]),
        ("tork -\"hosk tork\"", vec![plain]),
        ("tork -\"tork hosk\"", vec![seam, plain]),
        ("tork", vec![seam, plain]),
        ("torking kluf", vec![plain]),
        ("\"hosk tork\"", vec![seam]),
        ("\"forp hosk\"", vec![]),
        ("\"hosk forp\"", vec![]),
        ("\"the torks\"", vec![plain]),
        ("MÜFUNG", vec![german]),
        ("\"über die\"", vec![german]),
        ("kluf' | !x:* \"", vec![]),
    ] {
        assert_eq!(chat.find(&chat.german, query), expected, "{query}");
        assert_eq!(chat.find(&chat.english, query), expected, "{query}");
    }
    for query in ["", "-kluf", "%00", &"a".repeat(257)] {
        chat.get(400, &chat.german, &format!("/search?q={query}"));
    }
}

#[test]
fn writes_and_rights_show_in_the_next_search() {
    let chat = Chat::start(&["--no-rate-limits"]);
    let (author, reader, outsider) = (&chat.english, chat.user("en", Some("read")), chat.user("en", None));
    let (line, once) = (
        format!("POST /threads/{}/messages", chat.thread),
        json!({ "content": "Kluf.", "client_msg_id": Uuid::now_v7() }),
    );
    let message = chat.call(201, &author.token, &line, once.clone());
    assert_eq!(chat.call(200, &author.token, &line, once.clone()), message);
    chat.call(403, &reader.token, &line, once);
    let path = format!("/messages/{}", text(&message["id"]));
    assert_eq!((chat.find(&reader, "kluf").len(), chat.find(&outsider, "kluf").len()), (1, 0));
    chat.get(404, &outsider, &path);
    chat.get(401, &User::default(), "/search?q=kluf");
    chat.call(403, &author.token, "POST /spaces", json!({ "name": "mine" }));

    chat.call(403, &chat.german.token, &format!("PATCH {path}"), json!({ "content": "Tork." }));
    assert_eq!(chat.call(200, &author.token, &format!("PATCH {path}"), json!({ "content": "Hosk." }))["version"], 2);
    assert_eq!((chat.find(&reader, "kluf").len(), chat.find(&reader, "hosk").len()), (0, 1));
    chat.call(204, OWNER_TOKEN, &format!("DELETE /spaces/{}/grants/{}", chat.space, reader.id), Value::Null);
    assert!(chat.find(&reader, "hosk").is_empty());
    chat.call(204, &author.token, &format!("DELETE {path}"), Value::Null);
    assert!(chat.find(author, "hosk").is_empty());
    let thread = chat.get(200, author, &format!("/threads/{}", chat.thread));
    assert_eq!((&thread["last_message_seq"], &thread["message_count"]), (&json!(1), &json!(0)));
    assert_eq!(chat.get(200, author, &format!("/threads/{}/messages", chat.thread))["items"][0]["content"], "");

    for title in ["Older walfing", "Müfung walfer"] {
        let post = json!({ "title": title, "content": "Text.", "client_msg_id": Uuid::now_v7() });
        chat.call(201, &author.token, &format!("POST /channels/{}/threads", chat.forum), post);
    }
    let titles = |user, query| {
        let page = chat.get(200, user, &format!("/search/thread-titles?q={query}"));
        Vec::from_iter(page["items"].as_array().unwrap().iter().map(|thread| text(&thread["title"])))
    };
    assert_eq!(titles(author, "wa"), ["Müfung walfer", "Older walfing"]);
    assert_eq!(titles(author, "walfe mü"), ["Müfung walfer"]);
    assert!(titles(&outsider, "wa").is_empty());
}

#[test]
fn the_newest_two_thousand_matches_are_paged_through_even_if_all_are_of_one_moment() {
    let chat = Chat::start(&["--no-rate-limits"]);
    chat.fill(4100, "0", "CASE WHEN n <= 2050 THEN 'kluf tork' ELSE 'kluf' END");
    chat.assert_pages_through_the_newest("kluf");
    chat.assert_pages_through_the_newest("tork");
}

#[test]
fn searches_are_limited_per_user_and_in_time_and_survive_lost_connections() {
    let chat = Chat::start(&[]);
    let statuses = ["/search?q=kluf", "/search/thread-titles?q=kluf"].iter().cycle().take(100);
    let allowed =
        statuses.take_while(|path| chat.send(&chat.german.token, &format!("GET {path}"), Value::Null).0 != 429).count();
    assert!((20..100).contains(&allowed), "{allowed}");
    chat.get(200, &chat.english, "/search?q=kluf");

    chat.postgres.sql("BEGIN; LOCK messages");
    assert_eq!(chat.get(503, &chat.english, "/search?q=kluf")["reason"], "search_timeout");
    chat.postgres.sql("ROLLBACK; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres' AND pid <> pg_backend_pid()");
    eventually("the server is healthy again", || chat.send("", "GET /health", Value::Null).0 == 200);
}

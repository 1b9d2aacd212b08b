use searchbench_shared::BadInput;
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::Class;
use searchbench_shared::scenario::PhaseKind;
use serde_json::{Value, json};

use super::*;

fn open(assignments: &[&str]) -> Result<Target, BadInput> {
    Target::open("reference", &Vec::from_iter(assignments.iter().map(|text| text.parse().unwrap())))
}

fn read_titles(assignments: &[&str], body: &Value) -> Page {
    open(assignments)
        .unwrap()
        .search(PhaseKind::Prefix)
        .unwrap()
        .read(http::StatusCode::OK, body.to_string().as_bytes())
}

#[test]
fn a_refusal_names_key_and_remedy() {
    for (assignment, expected) in [
        ("operations.search.hit=$.a", "`operations.search.hit`: unknown key; did you mean `hits`?"),
        ("seed.user.1.pots=/a", "`seed.user[1].pots`: unknown key; did you mean `post`?"),
        ("operations.search.page_size=0", "`operations.search.page_size`: invalid value"),
        ("operations.search.page_size=10001", "`operations.search.page_size`: is 10001; use a value from 1 to 10000"),
        ("seed.user.1.batch=1000001", "`seed.user[1].batch`: is 1000001"),
        ("rate_limit.per_minute=0", "`rate_limit.per_minute`: is 0"),
        (&format!("seed.setup=[{}]", "{get='/'},".repeat(101)), "`seed.setup`: this gives 101 steps"),
        ("seed.user.1.get=/a", "`seed.user[1]`: give exactly one of"),
        ("seed.space.0.as=user", "`seed.space[0].as`: there is no user in this scope"),
        ("operations.search.hits=items", "`operations.search.hits`: this is not a JSON path"),
        ("headers.user.X='{{ a'", "`headers.user.X`: this is not a valid template"),
        ("operations.search.schema=answers.schema.json#/no", "has no schema at `#/no`"),
        ("load.copy.messages.columns.a=chanel.id", "did you mean `channel.id`?"),
        ("load.copy.posts.columns.a=content", "`content` is not a source for this table"),
        ("load.copy.posts.table=other", "add this table to database.content"),
    ] {
        let message = open(&[assignment]).err().expect(assignment).0;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn large_pages_are_still_followed_and_a_cursor_is_borrowed_only_if_it_is_sent() {
    assert_eq!(open(&["operations.search.page_size=1000"]).unwrap().file.operations.search.most_hits(), 3000);
    let borrows = |sets: &[&str]| open(sets).unwrap().file.can_inquire(Inquiry::BorrowedCursor);
    assert!(borrows(&[]) && !borrows(&["operations.next_page.query.cursor={{ offset }}"]));
}

#[test]
fn values_stay_text_in_path_query_and_body() {
    let sets = [
        "operations.search.get='/a/{{ query.text }}/b'",
        "operations.search.query.q='{{ query.text }}'",
        "operations.search.json={a=['{{ query.text }}', 1]}",
    ];
    let text = "\"ä\" /?#&x=+%";
    let target = open(&sets).unwrap();
    let scope = Scope::default().with("query", minijinja::context! { text });
    let request =
        target.file.operations.search.request.render("http://example.com", &Templates::new(), &scope).unwrap();
    assert_eq!(request.url.path(), "/a/%22%C3%A4%22%20%2F%3F%23%26x%3D%2B%25/b");
    assert_eq!(
        Vec::from_iter(request.url.query_pairs()),
        [("q".into(), text.into()), ("counts".into(), "true".into())]
    );
    let body: Value = serde_json::from_slice(&request.body.unwrap()).unwrap();
    assert_eq!(body, json!({ "a": [text, 1] }));
}

#[test]
fn an_undefined_name_or_a_line_break_in_a_header_is_an_error() {
    let target = open(&["operations.search.headers.X='{{ user.name }}'"]).unwrap();
    let render = |user: minijinja::Value| {
        let scope = Scope::default().with("query", minijinja::context! { text => "a" }).with("user", user);
        target.file.operations.search.request.render("http://example.com", &Templates::new(), &scope)
    };
    assert!(render(minijinja::context! { name => "b" }).is_ok());
    let undefined = render(minijinja::context! { id => "b" }).unwrap_err().to_string();
    assert!(undefined.contains("`operations.search.headers.X`: `{{ user.name }}` fails: undefined"), "{undefined}");
    assert!(render(minijinja::context! { name => "c\r\nY: d" }).unwrap_err().to_string().contains("`X`"));
}

#[test]
fn an_unknown_member_breaks_the_schema_at_any_depth_and_its_value_is_not_quoted() {
    let item = json!({ "id": "a", "channel_id": "b", "title": "c" });
    assert_eq!(read_titles(&[], &json!({ "items": [item] })), Page { hits: vec!["a".into()], ..Page::default() });
    let mut wider = item.clone();
    wider["extra"] = "private".into();
    for body in [json!({ "items": [wider] }), json!({ "items": [item], "extra": "private" })] {
        let page = read_titles(&[], &body);
        let defect = page.defect.unwrap();
        assert!(defect.contains("extra") && !defect.contains("private"), "{defect}");
        assert_eq!(page.hits, ["a"]);
    }
}

#[test]
fn a_schema_made_of_parts_is_closed_as_a_whole() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let schemas = json!({ "components": { "schemas": {
        "Base": { "properties": { "id": {} } },
        "Page": { "properties": {
            "items": { "items": { "allOf": [{ "$ref": "#/components/schemas/Base" }, { "properties": { "title": {} } }] } },
            "free": { "properties": {}, "additionalProperties": true },
            "bare": { "type": "object" },
        } },
    } } });
    std::fs::write(&file, schemas.to_string()).unwrap();
    let set = format!("operations.search_titles.schema='{}#/components/schemas/Page'", file.path().display());
    let defect = |body| read_titles(&[&set], &body).defect;
    assert_eq!(
        defect(json!({ "items": [{ "id": 1, "title": "a" }], "free": { "any": 1 }, "bare": { "any": 1 } })),
        None
    );
    assert!(defect(json!({ "items": [{ "id": 1, "other": "a" }] })).is_some());
}

#[test]
fn a_page_with_too_many_hits_is_defective() {
    let items = vec![json!({ "id": "a", "channel_id": "b", "title": "c" }); 21];
    assert_eq!(read_titles(&[], &json!({ "items": items })).defect.unwrap(), "21 hits on a page of 20");
}

#[test]
fn empty_answers_are_equal_but_for_member_order_and_volatile_members() {
    let digest = |body| read_titles(&["operations.search_titles.volatile=['$.took']"], &body).digest.unwrap();
    let plain = digest(json!({ "items": [], "took": 1, "facets": 0 }));
    assert_eq!(plain, digest(json!({ "facets": 0, "took": 9, "items": [] })));
    assert_ne!(plain, digest(json!({ "items": [], "took": 1, "facets": 3 })));
}

fn render_json(json: &str, scope: Scope) -> Value {
    let target = open(&[&format!("operations.search.json={json}")]).unwrap();
    let scope = scope.with("query", crate::question::query_value(Class::Negation, "ab -cd"));
    let request = target.file.operations.search.request.render("http://example.com", &Templates::new(), &scope);
    serde_json::from_slice(&request.unwrap().body.unwrap()).unwrap()
}

#[test]
fn a_lone_expression_keeps_its_type_and_any_other_string_is_text() {
    let json = r#"['{{ query.words }}', '{{ "7" | int }}', '{{ "7" }}', '{{ 1 }}{{ 2 }}', ' {{ 1 }}', '{{ none }}']"#;
    assert_eq!(render_json(json, Scope::default()), json!([["ab"], 7, "7", "12", " 1", null]));
}

#[test]
fn derived_tokens_equal_the_published_examples_and_become_secrets() {
    let secrets = crate::secrets::Secrets::default();
    let json = r#"[
        '{{ hmac("Jefe", "what do ya want for nothing?") }}',
        '{{ hmac("Jefe", "what do ya want for nothing?", hash="sha1", encoding="base64") }}',
        '{{ basic_auth("Aladdin", "open sesame") }}',
        '{{ jwt("key", {"sub": "a"}) }}']"#;
    let tokens = render_json(json, Scope::reporting_to(&secrets));
    // From RFC 4231, RFC 2202 and RFC 7617; the last from Python's hmac.
    let expected = [
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
        "7/zfauXrL6LSdBbV8YTfnCWafHk=",
        "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==",
        "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhIn0.1YNMaPyC6Rq9KClxRJou-zDNgzLHDpyCYZfpxQLRpsc",
    ];
    assert_eq!(tokens, json!(expected));
    assert_eq!(secrets.mask().text(&expected.join(" ")), "[secret] [secret] Basic [secret] [secret]");
}

#[test]
fn a_class_can_have_a_syntax_of_its_own_on_every_page() {
    let target = open(&["operations.search.text.negation='{{ query.words[0] }} NOT {{ query.excluded }}'"]).unwrap();
    let operations = &target.file.operations;
    for request in [&operations.search.request, operations.next_page.as_ref().unwrap()] {
        for (class, text, sent) in [(Class::Negation, "ab -cd", "ab NOT cd"), (Class::TwoWords, "ab cd", "ab cd")] {
            let scope = Scope::default().with("query", crate::question::query_value(class, text)).with("cursor", "");
            let request = request.render("http://example.com", &Templates::new(), &scope).unwrap();
            assert_eq!(request.url.query_pairs().next().unwrap().1, sent);
        }
    }
}

#[test]
fn an_answer_that_misses_the_expectation_is_defective() {
    let sets = ["operations.search_titles.expect=answer.items | length == 0"];
    assert_eq!(read_titles(&sets, &json!({ "items": [] })).defect, None);
    let page = read_titles(&sets, &json!({ "items": [{ "id": "a", "channel_id": "b", "title": "c" }] }));
    assert_eq!(page.defect.unwrap(), "`answer.items | length == 0` does not hold");
}

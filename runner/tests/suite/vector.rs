//! Semantic search. The ignored tests need pgvector, which `make test-vector` provides.

use std::fs;

use searchbench::postgres::Binaries;

use crate::documents::assert_results_fit_their_schema;
use crate::rig::{Postgres, Sandbox};

/// Of 400 live messages in 100 spaces, the third kind of searcher sees about four.
const SCENARIO: &str = r#"
format = 1
extends = "tiny.toml"
rewrite.enabled = false
read_back.threads = 1
world = { spaces = 100, forum_channels = 0, authors = 2, searchers = 6, spaces_per_searcher = [100, 25, 1] }
corpus = { messages = 500, deleted_share = 0.2, probe_share = 0, embeddings = { topics = 10 } }
replay = { warmup_s = 0, window_s = 0.3 }

[phases]
messages = false
prefix = false
probe = false
all = { kind = "semantic", readable_spaces = 100, settings.exact = true }
some = { kind = "semantic", readable_spaces = 25, settings.exact = true }
none = { kind = "semantic", readable_spaces = 0, settings.exact = true }
few = { kind = "semantic", readable_spaces = 1, settings.exact = true }
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("exact.toml"), SCENARIO).unwrap();
    sandbox
}

#[test]
fn a_missing_extension_is_named_before_anything_is_seeded() {
    let binaries = Binaries::find().unwrap();
    // From version 18 on, an installed extension can be hidden.
    let hide = binaries.has_pgvector().then_some("postgres.settings.extension_control_path='/nonexistent'");
    if hide.is_none() || binaries.major >= 18 {
        let run = sandbox().run("run exact.toml", hide.as_slice()).expect(2, "lacks the extension pgvector");
        assert!(!run.stderr.contains("seeding"), "{}", run.stderr);
    }
}

#[test]
fn what_could_not_give_a_true_recall_is_refused_before_any_work() {
    let sandbox = sandbox();
    for (set, refusal) in [
        ("corpus.embeddings=false", "add [corpus.embeddings]"),
        ("corpus.embeddings.dimensions=5000", "from 16 to 4096"),
        ("phases.few.readable_spaces=2", "use one of [100, 25, 1]"),
        ("world.spaces_per_searcher=[]", "0 numbers"),
        ("phases.few.settings.hnsw.ef=4", "use a single value"),
        ("phases.few.kind=messages", "only a phase with kind = \"semantic\""),
        ("target.operations.search_semantic.page_size=5", "recall is measured on 10 hits"),
        ("target.operations.search_semantic.json.vector=1", "does not send `query.vector`"),
        ("target.load.copy.embeddings=false", "no vector is loaded"),
    ] {
        sandbox.run("run exact.toml", &[set]).expect(2, refusal);
    }
    assert!(!sandbox.path("artifacts").exists());
}

#[test]
#[ignore = "needs pgvector"]
fn an_exact_scan_has_full_recall_and_leaks_and_deleted_hits_fail() {
    let sandbox = sandbox();
    sandbox.run("load exact.toml", &[]).expect(0, "verdict: pass");
    let run = sandbox.run("replay exact.toml --json", &["phases.few.window_s=3"]).expect(0, "");
    for phase in ["all", "some", "few"] {
        let figures = ["recall_at_10", "short_page_share"].map(|name| run.metric(&format!("{phase}.{name}")));
        assert_eq!(figures, [1.0, 0.0], "{phase}");
    }
    assert!(run.results()["metrics"]["none.recall_at_10"].is_null() && run.metric("none.short_page_share") == 0.0);
    let seen = sandbox.duckdb("SELECT DISTINCT must_count FROM schedules WHERE phase = 'few'");
    assert!(seen.iter().any(|row| (1..10).contains(&row["must_count"].as_u64().unwrap())), "{seen:?}");
    assert!(run.results()["hints"][0].as_str().unwrap().contains("few, the planner did not use a vector index"));

    for (fault, finding) in
        [("leak", "leak in few"), ("empty-grants", "leak in none"), ("deleted-visible", "deleted_hit in all")]
    {
        let run = sandbox.run(&format!("replay exact.toml --json --fault {fault}"), &[]).expect(1, "");
        assert!(run.findings().contains(&finding.into()), "{:?}", run.findings());
        assert!(run.results()["findings"][0]["examples"][0]["curl"].as_str().unwrap().contains(r#""exact":true"#));
    }
    for (settings, refusal) in [
        ("'{{ query.settings.ef }}'", "cannot ask the phase `all`"),
        ("{ef_search='{{ query.settings.ef | default(40) }}'}", "phases.all.settings.exact does not change"),
    ] {
        let set = format!("target.operations.search_semantic.json.settings={settings}");
        sandbox.run("replay exact.toml", &[&set, "target.headers.user.X-Request='{{ uuid() }}'"]).expect(2, refusal);
    }
    let budget = "budgets.recall={metric='all.recall_at_10', min=0.95}";
    sandbox.run("replay exact.toml --fault always-empty", &[budget]).expect(1, "all.recall_at_10 is 0, below 0.95");
}

#[test]
#[ignore = "needs pgvector"]
fn a_column_of_another_dimension_or_an_extension_that_nobody_created_is_named_before_loading() {
    let (sandbox, postgres) = (sandbox(), Postgres::start());
    let sets = ["corpus.embeddings.dimensions=64", "target.server.env.SEARCHBENCH_DIMENSIONS='384'"];
    let run = sandbox.run("run exact.toml", &sets).expect(2, "vectors of 384 dimensions, and the corpus has 64");
    assert!(!run.stderr.contains("seeding") && !run.stderr.contains("loading"), "{}", run.stderr);

    postgres.sql("CREATE ROLE app LOGIN PASSWORD 'app-password'");
    postgres.sql("CREATE DATABASE chat OWNER app");
    let host = postgres.url().rsplit_once('@').unwrap().1.replace("/postgres", "/chat");
    let database = format!("--database-url postgresql://app:app-password@{host}");
    sandbox.run(&format!("run exact.toml {database}"), &[]).expect(2, "CREATE EXTENSION vector");
    sandbox.run(&format!("run tiny.toml {database}"), &["read_back.threads=1"]).expect(0, "verdict: pass");
}

#[test]
#[ignore = "needs pgvector"]
fn a_vector_column_of_the_message_table_gets_every_bit_and_its_index_back() {
    let (sandbox, postgres) = (sandbox(), Postgres::start());
    let sets = [
        "target.database.prepare=['ALTER TABLE messages ADD IF NOT EXISTS own vector(384)', \
         'CREATE INDEX IF NOT EXISTS own_idx ON messages USING hnsw (own vector_ip_ops)']",
        "target.load.copy.messages.columns.own=embedding",
    ];
    sandbox.run(&format!("load exact.toml --database-url {}", postgres.url()), &sets).expect(0, "vector indexes");
    let loaded = postgres.sql("SELECT own::text FROM messages ORDER BY id OFFSET 450 LIMIT 1");
    let written = sandbox.duckdb("SELECT embedding FROM embeddings WHERE message_index = 450");
    let written: Vec<f32> = serde_json::from_value(written[0]["embedding"].clone()).unwrap();
    assert_eq!(serde_json::from_str::<Vec<f32>>(&loaded[0]).unwrap(), written);
    assert_eq!(postgres.definitions().iter().filter(|definition| definition.contains("USING hnsw")).count(), 2);

    // The same target takes a corpus without embeddings, in the same database.
    sandbox.run(&format!("load tiny.toml --database-url {}", postgres.url()), &sets).expect(0, "verdict: pass");
    assert_eq!(postgres.sql("SELECT count(own) + (SELECT count(*) FROM message_embeddings) FROM messages"), ["0"]);
}

#[test]
#[ignore = "needs pgvector"]
fn the_smoke_form_passes_and_shows_what_iterative_scans_recover() {
    let sandbox = Sandbox::new();
    let run = sandbox.run("run vector-smoke --json", &[]).expect(0, "");
    assert_results_fit_their_schema(&run.results());
    let figures = |cell: &str| ["recall_at_10", "short_page_share"].map(|name| run.metric(&format!("{cell}.{name}")));
    let (off, on) = (figures("see25_ef40_off"), figures("see25_ef40_on"));
    assert!(off[0] < 0.93 && off[1] > 0.2 && on[0] > off[0] && on[1] == 0.0, "{off:?} {on:?}");
    assert!(run.metric("see25_ef40_off.postgres.vector_index_share") >= 0.5);
    assert!(
        run.metric("load.vector_index_seconds") > 0.0 && run.metric("sizes.vector_index_bytes") > 20e3 * 384.0 * 4.0
    );
    let page = fs::read_to_string(sandbox.newest_run().join("report.html")).unwrap();
    assert_eq!((page.matches("% visible</figcaption>").count(), page.matches("<g class=\"mark").count()), (3, 7));
}

#[test]
#[ignore = "needs pgvector"]
fn the_doctor_tries_the_search_on_a_corpus_with_vectors_of_any_size() {
    let sandbox = Sandbox::new();
    sandbox.run("doctor", &[]).expect(0, "skipped operations.search_semantic");
    let vectors = "corpus.embeddings.dimensions=64";
    sandbox.run("doctor", &[vectors]).expect(0, "search_semantic finds a message by its own vector");
    let wrong = "target.operations.search_semantic.hits='$.items[*].thread_id'";
    sandbox.run("doctor", &[vectors, wrong]).expect(1, "failed");
}

#[test]
#[ignore = "needs pgvector"]
fn an_ivfflat_index_that_stayed_live_gets_its_lists_from_the_loaded_vectors() {
    let sandbox = sandbox();
    let postgres = Postgres::start();
    let sets = [
        "load.method=plain",
        "target.database.prepare=['CREATE INDEX lists ON message_embeddings USING ivfflat (embedding vector_ip_ops)']",
    ];
    sandbox.run(&format!("load exact.toml --database-url {}", postgres.url()), &sets).expect(0, "verdict: pass");
    // An index keeps the file that it was created with until it is built again.
    assert_eq!(postgres.sql("SELECT (relfilenode <> oid)::text FROM pg_class WHERE relname = 'lists'"), ["true"]);
}

#[test]
#[ignore = "needs pgvector"]
fn the_semantic_search_follows_a_revocation() {
    let sets =
        ["phases={checks={kind='checks'}, few=false}", "world.spaces_per_searcher=[100, 25]", "corpus.messages=3000"];
    let run = sandbox().run("run exact.toml --json --fault stale-grant", &sets).expect(1, "");
    let results = run.results();
    let leak = results["findings"].as_array().unwrap().iter().find(|finding| finding["kind"] == "leak").unwrap();
    assert!(leak["examples"].to_string().contains("the vector of a scratch message"), "{leak}");
}

//! A server that embeds the query, and the kind of matching that `doctor` recommends.

use super::run;
use crate::rig::Sandbox;

/// The reference server, asked for what is most like the query.
const SIMILAR: [&str; 2] = ["target.operations.search.query.similar='true'", "target.operations.next_page=false"];
const EMBEDDING: &str = "target.operations.search.matching=embedding";

#[test]
fn a_server_that_fills_every_page_passes_as_one_that_embeds_and_its_leaks_are_caught() {
    let sandbox = Sandbox::new();
    let writes = "phases.writes={kind='mixed', rate=20, warmup_s=0, window_s=2, operations={create_and_find=2, edit=1, delete=1}}";
    let sets = [&SIMILAR[..], &[EMBEDDING, "phases.probe.kind=probe", writes]].concat();
    run(&sandbox, "load tiny.toml", &sets).expect(0, "verdict: pass");
    run(&sandbox, "replay tiny.toml", &sets).expect(0, "`own_text`").expect(0, "matching is embedding");
    run(&sandbox, "replay tiny.toml --fault any-share", &sets).expect(1, "leak in lab (share)");

    let ignoring_the_query = [&sets[..], &["target.operations.search.query.q=word"]].concat();
    run(&sandbox, "replay tiny.toml", &ignoring_the_query).expect(1, "missing_hit in lab (inquiry own_text)");
}

#[test]
fn doctor_recommends_the_kind_that_checks_the_most() {
    let sandbox = Sandbox::new();
    let quick = "lab.enabled=false";
    sandbox.run("doctor", &[SIMILAR[0], quick]).expect(1, r#"set matching = "embedding""#);
    sandbox.run("doctor", &[SIMILAR[0], SIMILAR[1], EMBEDDING]).expect(0, "the file agrees with this");
    for kind in ["substring", "typos", "embedding", "loose"] {
        let set = format!("target.operations.search.matching={kind}");
        sandbox.run("doctor", &[&set, quick]).expect(0, r#"showed no near miss: set matching = "exact""#);
    }
}

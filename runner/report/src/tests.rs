use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag};
use searchbench_history::{Ending, Failure};
use searchbench_judge::written::Run;
use searchbench_judge::{Asked, Example, Kind, Results, Verdict};
use searchbench_shared::scenario::Scenario;

use super::*;

const MARKUP: &str = "<script>x</script> ]]> &amp; \" ``` [a](b) *c* _d_ e|f g\\|h @someone";
const CONTROLS: &str = "\n# \u{1b}[31m\u{0}\u{202e}\u{ffff}";

fn example(text: &str) -> Example {
    let searcher = "searcher-01".into();
    let class = "phrase".into();
    let curl = Some(format!("curl '{text}'"));
    let query = text.into();
    let expected = vec!["a".into()];
    let returned = vec![text.into()];
    let request = Asked { query_index: Some(7), searcher, class, query, expected, returned, curl };
    Example { request: Some(request), detail: text.into(), why: None }
}

/// A run that has `text` wherever a query or a server's answer ends up.
fn tainted(text: &str) -> Run {
    Run::new(&[]).with(|run| {
        run.rows.iter_mut().for_each(|row| row.query = text.into());
        run.findings.add(Kind::Leak, "messages", example(text));
        run.record.ending = Ending::Failed(text.into());
    })
}

fn page(run: &Run, earlier: &[Results]) -> String {
    let report =
        Report { results: &run.results(), folder: Path::new(""), timings: None, baselines: &run.baselines, earlier };
    html::html(&report, &run.timings()).unwrap()
}

/// The name of each element, and all text and attribute values.
fn parse_xml(xml: &str) -> (Vec<String>, String) {
    use quick_xml::events::Event;
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut names = vec![];
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) | Event::Empty(element) => {
                assert!(element.attributes().all(|attribute| attribute.is_ok()));
                names.push(String::from_utf8(element.name().as_ref().into()).unwrap());
            }
            Event::Eof => return (names, quick_xml::escape::unescape(xml).unwrap().into()),
            _ => {}
        }
    }
}

/// A regression with a missed advisory row and a finding, from fixed timings on a fixed host.
fn regressed() -> Results {
    let before = Run::new(&["budgets.median={metric='messages.p50_ms', max=12, tolerance=0.1, advisory=true}"]);
    let before = before.taking(|row| f64::from(5 + row.query_index % 11)).with(|run| {
        run.record.started_at = "2026-05-04T03:02:01Z".parse().unwrap();
        (run.record.profile.host.cpus, run.record.profile.host.memory_gib) = (2, 8.0);
    });
    let now = before.taking(|row| f64::from(5 + row.query_index % 11) * 1.5).against(&before);
    now.with(|run| run.findings.add(Kind::Leak, "messages", example("two words"))).results()
}

#[test]
fn each_format_shows_a_regression_and_a_finding() {
    let results = regressed();
    insta::assert_snapshot!("table", table::table(&results, &[]));
    insta::assert_snapshot!("markdown", markdown::markdown(&results, &[]));
    insta::assert_snapshot!("junit", junit::junit(&results).unwrap());
}

#[test]
fn a_scenarios_budgets_print_as_a_table_for_its_docs() {
    let rows = [
        "budgets.a={metric='messages.p99_ms', max=900}",
        "budgets.b={metric='relevance.mrr', min=0.9, tolerance=0.1, fail_on='both', min_difference=0.01}",
        "budgets.c={metric='sizes.table_bytes', max_regression=0.1}",
        "budgets.d={metric='load.seconds', max=200}",
    ];
    insta::assert_snapshot!(
        "budgets",
        budgets(&Scenario::open("search", &rows.map(|row| row.parse().unwrap())).unwrap().0)
    );
}

#[test]
fn foreign_text_stays_text_in_markdown() {
    let document = |text: &str| markdown::markdown(&tainted(text).results(), &[tainted(text).results()]);
    let hostile = document(&format!("{MARKUP}{CONTROLS}"));
    let harmless = document("word");
    let events = |text| Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let structure = |text| {
        let marks = events(text).filter(|event| matches!(event, Event::End(_) | Event::Html(_) | Event::InlineHtml(_)));
        Vec::from_iter(marks)
    };
    assert_eq!(structure(&hostile), structure(&harmless));
    let mut is_in_block = false;
    let mut shown = 0;
    for event in events(&hostile) {
        match event {
            Event::Start(tag) => is_in_block = matches!(tag, Tag::CodeBlock(_)),
            Event::Code(text) => shown += usize::from(text.starts_with(MARKUP)),
            Event::Text(text) => assert!(is_in_block || !text.contains("@someone"), "{text}"),
            _ => {}
        }
    }
    assert_eq!(shown, 6, "the reason and the five slowest queries");
}

#[test]
fn foreign_text_stays_text_in_html_xml_and_the_terminal() {
    let hostile = tainted(&format!("{MARKUP}{CONTROLS}"));
    let harmless = tainted("word");
    let [(elements, text), (expected, _)] =
        [&hostile, &harmless].map(|run| parse_xml(&junit::junit(&run.results()).unwrap()));
    assert!(elements == expected && text.contains(MARKUP), "{text}");
    let html = page(&hostile, &[]);
    assert_eq!(html.matches('<').count(), page(&harmless, &[]).matches('<').count());
    assert!(html.contains("&lt;script&gt;") && !html.contains("&amp; \""));
    let results = hostile.results();
    for output in [html, text, table::table(&results, &[]), markdown::markdown(&results, &[])] {
        assert!(!output.contains(['\u{1b}', '\u{0}', '\u{202e}', '\u{ffff}']) && !output.contains("\n# "), "{output}");
    }
}

#[test]
fn markdown_fits_a_comment_and_keeps_the_verdict() {
    let long = "ü".repeat(5000);
    let run = tainted(&long).with(|run| {
        (0..300).for_each(|nth| run.findings.add(Kind::Leak, &format!("phase-{nth}"), example(&long)));
    });
    let text = markdown::markdown(&run.results(), &[]);
    assert!(text.len() <= 60_000 && text.starts_with("## searchbench smoke: fail\n\n- leak in messages"));
    assert!(text.contains("- and 292 more") && text.ends_with("has all of it."));
    assert_eq!(text.lines().filter(|line| line.starts_with("```")).count() % 2, 0);
}

#[test]
fn junit_is_red_exactly_when_the_verdict_is_no_pass() {
    let allowed_error = |run: &mut Run| {
        run.rows[70].error = Some(Failure::BadStatus);
        run.findings.add(Kind::BadStatus, "messages", example("word"));
    };
    for (run, verdict) in [
        (Run::new(&[]), Verdict::Pass),
        (Run::new(&["budgets.search.p95_target={max=1, advisory=true}"]), Verdict::Pass),
        (Run::new(&["replay.max_error_share=0.1"]).with(allowed_error), Verdict::Pass),
        (Run::new(&[]).with(allowed_error), Verdict::Fail),
        (Run::new(&["valid_for.messages=90000"]), Verdict::NotProven),
        (Run::new(&[]).with(|run| run.record.ending = Ending::Open), Verdict::Error),
    ] {
        let results = run.results();
        let (elements, _) = parse_xml(&junit::junit(&results).unwrap());
        let is_red = elements.iter().any(|name| name == "failure" || name == "error");
        assert_eq!((results.verdict, is_red), (verdict, verdict != Verdict::Pass));
    }
}

#[test]
fn a_row_that_only_limits_a_regression_is_not_shown_as_met_without_a_baseline() {
    let alone = Run::new(&["budgets.drift={metric='messages.p50_ms', max_regression=0.1}"]);
    for (run, is_idle) in [(alone.clone().against(&alone), false), (alone, true)] {
        let outputs = [table::table(&run.results(), &[]), junit::junit(&run.results()).unwrap()];
        assert_eq!(outputs.map(|output| output.contains("no baseline")), [is_idle; 2]);
    }
}

#[test]
fn bencher_gets_every_metric_in_the_unit_of_its_measure() {
    let results = regressed();
    let benchmarks: serde_json::Value = serde_json::from_str(&bencher::bencher(&results).unwrap()).unwrap();
    assert_eq!(benchmarks.as_object().unwrap().len(), results.metrics.len() + 1);
    let value = |name: &str, measure: &str| benchmarks[format!("smoke/reference/{name}")][measure]["value"].as_f64();
    assert_eq!(value("messages.p95_ms", "latency"), Some(22_500_000.0));
    assert_eq!((value("messages.achieved_rate", "throughput"), value("verdict", "failed")), (Some(60.0), Some(1.0)));
}

#[test]
fn a_page_draws_the_baseline_in_every_chart_and_keeps_failed_runs_in_its_trend() {
    let before = Run::new(&[]);
    let earlier = [before.results(), tainted("broken").results(), Run::new(&["seed=2"]).results()];
    let html = page(&before.taking(|_| 20.0).against(&before), &earlier);
    let figures = Vec::from_iter(html.split("<figure>").skip(1).map(|rest| rest.split("</figure>").next().unwrap()));
    assert!(
        figures.len() == 5
            && figures
                .iter()
                .all(|figure| figure.contains("baseline\" points") || figure.contains("<i class=\"before\""))
    );
    let dots = Vec::from_iter(figures[0].split("class=\"dot ").skip(1).map(|rest| rest.split('"').next().unwrap()));
    assert_eq!(dots, ["good", "bad hollow", "good hollow", "bad"]);
    assert!(html.contains("another corpus or workload") && !html.contains("NaN") && !html.contains("None%"));
}

#[test]
fn the_maintenance_window_grows_with_the_messages() {
    let run = Run::new(&[]).with(|run| {
        run.record.sizes = Some(searchbench_history::Sizes { table: 20 << 20, search_index: 0, database: 40 << 20 });
        run.record.rewrite = Some(searchbench_history::RewriteTimes { rewrite: 0.8, index_build: 0.2 });
    });
    let rows = grid::costs::maintenance(&run.results()).rows;
    let windows = Vec::from_iter(rows.iter().map(|row| format!("{}: {}", row[0].text, row[3].text)));
    assert_eq!(windows, ["1 million: 50 s", "10 million: 8 min 20 s", "100 million: 1 h 23 min"]);
}

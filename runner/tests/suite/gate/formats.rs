//! Formats that other programs write or read.

use std::fs;

use axum::Json;
use axum::response::IntoResponse;
use quick_xml::events::Event;
use serde_json::{Value, json};

use crate::rig::{Loaded, Proxy, Sandbox};
use crate::targets::steps::BARE;

#[test]
fn a_prometheus_line_may_have_an_exemplar_a_quoted_name_or_a_space_before_its_labels() {
    const SCRAPE: &str = r#"
        traced_total{code="200"} 1 # {trace_id="a"} 9 1700000000
        {"http.server.active", route="/a"} 2
        spaced {route="/b"} 3"#;
    let loaded = Loaded::start();
    let proxy = Proxy::start(&loaded, |search| async move {
        match search.request.url().path() {
            "/search/metrics" => SCRAPE.into_response(),
            _ => Json(search.forward().await).into_response(),
        }
    });
    let sets = [
        "phases={messages=false, prefix=false, probe=false, mix={kind='mixed', sample_s=0.2}}",
        "read_back.threads=1",
        "target.operations.metrics.get=/search/metrics",
    ];
    loaded.replay(&proxy, &sets).expect(0, "");
    let gauges = fs::read_to_string(loaded.sandbox.newest_run().join("gauges/mix.jsonl")).unwrap();
    let scraped = gauges.lines().filter(|line| line.contains("prometheus.")).take(3).map(|line| {
        let gauge: Value = serde_json::from_str(line).unwrap();
        json!([gauge["name"], gauge["of"], gauge["value"]])
    });
    let expected = [
        json!(["prometheus.traced_total", r#"code="200""#, 1.0]),
        json!(["prometheus.http.server.active", r#"route="/a""#, 2.0]),
        json!(["prometheus.spaced", r#"route="/b""#, 3.0]),
    ];
    assert_eq!(Vec::from_iter(scraped), expected);
}

#[test]
fn the_root_of_a_junit_report_has_only_the_attributes_that_jenkins_xunit_allows() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("target.toml"), format!("{BARE}[server]\ncommand = ['false']\nready = '/'")).unwrap();
    let xml = sandbox.run("run tiny.toml --target target.toml --format junit", &[]).expect(4, "<error").stdout;
    let mut reader = quick_xml::Reader::from_str(&xml);
    let mut next_attributes = || loop {
        if let Event::Start(element) = reader.read_event().unwrap() {
            let names = element.attributes().map(|attribute| attribute.unwrap().key.0.to_vec());
            return Vec::from_iter(names.map(|name| String::from_utf8(name).unwrap()));
        }
    };
    assert_eq!(next_attributes(), ["name", "tests", "failures", "errors"]);
    assert_eq!(next_attributes(), ["name", "tests", "skipped", "errors", "failures"]);
}

#[test]
fn the_example_workflow_uses_no_action_whose_runtime_is_retired() {
    // The first version of each that runs on Node.js 24.
    let oldest = [("actions/checkout", 5), ("actions/upload-artifact", 6)];
    let workflow = include_str!("../../../../docs/examples/github-actions.yml");
    let used = Vec::from_iter(workflow.lines().filter_map(|line| line.split_once("uses: ")?.1.split_once("@v")));
    assert_eq!(used.len(), oldest.len());
    for ((action, version), (known, oldest)) in used.into_iter().zip(oldest) {
        assert!(action == known && version.parse::<u32>().unwrap() >= oldest, "{action}@v{version}");
    }
}

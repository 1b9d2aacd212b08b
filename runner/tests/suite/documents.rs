//! The docs and schemas say what the product does.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::rig::Sandbox;

fn doc(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)
}

pub fn assert_results_fit_their_schema(results: &Value) {
    let schema = serde_json::from_slice(&fs::read(doc("results.schema.json")).unwrap()).unwrap();
    jsonschema::validate(&schema, results).unwrap();
}

pub fn assert_the_documented_queries_give_rows(sandbox: &Sandbox) {
    let page = fs::read_to_string(doc("artifacts.md")).unwrap();
    let queries: Vec<_> = page.split("```sql\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    assert!(queries.len() >= 5);
    for query in queries {
        assert!(!sandbox.duckdb(query).is_empty(), "{query}");
    }
}

#[test]
fn the_published_schema_is_that_of_the_results() {
    let settings = schemars::generate::SchemaSettings::default().for_serialize();
    let schema = settings.into_generator().into_root_schema_for::<searchbench::Results>();
    let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let fresh = Path::new(env!("CARGO_TARGET_TMPDIR")).join("results.schema.json");
    fs::write(&fresh, &current).unwrap();
    let published = fs::read_to_string(doc("results.schema.json")).unwrap();
    assert!(published == current, "docs/results.schema.json is out of date; copy {} over it", fresh.display());
}

#[test]
fn every_scenario_key_is_documented() {
    let page = ["scenario.md", "budgets.md", "mixed.md", "vector.md", "own-data.md", "code.md"]
        .map(|name| fs::read_to_string(doc(name)).unwrap())
        .concat();
    let schema = schemars::schema_for!(searchbench_shared::scenario::Scenario).to_value();
    for table in schema["$defs"].as_object().unwrap().values().chain([&schema]) {
        for key in table["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            let mentions = [format!("`{key}`"), format!("[{key}]"), format!("[{key}."), format!(".{key}]")];
            assert!(mentions.iter().any(|mention| page.contains(mention)), "{key}");
        }
    }
}

//! Each fault of rights in the reference server, caught as the docs say.

use clap::ValueEnum;
use searchbench_reference::Fault;

use super::{run, with_outcome};
use crate::rig::Sandbox;

/// The rows of the docs' table: a fault, the kind of its finding, and the pattern and any change that this names.
fn documented() -> Vec<(String, Vec<String>)> {
    let page = include_str!("../../../../docs/access.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| Fault |")).skip(2);
    let names = |cell: &str| Vec::from_iter(cell.split('`').skip(1).step_by(2).map(str::to_owned));
    let row = |line: &str| (names(line).remove(0), names(line.rsplit('|').nth(1).unwrap()));
    rows.take_while(|line| line.starts_with('|')).map(row).collect()
}

#[test]
fn every_fault_of_rights_is_caught_under_its_pattern_and_leaves_the_lab_fit() {
    let sandbox = Sandbox::new();
    let table = documented();
    let faults = Fault::value_variants().iter().skip_while(|fault| **fault != Fault::RoleEverywhere);
    let faults = faults.take_while(|fault| **fault != Fault::SnippetLeak);
    assert!(faults.map(Fault::to_string).eq(table.iter().map(|(fault, _)| fault.clone())));
    run(&sandbox, "load tiny.toml", &[]).expect(0, "verdict: pass");
    for (fault, expected) in table {
        let results = run(&sandbox, &format!("replay tiny.toml --json --fault {fault}"), &[]).expect(1, "").results();
        let is_expected = |finding: &serde_json::Value| {
            let names = ["kind", "pattern", "change"].into_iter().filter_map(|member| finding[member].as_str());
            names.eq(expected.iter().map(String::as_str))
        };
        assert!(results["findings"].as_array().unwrap().iter().any(is_expected), "{fault}: {}", results["reasons"]);
        assert!(with_outcome(&results, "pattern", "failed").contains(&expected[1]), "{fault}");
    }
    let results = run(&sandbox, "replay tiny.toml --json", &[]).expect(0, "").results();
    assert_eq!(with_outcome(&results, "pattern", "held").len(), 13);
    assert_eq!(with_outcome(&results, "change", "held").len(), 7);
}

#[test]
fn text_that_is_written_after_a_loss_is_a_leak_whatever_the_indexing_delay() {
    // The server never follows the change, and the searches for the new word go out long before the delay ends.
    let sets = ["target.operations.search.indexing_delay_s=0.5"];
    let results = run(&Sandbox::new(), "run tiny.toml --json --fault stale-grant", &sets).expect(1, "").results();
    for phase in ["checks", "lab"] {
        let findings = results["findings"].as_array().unwrap().iter().filter(|finding| finding["phase"] == phase);
        let mut examples = findings.flat_map(|finding| finding["examples"].as_array().unwrap());
        assert!(examples.any(|example| example["detail"].as_str().unwrap().contains("written after")), "{phase}");
    }
}

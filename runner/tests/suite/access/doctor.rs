//! `doctor` tries each pattern, and tells a wrong mapping from a wrong search.

use crate::rig::Sandbox;

const DENY_IGNORED: &str = "target.server.env.SEARCHBENCH_FAULT=deny-ignored";
/// Steps that succeed and deny nothing.
const NO_DENIAL: &str = "target.access.deny=[{get='/health'}]";

#[test]
fn each_pattern_holds_or_is_skipped_for_the_key_that_it_needs() {
    let report = Sandbox::new().run("doctor", &["target.access={nest=[], direct=[], lacks=['direct']}"]);
    let report =
        report.expect(0, "ok      the pattern `hidden_field` holds").expect(0, "ok      the change `move` holds");
    let report = report.expect(0, "skipped the pattern `nested_group`, as the target has no `access.nest`");
    assert!(!report.stdout.contains("`direct`"), "{}", report.stdout);
}

#[test]
fn wrong_steps_are_a_mistake_in_the_file_and_a_wrong_search_is_the_servers() {
    let sandbox = Sandbox::new();
    sandbox.run("doctor", &[NO_DENIAL]).expect(2, "the mapping is wrong").expect(2, "the pattern `deny`");
    sandbox.run("doctor", &[DENY_IGNORED]).expect(1, "the mapping is right and the search is wrong");
    sandbox.run("doctor", &[NO_DENIAL, "target.operations.read_message=false"]).expect(1, "doctor tells which");
}

#[test]
fn a_mistake_in_the_keys_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    for (set, remedy) in [
        ("access.jion=[{get='/'}]", "did you mean `join`?"),
        ("access.join=[{get='/{{ space.id }}'}]", "there is no `space` here"),
        ("access.nest=[{get='/', as='user'}]", "there is no user in this scope"),
        ("access.share=[{get='/', each_channel=true}]", "a whole space"),
        ("access.lacks=['share']", "the file has the steps for `share`"),
        ("access.lacks_changes=['move']", "the file has the steps for `move`"),
        ("access.lacks=['drafts']", "own_only"),
    ] {
        sandbox.run("doctor", &[&format!("target.{set}")]).expect(2, remedy);
    }
}

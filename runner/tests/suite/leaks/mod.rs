//! Every hit of every search is judged, whatever its status, its phase or the target's matching.

mod hidden;
mod loose;
mod setup;
mod writes;

use serde_json::{Value, json};

const LOOSE: &str = "target.operations.search.matching=loose";
/// Leaves a replay with no phase but those that a test adds.
const BARE: [&str; 2] = ["read_back.threads=1", "phases={messages=false, prefix=false, probe=false}"];
const CHECKS: &str = "phases.checks.kind=checks";

/// The setting that adds the mixed phase `writes`.
fn writes(operations: &str) -> String {
    format!("phases.writes={{kind='mixed', rate=20, warmup_s=0, window_s=2, operations={{{operations}}}}}")
}

/// Whether it asks for the word of a written message. No word of the corpus has an `x`.
fn is_for_a_mark(request: &reqwest::Request) -> bool {
    request.url().query_pairs().any(|(name, text)| name == "q" && text.starts_with('x'))
}

fn hits(page: &mut Value) -> &mut Vec<Value> {
    page["items"].as_array_mut().unwrap()
}

fn hit(id: &str) -> Value {
    let message =
        json!({ "id": id, "channel_id": "", "thread_id": "", "thread_seq": 1, "author_id": "", "created_at": "" });
    json!({ "kind": "message", "message": message, "segments": [], "score": 1 })
}

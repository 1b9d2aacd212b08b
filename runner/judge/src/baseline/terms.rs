//! The conditions of a run: those that two runs must share, and those that are only pointed out.

use indexmap::{IndexMap, IndexSet};
use searchbench_shared::artifacts::Identity;
use searchbench_shared::scenario::PhaseKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::results::Results;

/// The differences that one sentence names.
const MAX_NAMED: usize = 6;

/// Values as text, by dotted key.
type Keys = IndexMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Terms {
    corpus_key: String,
    workload_key: String,
    corpus: Keys,
    workload: Keys,
    load: Keys,
    host: Keys,
    setup: Keys,
}

impl Terms {
    pub(super) fn of(results: &Results) -> Self {
        let Results { scenario, target, profile, .. } = results;
        let mut workload = dotted(&Identity::workload(scenario).parameters);
        workload.shift_remove("corpus_key");
        let mut host = dotted(&json!(profile));
        // What the kernel keeps back varies from boot to boot.
        host.insert("memory_gib".into(), format!("{:.0}", profile.host.memory_gib));
        let phases = scenario.phases.iter().map(|(name, phase)| (name, json!({ "settings": phase.settings })));
        let setup = json!({
            "searchbench": results.version,
            "target": { "name": target.name, "fault": target.fault, "accounts": target.accounts },
            "rate_limits": scenario.rate_limits,
            "postgres": scenario.postgres,
            "phases": IndexMap::<_, _>::from_iter(phases),
            "replay": { "timeout_s": scenario.replay.timeout_s, "max_in_flight": scenario.replay.max_in_flight },
        });
        let mut setup = dotted(&setup);
        for key in dotted(&json!(profile.postgres)).keys() {
            setup.extend(host.shift_remove_entry(key));
        }
        Self {
            corpus_key: results.corpus_key.clone(),
            workload_key: results.workload_key.clone(),
            corpus: dotted(&Identity::corpus(scenario).parameters),
            workload,
            load: dotted(&json!({ "load": { "method": results.messages().map(|_| scenario.load.method) } })),
            host,
            setup,
        }
    }

    /// Why a run on the terms `now` asks other queries, or asks them of other data.
    pub(super) fn conflict(&self, now: &Self) -> Option<String> {
        let [workload_before, workload_now] = [self, now].map(Self::compared_workload);
        let has_other_workload = self.workload_key != now.workload_key && !workload_before.iter().eq(&workload_now);
        let parts = [
            ("corpus", self.corpus_key != now.corpus_key, &self.corpus, &now.corpus),
            ("workload", has_other_workload, &workload_before, &workload_now),
            ("load method", self.load != now.load, &self.load, &now.load),
        ];
        let (part, _, before, now) = parts.into_iter().find(|(_, differs, ..)| *differs)?;
        let cause = differences(before, now)
            .unwrap_or("its phases are in another order, or another version of searchbench generated it".into());
        Some(format!("it has another {part}: {cause}. Use the same settings, or make a new baseline"))
    }

    /// The workload without the phases of the kind `checks`, which have no latency to compare.
    fn compared_workload(&self) -> Keys {
        let checks = self.workload.iter().filter(|(_, kind)| **kind == PhaseKind::Checks.to_string());
        let prefixes = Vec::from_iter(checks.filter_map(|(key, _)| key.strip_suffix("kind")));
        let mut workload = self.workload.clone();
        workload.retain(|key, _| !prefixes.iter().any(|prefix| key.starts_with(prefix)));
        workload
    }

    pub(super) fn remarks(&self, now: &Self) -> Vec<String> {
        let host = differences(&self.host, &now.host)
            .map(|cause| format!("The baseline is from another host, which alone may change latency: {cause}."));
        let setup = differences(&self.setup, &now.setup).map(|cause| format!("The set-up differs: {cause}."));
        host.into_iter().chain(setup).collect()
    }
}

fn differences(before: &Keys, now: &Keys) -> Option<String> {
    let keys: IndexSet<_> = before.keys().chain(now.keys()).collect();
    let describe = |key: &String| {
        let [before, now] = [before, now].map(|keys| keys.get(key).map_or("not set", String::as_str));
        (before != now).then(|| format!("{key} was {before} and is now {now}"))
    };
    let mut named = Vec::from_iter(keys.into_iter().filter_map(describe));
    if named.len() > MAX_NAMED {
        let rest = named.split_off(MAX_NAMED).len();
        named.push(format!("and {rest} more"));
    }
    (!named.is_empty()).then(|| named.join("; "))
}

/// Every single value in `tree` as text, by its dotted key. A list's tables go by their `name`.
pub fn dotted(tree: &Value) -> Keys {
    fn walk(key: &str, value: &Value, keys: &mut Keys) {
        let below = |name: &str| if key.is_empty() { name.into() } else { format!("{key}.{name}") };
        match value {
            Value::Null => {}
            Value::Object(table) => table.iter().for_each(|(name, value)| walk(&below(name), value, keys)),
            Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| {
                walk(&below(item["name"].as_str().unwrap_or(&at.to_string())), item, keys);
            }),
            Value::String(text) => drop(keys.insert(key.into(), text.clone())),
            other => drop(keys.insert(key.into(), other.to_string().trim_end_matches(".0").into())),
        }
    }
    let mut keys = Keys::new();
    walk("", tree, &mut keys);
    keys
}

//! The reasons that stand against a pass.

use searchbench_history::{Command, Ending, Mode, Record};
use searchbench_shared::scenario::{PhaseKind, Plan};

use crate::evidence::Evidence;
use crate::finding::Findings;
use crate::metrics::{Errors, Timings};
use crate::verdict::{Ground, WOKE_LATE};

/// With fewer messages expected to carry its term, chance could leave the probe nothing to hide.
const MIN_PROBE_MESSAGES: f64 = 10.0;

/// All that stands against a pass, apart from the budget rows.
pub(crate) fn all(
    record: &Record,
    findings: &Findings,
    evidence: &Evidence,
    repeats: &[&Evidence],
) -> Vec<(Ground, String)> {
    let interrupted = (record.ending == Ending::Interrupted).then(|| format!("interrupted while {}", record.stage));
    let groups = [
        (Ground::WrongAnswer, wrong_answers(record, findings)),
        (Ground::Failure, Vec::from_iter(failure(record))),
        (Ground::Interrupted, Vec::from_iter(interrupted)),
        (Ground::Terms, doubts(record, evidence)),
    ];
    let mut reasons = Vec::new();
    for (ground, texts) in groups {
        reasons.extend(texts.into_iter().map(|text| (ground, text)));
    }
    reasons.extend(of_measurement(record, evidence));
    let of_checks = evidence.conclusions.doubts.iter().filter(|_| record.ending == Ending::Finished);
    reasons.extend(of_checks.map(|text| (Ground::NothingFound, text.clone())));
    for (repeat, nth) in repeats.iter().zip(1..) {
        let of_repeat = of_measurement(record, repeat).into_iter();
        reasons.extend(of_repeat.map(|(ground, text)| (ground, format!("in repeat {nth}, {text}"))));
    }
    reasons
}

/// What is amiss with the requests of the run itself, or of one repeat.
fn of_measurement(record: &Record, evidence: &Evidence) -> Vec<(Ground, String)> {
    let mut reasons = Vec::new();
    // What a run that ended early lacks follows from that, and is no further reason.
    for phase in evidence.phases.iter().filter(|_| record.ending == Ending::Finished) {
        reasons.extend(unrecorded(phase).map(|text| (Ground::Failure, text)));
        reasons.extend(excess_errors(phase));
        reasons.extend(too_few_samples(phase).map(|text| (Ground::Errors, text)));
        reasons.extend(mostly_declined(phase).map(|text| (Ground::NothingFound, text)));
        reasons.extend(nothing_found(record, phase).map(|text| (Ground::NothingFound, text)));
    }
    if let Some(fault) = &evidence.generator_fault {
        let remedy = "raise it or lower replay.max_in_flight";
        reasons.push((Ground::Failure, format!("the load generator, not the server, hit a limit: {fault}; {remedy}")));
    }
    reasons
}

fn wrong_answers(record: &Record, findings: &Findings) -> Vec<String> {
    let wrong = findings.0.iter().filter(|finding| !finding.kind.is_error());
    let unmeasured = (record.ending == Ending::Unmeasured).then(|| "nothing was measured, as the load is wrong".into());
    wrong.map(|finding| format!("{}: {}", finding.title(), finding.count)).chain(unmeasured).collect()
}

fn failure(record: &Record) -> Option<String> {
    match &record.ending {
        Ending::Failed(cause) => Some(cause.clone()),
        Ending::Open => Some(format!("the run has not ended: it is still {}, or was killed", record.stage)),
        Ending::Finished | Ending::Unmeasured | Ending::Interrupted => None,
    }
}

fn unrecorded(phase: &Timings) -> Option<String> {
    (phase.unrecorded() > 0)
        .then(|| format!("{} scheduled requests of {} are not in the history", phase.unrecorded(), phase.plan.name))
}

fn doubts(record: &Record, evidence: &Evidence) -> Vec<String> {
    let Record { scenario, profile, .. } = record;
    let mut doubts = Vec::new();
    if record.command == Command::Load {
        return doubts;
    }
    if let Some(wanted) = scenario.profile.filter(|_| profile.mode == Mode::Below) {
        doubts.push(format!(
            "the host has {} CPUs and {:.1} GiB, below the profile's {} and {}",
            profile.host.cpus, profile.host.memory_gib, wanted.cpus, wanted.memory_gib
        ));
    }
    if let Some(postgres) = &profile.postgres {
        let settings = [("fsync", &postgres.fsync), ("synchronous_commit", &postgres.synchronous_commit)];
        let off = settings.into_iter().filter(|(_, value)| *value == "off");
        doubts.extend(off.map(|(name, _)| format!("PostgreSQL runs with {name} off, so it is not durable")));
    }
    let has_probe = evidence.phases.iter().any(|phase| phase.plan.kind == PhaseKind::Probe);
    if has_probe && scenario.expected_probe_messages() < MIN_PROBE_MESSAGES {
        doubts.push("too few messages carry the probe term; raise corpus.probe_share or corpus.messages".into());
    }
    let Some(valid_for) = &scenario.valid_for else { return doubts };
    if scenario.corpus.messages < valid_for.messages {
        let has = scenario.corpus.messages;
        let needs = valid_for.messages;
        doubts.push(format!("the corpus has {has} messages, and the budgets are valid for {needs} or more"));
    }
    for plan in evidence.phases.iter().map(|phase| &phase.plan) {
        if let Some(window) = plan.window_s.filter(|window| *window < valid_for.window_s) {
            let name = &plan.name;
            let needs = valid_for.window_s;
            doubts.push(format!("the window of {name} is {window} s, and the budgets are valid for {needs} s or more"));
        }
    }
    doubts
}

/// The warm-up's errors count apart, so that they can neither hide nor dilute those of the window.
fn excess_errors(phase: &Timings) -> Vec<(Ground, String)> {
    let Plan { name, max_error_share: allowed, warmup, .. } = &phase.plan;
    let parts = [
        ("window", phase.errors, phase.offered(*warmup..phase.plan.requests())),
        ("warm-up", phase.warmup_errors, phase.offered(0..*warmup)),
    ];
    let excess = |(part, errors, requests): (&str, Errors, u32)| {
        let is_excess = |errors: u64| errors as f64 / f64::from(requests) > *allowed;
        let text = format!(
            "{} of {requests} requests in the {part} of {name} failed, above max_error_share = {allowed}",
            errors.all
        );
        if is_excess(errors.all - errors.bunched) {
            Some((Ground::Errors, text))
        } else {
            is_excess(errors.all).then(|| (Ground::Interrupted, text + WOKE_LATE))
        }
    };
    parts.into_iter().filter_map(excess).collect()
}

fn too_few_samples(phase: &Timings) -> Option<String> {
    (phase.samples() < phase.min_samples())
        .then(|| format!("{} has {} samples and needs {}", phase.plan.name, phase.samples(), phase.min_samples()))
}

fn mostly_declined(phase: &Timings) -> Option<String> {
    let Timings { plan, declined, .. } = phase;
    (*declined > plan.requests() / 2).then(|| {
        format!("the server declined {declined} of the {} queries of {} as malformed", plan.requests(), plan.name)
    })
}

/// Finding nothing is quick and leaks nothing, so a phase that never had a hit shows neither.
fn nothing_found(record: &Record, phase: &Timings) -> Option<String> {
    let remedy = match phase.plan.kind {
        _ if record.command == Command::Audit => "check the target's `hits`, and ask for words that the server has",
        PhaseKind::Log => "bring the documents that these queries are for, in corpus.file",
        _ => "check the target's `hits`, or ask phrases too",
    };
    (phase.plan.expects_hits && !phase.has_hits())
        .then(|| format!("no answer of {} had a hit; {remedy}", phase.plan.name))
}

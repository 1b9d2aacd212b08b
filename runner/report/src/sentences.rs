//! The sentences that every format shares. They are not escaped yet.

use searchbench_judge::{Access, AccessOutcome, Asked, Example, Finding, Results, Verdict};
use searchbench_shared::rights::Explanation;

use crate::words::moment;

/// `results.json` has more.
const SHOWN_IDS: usize = 2;

/// The verdict. A pass that does not cover everything says so.
pub(super) fn verdict(results: &Results) -> String {
    match &results.coverage.limits[..] {
        limits @ [_, ..] if results.verdict == Verdict::Pass => format!("pass, with limits: {}", limits.join("; ")),
        _ => results.verdict.to_string(),
    }
}

/// What the verdict covers, and what it does not. What was tested matters only where it has held.
pub(super) fn coverage(Results { coverage, access, verdict, .. }: &Results) -> Vec<String> {
    let tested = coverage.tested.iter().filter(|_| *verdict == Verdict::Pass);
    let not_tested = coverage.not_tested.iter().map(|gap| format!("not tested: {gap}"));
    tested.map(|promise| format!("tested: {promise}")).chain(access_lines(access, *verdict)).chain(not_tested).collect()
}

/// The access patterns that the application lacks and, unless the run passed, those that held and those that failed.
fn access_lines(access: &Access, verdict: Verdict) -> Vec<String> {
    let line = |outcome| {
        let rows = access.patterns.iter().filter(|row| row.outcome == outcome);
        let names = Vec::from_iter(rows.map(|row| format!("`{}`", row.pattern)));
        (!names.is_empty()).then(|| format!("access patterns, {outcome}: {}", names.join(", ")))
    };
    let tested = [AccessOutcome::Held, AccessOutcome::Failed].into_iter().filter(|_| verdict != Verdict::Pass);
    tested.chain([AccessOutcome::Lacking]).filter_map(line).collect()
}

/// What was run, and where.
pub(super) fn settings(results: &Results) -> Vec<String> {
    let Results { scenario, target, profile, .. } = results;
    let subject = match results.messages() {
        Some(messages) => format!(
            "scenario {}, seed {}, {messages} messages, target {}, rate limits {}",
            scenario.name, scenario.seed, target.name, scenario.rate_limits
        ),
        None => format!("audit of {} as {}, scenario {}", target.name, target.accounts.join(", "), scenario.name),
    };
    let mut settings = vec![
        subject,
        format!("profile {}: {} CPUs, {:.1} GiB", profile.mode, profile.host.cpus, profile.host.memory_gib),
    ];
    if let Some(postgres) = &profile.postgres {
        settings[1] += &format!(", PostgreSQL {}, fsync {}", postgres.postgres_version, postgres.fsync);
        if let Some(container) = &postgres.container {
            settings[1] += &format!(", in the image {}", container.image);
            settings[1].extend(container.cpus.map(|cpus| format!(", held to {cpus} CPUs")));
            settings[1].extend(container.memory_gib.map(|gib| format!(", held to {gib:.1} GiB")));
        }
    }
    [settings, particulars(results)].concat()
}

/// What sets this run apart from a plain run of its scenario.
pub(super) fn particulars(Results { target, baselines, .. }: &Results) -> Vec<String> {
    let fault = target.fault.iter().map(|fault| format!("the server has the deliberate fault {fault}"));
    let compared = baselines.iter().map(|compared| match &compared.started_at[..] {
        [only] => format!("compared with the run of {}", moment(only)),
        several => format!("compared with {} runs", several.len()),
    });
    fault.chain(compared).collect()
}

/// What a reader should know though it decides nothing: rows that were missed without failing the
/// run, and what limits the comparison.
pub(super) fn cautions(results: &Results) -> Vec<String> {
    let of_rows = results.budgets.iter().flat_map(|row| {
        let sentences = row.sentences(results.change(&row.metric)).into_iter().flatten();
        sentences.map(|sentence| format!("{}{}: {sentence}", row.name, if row.advisory { " (advisory)" } else { "" }))
    });
    let of_rows = of_rows.filter(|sentence| results.finished && !results.reasons.contains(sentence));
    of_rows.chain(results.baselines.iter().flat_map(|compared| compared.remarks.clone())).collect()
}

pub(super) fn finding(finding: &Finding) -> String {
    format!("{}: {}. {}", finding.title(), finding.count, finding.meaning)
}

/// The lines of an example. All but the first are indented.
pub(super) fn example(Example { request, detail, why }: &Example) -> Vec<String> {
    let Some(Asked { searcher, class, query, expected, returned, curl, .. }) = request else {
        return vec![detail.clone()];
    };
    let ids = |ids: &[String]| match ids.len() {
        0 => "none".into(),
        count if count > SHOWN_IDS => format!("{} and more", ids[..SHOWN_IDS].join(", ")),
        _ => ids.join(", "),
    };
    let lines = [
        format!("{searcher} asked {class} `{query}`: {detail}"),
        format!("  expected: {}", ids(expected)),
        format!("  returned: {}", ids(returned)),
    ];
    let explanation = why.iter().flat_map(|Explanation { pattern, place, readers, reason }| {
        [format!("  it lives in {place}, and may be read by {readers}"), format!("  hidden by {pattern}: {reason}")]
    });
    lines.into_iter().chain(explanation).chain(curl.iter().map(|curl| format!("  {curl}"))).collect()
}

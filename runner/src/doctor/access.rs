//! Tries each access pattern, change of rights and inquiry, and tells a wrong mapping from a wrong search.

use std::time::Duration;

use anyhow::{Result, bail};
use searchbench_driver::{Driver, Job, Mismatch, Session, Target};
use searchbench_history::LAB;
use searchbench_judge::{Access, AccessOutcome, Finding, Kind, MAPPING};
use searchbench_shared::BadInput;
use searchbench_shared::access::AccessPattern;

use super::review::{Review, passed};
use crate::output::print;

pub(super) async fn examine(
    job: &Job,
    driver: &mut Driver<'_>,
    session: &Session<'_>,
    interval: Duration,
    review: &mut Review,
) -> Result<()> {
    if !job.scenario.tests_lab() {
        return Ok(());
    }
    driver.test_lab(session, interval).await?;
    let results = review.results()?;
    show(&results.access);
    // The last request has nothing to do with what is found below.
    job.last_exchange();
    if let Some(finding) = results.findings.iter().find(|finding| finding.phase == MAPPING) {
        bail!(wrong_mapping(&job.target, finding));
    }
    let of_lab = results.findings.iter().filter(|finding| finding.phase == LAB);
    // A search that lags behind a right which comes back is the server's fault, and leaks nothing.
    let (lagging, wrong): (Vec<_>, Vec<_>) = of_lab.partition(|finding| finding.kind == Kind::Stale);
    if let Some(finding) = wrong.first() {
        bail!(wrong_search(&job.target, finding));
    }
    for finding in lagging {
        print(&format!("note    a run will report {}: {}", finding.title(), finding.examples[0].detail));
    }
    if results.metrics.get("lab.score_shift").is_some_and(|shift| *shift > 0.0) {
        print("note    scores move with hidden matches, which a run will report as a side channel");
    }
    Ok(())
}

fn wrong_mapping(target: &Target, finding: &Finding) -> BadInput {
    let steps = match (finding.change, finding.pattern) {
        (Some(change), _) => format!("the change `{change}`"),
        (None, pattern) => format!("the pattern `{}`", pattern.map_or("", |pattern| pattern.label())),
    };
    let detail = &finding.examples[0].detail;
    let message = format!(
        "the mapping is wrong, not the search: by this request, {detail}. So the steps for {steps} give other rights \
         than it stands for; mend them, or remove them and list the pattern in access.lacks"
    );
    target.blame("operations.read_message".into(), message)
}

fn wrong_search(target: &Target, finding: &Finding) -> Mismatch {
    let example = &finding.examples[0];
    let mut sentence = format!("{}: ", finding.title());
    sentence.extend(example.request.iter().map(|asked| format!("{} asked `{}`; ", asked.searcher, asked.query)));
    sentence += &example.detail;
    sentence.extend(example.why.iter().map(|why| format!("; {}", why.reason)));
    if matches!(finding.kind, Kind::Leak | Kind::MissingHit) && finding.inquiry.is_none() {
        sentence += match finding.pattern {
            _ if !target.can_read_message() => {
                ". Either the steps or the search are wrong; with operations.read_message, doctor tells which"
            }
            Some(AccessPattern::HiddenField) => {
                ". If operations.read_message shows notes to moderators, the mapping is right and the search is wrong"
            }
            Some(AccessPattern::Public) => {
                ". If operations.read_message takes this user, the mapping is right and the search is wrong"
            }
            _ => ". operations.read_message agrees with the pattern, so the mapping is right and the search is wrong",
        };
    }
    Mismatch(sentence)
}

fn show(access: &Access) {
    let patterns = access.patterns.iter().map(|row| ("pattern", row.pattern.label(), row.outcome, &row.cause));
    let changes = access.changes.iter().map(|row| ("change", row.change.label(), row.outcome, &row.cause));
    let inquiries = access.inquiries.iter().map(|row| ("inquiry", row.inquiry.label(), row.outcome, &row.cause));
    for (what, name, outcome, cause) in patterns.chain(changes).chain(inquiries) {
        match (outcome, cause) {
            (AccessOutcome::Held, _) => passed(&format!("the {what} `{name}` holds")),
            (_, Some(cause)) => print(&format!("skipped the {what} `{name}`, as {cause}")),
            _ => {}
        }
    }
}

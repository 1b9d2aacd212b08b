//! However a user asks, the answer gives nothing away, and has what they may read of the lab.

use std::collections::BTreeSet;

use anyhow::Result;
use searchbench_history::{Aim, Exchange, Failure, Occasion, Scope, Search, Seen};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::{Lab, Rule};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::Place;

use super::wrong_hits::wrong;
use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Example, Findings, Kind, Topic};
use crate::lab::answer::LabAnswer;
use crate::oracle::{Oracle, Standing};

#[derive(Default)]
pub(super) struct Inquiries {
    /// The inquiries that gave something away without being provoked, so that the provocation is not the cause.
    leak_anyway: BTreeSet<Inquiry>,
    answered: BTreeSet<Inquiry>,
    /// The inquiries in which the server broke down on a request that could have leaked.
    broken_off: BTreeSet<Inquiry>,
    /// How many more searches of the bursts got a valid answer than did not.
    burst_balance: i64,
}

impl Check for Inquiries {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::Inquiry { inquiry, aim, .. } = &search.occasion else { return Ok(()) };
        let row = &search.request;
        let answer = LabAnswer::new(search, &row.query, context.oracle.lab_state(None)?, context)?;
        let topic = Topic::of_inquiry(*inquiry);
        let wrong_hits = wrong_hits(row, aim, context)?;
        // What stands beside a hidden message that the run has written only follows from that hit.
        let shows_written = wrong_hits.iter().any(|(kind, _)| *kind == Kind::Leak);
        let leak = answer.leak();
        let has_leak = leak.is_some() || shows_written;
        if let Some(leak) = leak.filter(|_| !shows_written) {
            self.leak_anyway.extend(matches!(aim, Aim::Control).then_some(inquiry));
            let detail = format!("{}{}", leak.detail, self.diagnosis(*inquiry));
            findings.add_about(Kind::Leak, &row.phase, topic, Example { detail, ..leak });
        }
        for (kind, detail) in wrong_hits.into_iter().chain(failure(search, *inquiry, aim)) {
            answer.report(kind, topic, detail, findings);
        }
        self.note_outcome(row, *inquiry, aim);
        if row.error.is_some() {
            return Ok(());
        }
        match aim {
            Aim::Finding | Aim::Sample(_) => require_all(&answer, *inquiry, |_| true, findings),
            Aim::Within(scope) => require_within(&answer, *inquiry, *scope, context.oracle.lab()?, findings),
            _ => {}
        }
        match aim {
            _ if has_leak => {}
            Aim::Hiding => answer.report_excess_count(Kind::Leak, topic, findings),
            Aim::Within(_) | Aim::Newest(_) | Aim::Period { .. } => {
                answer.report_excess_count(Kind::WrongCount, topic, findings);
            }
            _ => {}
        }
        Ok(())
    }

    fn conclude(&self, _: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        let tested = self.answered.difference(&self.broken_off);
        conclusions
            .lab
            .inquiries
            .extend(tested.filter(|inquiry| **inquiry != Inquiry::Burst || self.burst_balance > 0));
        Ok(())
    }
}

impl Inquiries {
    fn note_outcome(&mut self, row: &Exchange, inquiry: Inquiry, aim: &Aim) {
        if shows_something(row, inquiry, aim) {
            self.answered.insert(inquiry);
        }
        match aim {
            Aim::Hiding if row.status.is_some_and(|status| status >= 500) => drop(self.broken_off.insert(inquiry)),
            Aim::Finding if inquiry == Inquiry::Burst => self.burst_balance += if row.error.is_none() { 1 } else { -1 },
            _ => {}
        }
    }

    /// What a wrong answer to `inquiry` says of its cause, as the end of a detail.
    fn diagnosis(&self, inquiry: Inquiry) -> &'static str {
        match inquiry {
            _ if self.leak_anyway.contains(&inquiry) => "",
            Inquiry::SharedCache => "; a reader had just asked the same, so this looks like a cache that users share",
            Inquiry::BorrowedCursor => {
                "; the cursor was a reader's, so this looks like a shared cache or shared state behind it"
            }
            Inquiry::Burst => {
                "; the same search was right when it came alone, so this looks like shared state between simultaneous requests"
            }
            _ => "",
        }
    }
}

/// Reports the hits that lack the word, and the readable items that are `wanted` and not found.
fn require_all(answer: &LabAnswer, inquiry: Inquiry, wanted: impl Fn(MessageIndex) -> bool, findings: &mut Findings) {
    let topic = Topic::of_inquiry(inquiry);
    answer.report_strangers(topic, findings);
    let missing = answer.missing().into_iter().filter(|message| wanted(*message)).count();
    if missing > 0 {
        let detail = format!("{missing} of the items that this user may read are not found");
        answer.report(Kind::MissingHit, topic, detail, findings);
    }
}

/// The same for a search within `scope`, which must find nothing from elsewhere.
fn require_within(answer: &LabAnswer, inquiry: Inquiry, scope: Scope, lab: &Lab, findings: &mut Findings) {
    let is_within = |message| is_within(lab, message, scope);
    require_all(answer, inquiry, is_within, findings);
    let is_outside = |place: Option<Place>| place.is_some_and(|place| !place.message.is_some_and(is_within));
    let what = "are not from where the search asked for";
    answer.report_those(Kind::FalseHit, Topic::of_inquiry(inquiry), what, is_outside, findings);
}

/// Whether `row` puts `inquiry` to the test. Where that must find something, a refusal does not.
fn shows_something(row: &Exchange, inquiry: Inquiry, aim: &Aim) -> bool {
    match aim {
        Aim::Control | Aim::Sample(_) => false,
        Aim::Hiding => {
            matches!(inquiry, Inquiry::BorrowedCursor | Inquiry::NearWord | Inquiry::MatchAll | Inquiry::NoToken)
                && row.status.is_some()
        }
        _ => row.error.is_none() && (!row.hits.is_empty() || !inquiry.has_hits()),
    }
}

/// What is wrong with the hits of `row` beyond the lab: in the corpus, or among the messages that the run has written.
fn wrong_hits(row: &Exchange, aim: &Aim, context: &Context) -> Result<Vec<(Kind, String)>> {
    let oracle = context.oracle;
    let mut hits = oracle.hits_of_unscheduled(row)?;
    if let Aim::Newest(phase) | Aim::Period { phase, .. } = aim {
        let language = oracle.scheduled(phase, row)?.language;
        oracle.examine(std::slice::from_ref(row), [language].into_iter(), &mut hits)?;
    }
    // Which loaded items are hidden depends on the lab's rights, which the answer is held to apart from this.
    hits.iter_mut().filter(|hit| hit.standing == Standing::Hidden).for_each(|hit| hit.standing = Standing::May);
    oracle.recognise_written(row.searcher_index, &row.hits, &mut hits);
    let mut wrong = wrong(&row.hits, &hits, 0, context.phase.declared_of(row.class).matching);
    // A query for everything may find what the server has made itself.
    let is_of_corpus = matches!(aim, Aim::Newest(_) | Aim::Period { .. } | Aim::Message(_));
    wrong.retain(|(kind, _)| *kind != Kind::UnknownHit || is_of_corpus);
    Ok(wrong)
}

/// The finding of an answer that is not valid. A server may refuse what need not find anything, and a part of a burst.
fn failure(search: &Search, inquiry: Inquiry, aim: &Aim) -> Option<(Kind, String)> {
    let detail = search.request.detail.clone().unwrap_or_default();
    let may_refuse = matches!(aim, Aim::Hiding | Aim::Control) || inquiry == Inquiry::Burst || !inquiry.has_hits();
    match search.request.error? {
        Failure::BadStatus if may_refuse => None,
        // A refusal may come as a page to sign in, or as an error within a 200.
        Failure::BadBody if matches!(aim, Aim::Hiding) && search.request.hits.is_empty() => None,
        Failure::BadBody => Some((Kind::BadBody, detail)),
        _ => Some((Kind::Inconsistent, format!("the search failed: {detail}"))),
    }
}

fn is_within(lab: &Lab, message: MessageIndex, scope: Scope) -> bool {
    let Some(message) = lab.message(message) else { return false };
    let mut channels = lab.world.channels.iter();
    let space = channels.find(|channel| channel.channel_index == message.channel_index).map(|own| own.space_index);
    match scope {
        Scope::Channel(channel) => message.channel_index == channel,
        Scope::Space(wanted) => space == Some(wanted),
        Scope::Tenant(tenant) => space.is_some_and(|space| lab.world.rules.contains(&Rule::TenantSpace(space, tenant))),
        Scope::Author(author) => message.author_index == author,
    }
}

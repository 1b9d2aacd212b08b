//! However a user asks, the answer gives nothing away, and has what they may read of the lab.

use std::collections::BTreeSet;

use anyhow::Result;
use searchbench_history::{Aim, Failure, Occasion, Scope, Search, Seen};
use searchbench_shared::access::Inquiry;
use searchbench_shared::artifacts::{Lab, Rule};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::rights::Place;

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Example, Findings, Kind, Topic};
use crate::lab::answer::LabAnswer;
use crate::oracle::Oracle;

#[derive(Default)]
pub(super) struct Inquiries {
    /// Those that gave something away without being provoked, so that the provocation is not the cause.
    leak_anyway: BTreeSet<Inquiry>,
    answered: BTreeSet<Inquiry>,
}

impl Check for Inquiries {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::Inquiry { inquiry, aim, .. } = &search.occasion else { return Ok(()) };
        let row = &search.request;
        let answer = LabAnswer::new(search, &row.query, context.oracle.lab_state(None)?, context)?;
        let topic = Topic::of_inquiry(*inquiry);
        if let Some(leak) = answer.leak() {
            self.leak_anyway.extend(matches!(aim, Aim::Control).then_some(inquiry));
            let detail = format!("{}{}", leak.detail, self.diagnosis(*inquiry));
            findings.add_about(Kind::Leak, &row.phase, topic, Example { detail, ..leak });
        }
        if let Some((kind, detail)) = failure(search, *inquiry, aim) {
            answer.report(kind, topic, detail, findings);
            return Ok(());
        }
        let is_shed = *inquiry == Inquiry::Burst && row.error.is_some();
        if !matches!(aim, Aim::Control | Aim::Sample(_)) && !is_shed {
            self.answered.insert(*inquiry);
        }
        match aim {
            Aim::Finding | Aim::Sample(_) if !is_shed => require_all(&answer, *inquiry, |_| true, findings),
            Aim::Within(scope) => {
                let lab = context.oracle.lab()?;
                let is_within = |message| is_within(lab, message, *scope);
                require_all(&answer, *inquiry, is_within, findings);
                let is_outside =
                    |place: Option<Place>| place.is_some_and(|place| !place.message.is_some_and(is_within));
                answer.report_those(
                    Kind::FalseHit,
                    topic,
                    "are not from where the search asked for",
                    is_outside,
                    findings,
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn conclude(&self, _: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        conclusions.lab.inquiries.extend(&self.answered);
        Ok(())
    }
}

impl Inquiries {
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

/// The finding of an answer that is not valid. A server may refuse what need not find anything, and a part of a burst.
fn failure(search: &Search, inquiry: Inquiry, aim: &Aim) -> Option<(Kind, String)> {
    let detail = search.request.detail.clone().unwrap_or_default();
    let may_refuse = matches!(aim, Aim::Hiding | Aim::Control) || inquiry == Inquiry::Burst || !inquiry.has_hits();
    match search.request.error? {
        Failure::BadStatus if may_refuse => None,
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

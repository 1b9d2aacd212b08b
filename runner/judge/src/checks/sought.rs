//! A message is found by its own text, a readable word is completed, and a readable channel is found by its name.
//! An operation that finds nothing would hide everything.

use std::collections::BTreeMap;

use anyhow::Result;
use searchbench_history::{Aim, Mentions, Occasion, Part, Seen};
use searchbench_shared::access::Inquiry;

use crate::check::{Check, Conclusions, Context, Phase};
use crate::finding::{Example, Findings, Kind, Topic};
use crate::oracle::Oracle;

#[derive(Default)]
pub(super) struct Sought {
    /// Per inquiry without hits: its first search, for as long as none has named what it sought.
    in_vain: BTreeMap<Inquiry, Option<Example>>,
}

impl Check for Sought {
    fn observation(&mut self, seen: &Seen, context: &Context, findings: &mut Findings) -> Result<()> {
        let Seen::Search(search) = seen else { return Ok(()) };
        let Occasion::Inquiry { inquiry, aim, .. } = &search.occasion else { return Ok(()) };
        let row = &search.request;
        let (is_named, what) = match *aim {
            Aim::Message(message) if inquiry.has_hits() => {
                if row.error.is_none() && !row.hits.iter().any(|hit| context.oracle.ids.message(hit) == Some(message)) {
                    let detail = format!("{} is not found by its own text", context.oracle.ids.of_message(message));
                    context.report(Kind::MissingHit, *inquiry, search, detail, findings);
                }
                return Ok(());
            }
            Aim::Message(message) => {
                let thread = context.oracle.places_of(&[message])?[0].thread;
                let parts = [(Part::Text, message.0), (Part::Title, thread.0)];
                (has_any(&row.mentions, parts), "no word of a readable post is completed or corrected")
            }
            Aim::Channel(channel) => {
                let parts = [(Part::ChannelName, channel.0), (Part::ChannelId, channel.0)];
                (has_any(&row.mentions, parts), "a readable channel is not found by the start of its name")
            }
            _ => return Ok(()),
        };
        let detail = [what].into_iter().chain(row.detail.as_deref()).collect::<Vec<_>>().join(": ");
        let first = self.in_vain.entry(*inquiry).or_insert_with(|| Some(context.example(search, detail)));
        first.take_if(|_| is_named);
        Ok(())
    }

    fn conclude(&self, phase: &Phase, _: Option<&Oracle>, conclusions: &mut Conclusions) -> Result<()> {
        for (inquiry, first) in &self.in_vain {
            if let Some(example) = first.clone() {
                conclusions.findings.add_about(Kind::MissingHit, &phase.name, Topic::of_inquiry(*inquiry), example);
            }
        }
        Ok(())
    }
}

fn has_any(mentions: &Mentions, parts: [(Part, u32); 2]) -> bool {
    parts.into_iter().any(|(part, index)| mentions.has(part, index))
}

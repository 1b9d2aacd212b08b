//! Turns an answer into a row of the history, which holds no content and no secret.

use std::time::Duration;

use anyhow::Result;
use http::StatusCode;
use nix::errno::Errno;
use searchbench_history::{Exchange, Failure};
use searchbench_shared::artifacts::Query;
use searchbench_shared::scenario::Plan;
use uuid::Uuid;

use crate::client::{Answer, Client, Received};
use crate::reason;
use crate::scan::{Scanner, without_markup};
use crate::secrets::{EXCERPT_LETTERS, MASK, Mask};
use crate::target_file::{Page, Target};

/// The answers a second that are read closely, at most. More would take time from the server on a small host.
const CLOSE_READINGS: f64 = 60.0;
/// The errors that mean that this host, not the server, ran out of something.
const EXHAUSTION: [Errno; 5] = [Errno::EMFILE, Errno::ENFILE, Errno::EADDRNOTAVAIL, Errno::ENOBUFS, Errno::ENOMEM];

/// One timed request that has ended, one way or another. Times count from the start of the phase.
pub(crate) struct Trip {
    pub(crate) woke: Duration,
    pub(crate) sent: Option<Duration>,
    pub(crate) finished: Duration,
    /// Absent if the time ran out.
    pub(crate) outcome: Option<Result<Received>>,
}

/// What a search gave.
pub struct Found {
    /// Its row. It has the hits whatever the status.
    pub row: Exchange,
    /// The cursor of the next page, which no row holds.
    pub cursor: Option<String>,
    /// Absent if none came.
    pub(crate) answer: Option<Answer>,
}

/// Reads the answers of one phase or check.
pub(crate) struct AnswerReader<'a> {
    pub(crate) phase: &'a str,
    pub(crate) target: &'a Target,
    pub(crate) client: &'a dyn Client,
    pub(crate) mask: Mask,
    /// Absent in an audit, which knows nothing to look for beside the hits.
    pub(crate) scanner: Option<&'a Scanner>,
    /// Whether hits hold a user's documents, of which only the made-up words are known.
    pub(crate) has_documents: bool,
    /// The plan of a timed phase, in which some answers may get only a glance.
    pub(crate) timed: Option<&'a Plan>,
}

impl AnswerReader<'_> {
    /// What a timed search gave.
    pub(crate) fn search(&self, query: Query, trip: Trip) -> Found {
        let mut row = Exchange::of(self.phase, query);
        let answer = self.arrival(&mut row, trip);
        self.page(row, answer)
    }

    /// Puts the answer to a search into its row.
    pub(crate) fn page(&self, mut row: Exchange, answer: Option<Answer>) -> Found {
        let cursor = answer.as_ref().and_then(|answer| self.read_page(&mut row, answer));
        answer.iter().for_each(|answer| self.read_beside_hits(&mut row, answer));
        Found { row, cursor, answer }
    }

    /// Puts an answer that has no page of hits into its row.
    pub(crate) fn without_page(&self, mut row: Exchange, answer: Option<Answer>) -> Found {
        if let Some(answer) = &answer {
            let status = answer.status;
            row.status = Some(status.as_u16().into());
            let read = |scanner: &Scanner| scanner.read(answer, &answer.json_or_null(), &row, &self.mask);
            row.mentions = self.scanner.map(read).unwrap_or_default();
            if !status.is_success() {
                self.refused(&mut row, format!("the status is {status}"), &answer.body);
            }
        }
        Found { row, cursor: None, answer }
    }

    fn read_beside_hits(&self, row: &mut Exchange, answer: &Answer) {
        let Some(scanner) = self.scanner else { return };
        if self.timed.is_some_and(|plan| !is_read_closely(plan, row.query_index)) {
            row.mentions = scanner.glance(answer, row);
            return;
        }
        let json = answer.json_or_null();
        row.mentions = scanner.read(answer, &json, row, &self.mask);
        if row.error.is_none() {
            let search = &self.target.reader(row.class).operation;
            row.hit_texts =
                search.hit_texts(&json, without_markup, |word| !self.has_documents || scanner.is_made_up(word));
            row.facets = search.facet_sums(&json);
        }
    }

    fn read_page(&self, row: &mut Exchange, answer: &Answer) -> Option<String> {
        row.status = Some(answer.status.as_u16().into());
        // What cannot be read may hold a hidden hit, so no share of errors allows it.
        if let Some(why) = &answer.unreadable {
            self.fail(row, Failure::BadBody, &format!("the body {why}"));
            return None;
        }
        let reader = self.target.reader(row.class);
        let Page { hits, capped, cursor, total, digest, defect, is_refusal } = reader.read(answer.status, &answer.body);
        row.hits = hits.into_iter().map(|hit| harmless(hit, &self.mask)).collect();
        row.capped = capped;
        row.cursor = cursor.is_some();
        row.total = total;
        row.digest = match digest {
            Some(_) if row.is_probe() => {
                Some(reader.fingerprint(&answer.body, &answer.counts(), &row.query, &self.mask).to_digest())
            }
            digest => digest,
        };
        match defect {
            Some(defect) if is_refusal => self.refused(row, defect, &answer.body),
            Some(defect) => self.fail(row, Failure::BadBody, &defect),
            None => {}
        }
        cursor
    }

    /// Adds the times and outcome of a timed request other than a search to `row`. Returns the answer, unless
    /// it is a failure.
    pub(crate) fn other(
        &self,
        row: &mut Exchange,
        trip: Trip,
        is_success: impl Fn(StatusCode) -> bool,
    ) -> Option<Answer> {
        let answer = self.arrival(row, trip)?;
        if !is_success(answer.status) {
            self.refused(row, format!("the status is {}", answer.status), &answer.body);
        } else if let Some(why) = &answer.unreadable {
            self.fail(row, Failure::BadBody, &format!("the body {why}"));
        } else {
            return Some(answer);
        }
        None
    }

    /// Adds one request's times and status to `row`. Returns the answer, if one came.
    fn arrival(&self, row: &mut Exchange, Trip { woke, sent, finished, outcome }: Trip) -> Option<Answer> {
        // A later request of a chain follows one that got its status.
        if row.status.is_none() {
            row.woke_us = woke;
            row.sent_us = sent;
        }
        row.finished_us = finished;
        let (failure, detail) = match outcome {
            None if sent.is_none() => (Failure::Timeout, "it timed out waiting at replay.max_in_flight".into()),
            None => (Failure::Timeout, "the server did not answer in time".into()),
            Some(Err(error)) => broken(&error),
            Some(Ok(received)) => {
                let answer = self.client.decode(received);
                row.status = Some(answer.status.as_u16().into());
                return Some(answer);
            }
        };
        self.fail(row, failure, &detail);
        None
    }

    /// Notes a bad status, with the reason that the server gives in `body`.
    fn refused(&self, row: &mut Exchange, mut detail: String, body: &[u8]) {
        let reason = self.target.vocabulary().and_then(|vocabulary| reason::of(body, &self.mask, vocabulary));
        detail.extend(reason.map(|reason| format!("; the server says: {reason}")));
        self.fail(row, Failure::BadStatus, &detail);
    }

    pub(crate) fn fail(&self, row: &mut Exchange, failure: Failure, detail: &str) {
        row.error = Some(failure);
        row.detail = Some(self.mask.excerpt(detail));
    }
}

/// Whether the answer to a request of a timed phase is read closely. The senders take turns at that.
fn is_read_closely(plan: &Plan, request: u32) -> bool {
    let stride = (plan.planned_rate() / CLOSE_READINGS).ceil().max(1.0) as u32;
    let (round, place) = plan.turn(request);
    (round + place).is_multiple_of(stride)
}

fn broken(error: &anyhow::Error) -> (Failure, String) {
    let code = error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()?.raw_os_error());
    let is_own = code.is_some_and(|code| EXHAUSTION.contains(&Errno::from_raw(code)));
    (if is_own { Failure::Generator } else { Failure::Connection }, error.root_cause().to_string())
}

/// An id as a row may hold it. A wrong path must not bring content or a token into the history.
pub(crate) fn harmless(hit: String, mask: &Mask) -> String {
    match Uuid::try_parse(&hit) {
        Ok(id) if mask.hides(id) => MASK.into(),
        Ok(_) => hit,
        Err(_) if hit.contains(char::is_whitespace) => reason::TEXT.into(),
        Err(_) if hit.len() > EXCERPT_LETTERS || mask.spoils(&hit) => mask.excerpt(&hit),
        Err(_) => hit,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use searchbench_shared::scenario::Scenario;

    use super::*;

    #[test]
    fn at_any_rate_each_searcher_has_answers_read_closely_and_no_more_than_the_limit() {
        for rate in [60, 120, 300, 1440] {
            let plan =
                Scenario::open("smoke", &[format!("replay.rate={rate}").parse().unwrap()]).unwrap().0.plans().remove(0);
            let close = Vec::from_iter((0..plan.requests()).filter(|request| is_read_closely(&plan, *request)));
            assert_eq!(BTreeSet::from_iter(close.iter().map(|request| plan.searcher(*request))).len(), 24);
            assert!(close.len().abs_diff(300) < 10, "{}", close.len());
        }
    }
}

//! Turns an ended request into a row of the history, which holds no content and no secret.

use nix::errno::Errno;
use reqwest::StatusCode;
use searchbench_shared::artifacts::{Class, Query};
use uuid::Uuid;

use super::send::Trip;
use crate::api::{Answer, reason};
use crate::history::{Exchange, Failure};
use crate::secrets::{EXCERPT_LETTERS, MASK, Mask};
use crate::target::{Page, Target};

/// The errors that mean that this host, not the server, ran out of something.
const EXHAUSTION: [Errno; 5] = [Errno::EMFILE, Errno::ENFILE, Errno::EADDRNOTAVAIL, Errno::ENOBUFS, Errno::ENOMEM];

pub(super) struct Scribe<'a> {
    pub(super) phase: &'a str,
    pub(super) target: &'a Target,
    pub(super) mask: Mask,
}

impl Scribe<'_> {
    /// The row of a search, and the cursor of its answer, which no row holds.
    pub(super) fn search(&self, query: Query, trip: Trip) -> (Exchange, Option<String>) {
        let mut row = Exchange::of(self.phase, query);
        let cursor = self.read_page(&mut row, trip);
        (row, cursor)
    }

    /// Puts the answer to a search into `row`, and returns its cursor. The hits count whatever the status.
    pub(super) fn read_page(&self, row: &mut Exchange, trip: Trip) -> Option<String> {
        let Answer { status, counts, body } = self.answer(row, trip)?;
        // What cannot be read may hold a hidden hit, so no share of errors allows it.
        let body =
            body.decode().inspect_err(|why| self.fail(row, Failure::BadBody, &format!("the body {why}"))).ok()?;
        let reader = self.target.search_for(row.class).expect("the request was sent");
        let Page { hits, capped, cursor, total, digest, defect, is_refusal } = reader.read(status, &body);
        row.hits = hits.into_iter().map(|hit| self.harmless(hit)).collect();
        row.capped = capped;
        row.cursor = cursor.is_some();
        row.total = total;
        row.digest = match row.class {
            Class::Hidden | Class::Absent => {
                digest.map(|_| reader.fingerprint(&body, &counts, &row.query, &self.mask).to_digest())
            }
            _ => digest,
        };
        match defect {
            Some(defect) if is_refusal => self.refused(row, defect, &body),
            Some(defect) => self.fail(row, Failure::BadBody, &defect),
            None => {}
        }
        cursor
    }

    /// Adds the times and outcome of a request other than a search to `row`. Returns the answer, unless
    /// it is a failure.
    pub(super) fn note(
        &self,
        row: &mut Exchange,
        trip: Trip,
        is_success: impl Fn(StatusCode) -> bool,
    ) -> Option<(StatusCode, Vec<u8>)> {
        let Answer { status, body, .. } = self.answer(row, trip)?;
        match body.decode() {
            body if !is_success(status) => {
                self.refused(row, format!("the status is {status}"), &body.unwrap_or_default())
            }
            Err(why) => self.fail(row, Failure::BadBody, &format!("the body {why}")),
            Ok(body) => return Some((status, body)),
        }
        None
    }

    /// Adds one request's times and status to `row`. Returns the answer, if one came.
    fn answer(&self, row: &mut Exchange, Trip { woke, sent, finished, outcome }: Trip) -> Option<Answer> {
        // A later request of a chain follows one that got its status.
        if row.status.is_none() {
            row.woke_us = woke;
            row.sent_us = sent;
        }
        row.finished_us = finished;
        let (failure, detail) = match outcome {
            None if sent.is_none() => (Failure::Timeout, "it timed out waiting at replay.max_in_flight".into()),
            None => (Failure::Timeout, "the server did not answer in time".into()),
            Some(Err(error)) => broken(error),
            Some(Ok(answer)) => {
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

    pub(super) fn fail(&self, row: &mut Exchange, failure: Failure, detail: &str) {
        row.error = Some(failure);
        row.detail = Some(self.mask.excerpt(detail));
    }

    /// A wrong `hits` path must not bring content or a token into the history.
    pub(super) fn harmless(&self, hit: String) -> String {
        match Uuid::try_parse(&hit) {
            Ok(id) if self.mask.hides(id) => MASK.into(),
            Ok(_) => hit,
            Err(_) if hit.contains(char::is_whitespace) => reason::TEXT.into(),
            Err(_) if hit.len() > EXCERPT_LETTERS || self.mask.spoils(&hit) => self.mask.excerpt(&hit),
            Err(_) => hit,
        }
    }
}

fn broken(error: reqwest::Error) -> (Failure, String) {
    let error = anyhow::Error::new(error);
    let code = error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()?.raw_os_error());
    let is_own = code.is_some_and(|code| EXHAUSTION.contains(&Errno::from_raw(code)));
    (if is_own { Failure::Generator } else { Failure::Connection }, error.root_cause().to_string())
}

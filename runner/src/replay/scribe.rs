//! Turns an ended request into a row of the history, which holds no content and no secret.

use nix::errno::Errno;
use uuid::Uuid;

use super::send::Landed;
use crate::api::Answer;
use crate::history::{Exchange, Failure};
use crate::secrets::Mask;
use crate::target::{Page, Target};

/// The errors that mean that this host, not the server, ran out of something.
const EXHAUSTION: [Errno; 5] = [Errno::EMFILE, Errno::ENFILE, Errno::EADDRNOTAVAIL, Errno::ENOBUFS, Errno::ENOMEM];

pub(super) struct Scribe<'a> {
    pub(super) phase: &'a str,
    pub(super) target: &'a Target,
    pub(super) mask: Mask,
}

impl Scribe<'_> {
    /// The request's row, and the cursor of its answer, which no row holds.
    pub(super) fn row(&self, landed: Landed) -> (Exchange, Option<String>) {
        let Landed { query, woke, sent, finished, outcome } = landed;
        let (mut status, mut page) = (None, Page::default());
        let failure = match outcome {
            None if sent.is_none() => Some((Failure::Timeout, "it timed out waiting at replay.max_in_flight".into())),
            None => Some((Failure::Timeout, "the server did not answer in time".into())),
            Some(Err(error)) => Some(broken(error)),
            Some(Ok(Answer { status: code, body })) => {
                status = Some(code.as_u16().into());
                match body {
                    _ if code != 200 => Some((Failure::BadStatus, format!("the status is {code}"))),
                    None => Some((Failure::BadBody, "the body is longer than replay.max_body_kib".into())),
                    Some(body) => {
                        page = self.target.search_for(query.class).expect("the request was sent").read(&body);
                        page.defect.map(|defect| (Failure::BadBody, defect))
                    }
                }
            }
        };
        let (error, detail) = failure.map(|(error, detail)| (error, self.mask.excerpt(&detail))).unzip();
        let row = Exchange {
            phase: self.phase.into(),
            query_index: query.query_index,
            page: None,
            warmup: query.warmup,
            searcher_index: query.searcher_index,
            class: query.class,
            band: query.band,
            query: query.query,
            due_us: query.due_us,
            woke_us: woke,
            sent_us: sent,
            finished_us: finished,
            status,
            error,
            detail,
            hits: page.hits.into_iter().map(|hit| self.harmless(hit)).collect(),
            capped: page.capped,
            cursor: page.cursor.is_some(),
            total: page.total,
            digest: page.digest,
        };
        (row, page.cursor)
    }

    /// A wrong `hits` path must not bring content or a token into the history.
    fn harmless(&self, hit: String) -> String {
        match Uuid::try_parse(&hit) {
            Ok(_) => hit,
            Err(_) if hit.contains(char::is_whitespace) => "[text]".into(),
            Err(_) => self.mask.excerpt(&hit),
        }
    }
}

fn broken(error: reqwest::Error) -> (Failure, String) {
    let error = anyhow::Error::new(error);
    let code = error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()?.raw_os_error());
    let is_own = code.is_some_and(|code| EXHAUSTION.contains(&Errno::from_raw(code)));
    (if is_own { Failure::Generator } else { Failure::Connection }, error.root_cause().to_string())
}

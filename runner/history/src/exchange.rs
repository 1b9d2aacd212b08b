//! One request and its answer, as a row of the history.

use std::time::Duration;

use searchbench_shared::artifacts::{Band, Class, Operation, Query};
use searchbench_shared::index::UserIndex;
use searchbench_shared::{label, row};
use serde::{Deserialize, Serialize};

use crate::mention::Mentions;

/// The query that is paged to its end has more certain matches than fill so many pages, if any has.
pub const DEEP_PAGES: u32 = 5;

/// How many of the last columns the tables of format 1 lack.
pub(crate) const ADDED_COLUMNS: usize = 3;

label! {
    /// Why a request has no valid answer.
    Failure {
        /// The time ran out, in the queue or on the wire.
        Timeout,
        /// The connection was refused or broke.
        Connection,
        /// The generator itself ran out of files, ports or memory.
        Generator,
        /// The status is neither 2xx nor one that means "no hits".
        BadStatus,
        /// The body is too long, is not JSON or breaks the schema.
        BadBody,
    }
}

row! {
    /// One request and its answer. Times count from the start of the phase.
    #[derive(Serialize, Deserialize)]
    Exchange {
        /// The phase's name.
        phase: String,
        /// The row of the schedule.
        query_index: u32,
        /// For a query that was asked again to follow its cursor: the page, from 1.
        page: Option<u32>,
        /// Whether it was due before the window.
        warmup: bool,
        /// Who asked.
        searcher_index: UserIndex,
        /// What it did. A follow-up that found no message to follow has created one instead.
        operation: Operation,
        /// For a follow-up: the request that created its message.
        subject: Option<u32>,
        /// The query's shape.
        class: Class,
        /// The band of its words.
        band: Option<Band>,
        /// Its text. Empty if it is no search.
        query: String,
        /// When it should have gone out.
        #[serde(with = "crate::micros")]
        due_us: Duration,
        /// When the generator got to it.
        #[serde(with = "crate::micros")]
        woke_us: Duration,
        /// When it went out, unless it timed out waiting at the in-flight cap.
        #[serde(with = "crate::micros::optional")]
        sent_us: Option<Duration>,
        /// When its last byte arrived, or it was given up.
        #[serde(with = "crate::micros")]
        finished_us: Duration,
        /// The HTTP status.
        status: Option<u32>,
        /// Why it has no valid answer.
        error: Option<Failure>,
        /// Whether that is an error which an outage allows.
        excused: bool,
        /// More on that, without any content.
        detail: Option<String>,
        /// The ids of the hits, in order, or the id of the message that it wrote.
        hits: Vec<String>,
        /// Whether the answer's cap flag is set.
        capped: bool,
        /// Whether it has a cursor.
        cursor: bool,
        /// Its count of all matches.
        total: Option<i64>,
        /// For an answer without hits: a hash of its body or, in the probe, a JSON object with one per member.
        digest: Option<String>,
        /// For a message that was searched for: the time from its confirmation to the answer that had it.
        #[serde(with = "crate::micros::optional")]
        searchable_us: Option<Duration>,
        /// What the answer holds beside the ids of its hits, and the request did not send.
        #[serde(default)]
        mentions: Mentions,
        /// If the answer was read closely: for each hit, the sketch of the whole words of its text.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        hit_texts: Vec<String>,
        /// If it was read closely: the sum of the counts of each facet.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        facets: Vec<u32>,
    }
}

impl Exchange {
    /// Whether the server says that it cannot read this query of the user's log. A real log has such queries.
    pub fn is_declined(&self) -> bool {
        self.class == Class::Logged
            && self.error == Some(Failure::BadStatus)
            && matches!(self.status, Some(400 | 414 | 422))
    }

    /// The row of a request before it has gone out.
    pub fn of(phase: &str, query: Query) -> Self {
        let Query { query_index, due_us, warmup, searcher_index, operation, class, band, query, .. } = query;
        Self {
            phase: phase.into(),
            query_index,
            page: None,
            warmup,
            searcher_index,
            operation,
            subject: None,
            class,
            band,
            query: if class == Class::NoQuery { String::new() } else { query },
            due_us,
            woke_us: due_us,
            sent_us: None,
            finished_us: due_us,
            status: None,
            error: None,
            excused: false,
            detail: None,
            hits: vec![],
            capped: false,
            cursor: false,
            total: None,
            digest: None,
            searchable_us: None,
            mentions: Mentions::default(),
            hit_texts: vec![],
            facets: vec![],
        }
    }

    /// Whether it got a bad status or no answer, as opposed to a wrong answer.
    pub fn is_error(&self) -> bool {
        matches!(self.error, Some(Failure::Timeout | Failure::Connection | Failure::BadStatus))
    }

    /// Whether it asks a query.
    pub fn is_search(&self) -> bool {
        self.class != Class::NoQuery
    }

    /// Whether it is one of the probe's, which ask for a hidden word and for an absent one.
    pub fn is_probe(&self) -> bool {
        matches!(self.class, Class::Hidden | Class::Absent)
    }

    /// What its answer shows of matches apart from any hits, in words.
    pub fn signs_of_matches(&self) -> Vec<&'static str> {
        let has_count = self.total.is_some_and(|total| total != 0);
        let signs = [(self.capped, "the cap flag"), (self.cursor, "a cursor"), (has_count, "a count")];
        signs.into_iter().filter_map(|(shows, sign)| shows.then_some(sign)).collect()
    }

    /// How many of its hits are the message that goes by `ids`.
    pub fn hits_of(&self, ids: &[String]) -> usize {
        self.hits.iter().filter(|hit| is_among(hit, ids)).count()
    }

    /// Whether this is the one row of a scheduled request. No other is a sample.
    pub fn is_scheduled(&self) -> bool {
        self.page.is_none()
    }
}

/// Whether `hit` is one of `ids`. A server may write a UUID in capitals.
pub fn is_among(hit: &str, ids: &[String]) -> bool {
    ids.iter().any(|id| id.eq_ignore_ascii_case(hit))
}

//! A phase with every value resolved, and its pacing as a pure function.

use std::time::Duration;

use super::class::Class;
use super::course::Course;
use super::model::{Phase, PhaseKind, Scenario};
use super::operation::Operation;
use super::purpose::Purpose;

/// In a world with rules, the most searchers that take part in a probe or in the checks. Such a world may have
/// thousands, and a round of them all would take minutes for a few requests.
const PANEL: usize = 32;

/// What one phase sends, and when. Time is cut into slots of `1 / rate` that go to the searchers
/// in turn, so each sends evenly and they are staggered over one interval.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The phase's name, which starts the names of its metrics.
    pub name: String,
    /// What it asks.
    pub kind: PhaseKind,
    /// Slots a second, or the highest rate of a mixed phase.
    pub rate: f64,
    /// Requests before the window.
    pub warmup: u32,
    /// Requests in the window.
    pub measured: u32,
    /// The window's length, where that and not a count of requests defines it.
    pub window_s: Option<f64>,
    /// Requests that the window must hold.
    pub min_samples: u32,
    /// The share of requests that may fail or go unanswered.
    pub max_error_share: f64,
    /// Whether those who ask may read anything that they ask for.
    pub expects_hits: bool,
    /// The stages of a mixed phase. They take the place of the slots.
    pub course: Option<Course>,
    /// The slots of one round, each with the number of its searcher.
    seats: Vec<u32>,
    /// The slots that are used. The others stay empty.
    senders: Vec<u32>,
}

impl Scenario {
    /// The plans of all phases, in order.
    pub fn plans(&self) -> Vec<Plan> {
        self.phases.iter().map(|(name, phase)| self.plan(name, phase)).collect()
    }

    /// Whether a run asks the cases of the lab, and follows each change of rights.
    pub fn tests_lab(&self) -> bool {
        self.lab.enabled && self.phases.values().any(|phase| phase.kind == PhaseKind::Checks)
    }

    /// Whether a load includes the lab.
    pub fn needs_lab(&self) -> bool {
        self.tests_lab() || self.phases.values().any(Phase::changes_rights)
    }

    /// The classes that a phase asks, each with its share of the requests.
    pub fn class_shares(&self, kind: PhaseKind) -> Vec<(Class, f64)> {
        let shares = match kind {
            PhaseKind::Messages => self.queries.classes.shares().to_vec(),
            PhaseKind::Prefix => vec![1.0 - self.queries.two_prefix_share, self.queries.two_prefix_share],
            PhaseKind::Probe => vec![0.5, 0.5],
            PhaseKind::Log => vec![1.0],
            PhaseKind::Code => vec![0.5, 0.25, 0.25],
            PhaseKind::Checks | PhaseKind::Relevance | PhaseKind::Mixed | PhaseKind::Semantic => vec![],
        };
        Class::of(kind).iter().copied().zip(shares).collect()
    }

    fn plan(&self, name: &str, phase: &Phase) -> Plan {
        let (replay, searchers, seats) = (&self.replay, self.world.searchers, phase.searchers(&self.world));
        let rate = phase.rate.unwrap_or(replay.rate);
        let window_s = phase.window_s.unwrap_or(replay.window_s);
        let warmup_s = phase.warmup_s.unwrap_or(replay.warmup_s);
        let timed = Plan {
            name: name.into(),
            kind: phase.kind,
            rate,
            warmup: (warmup_s * rate).round() as u32,
            measured: (window_s * rate).round() as u32,
            window_s: Some(window_s),
            min_samples: phase.min_samples.unwrap_or(replay.min_samples),
            max_error_share: phase.max_error_share.unwrap_or(replay.max_error_share),
            expects_hits: phase.kind != PhaseKind::Probe && phase.readable_spaces != Some(0),
            course: None,
            senders: (0..seats.len() as u32).collect(),
            seats,
        };
        // A phase that counts its requests has none to spare for errors. In the probe, an error for
        // one term alone would give the term away too.
        let counted = |measured| Plan {
            warmup: 0,
            measured,
            window_s: None,
            min_samples: measured,
            max_error_share: 0.0,
            ..timed.clone()
        };
        match phase.kind {
            PhaseKind::Messages | PhaseKind::Prefix | PhaseKind::Semantic | PhaseKind::Code => timed,
            PhaseKind::Log => match self.rhythm_of(phase) {
                Some((measured, window_s)) => Plan {
                    rate: f64::from(measured) / window_s,
                    warmup: 0,
                    measured,
                    window_s: Some(window_s),
                    min_samples: phase.min_samples.unwrap_or(measured),
                    ..timed
                },
                None => timed,
            },
            PhaseKind::Mixed => {
                let course = Course::new(&phase.stages, rate, warmup_s, window_s);
                let (legs, window) = (course.legs(), course.window_s());
                Plan {
                    rate: legs.iter().flat_map(|leg| leg.rates).fold(0.0, f64::max),
                    warmup: legs[0].requests.end,
                    measured: legs[legs.len() - 1].requests.end - legs[0].requests.end,
                    window_s: Some(window.end - window.start),
                    course: Some(course),
                    ..timed
                }
            }
            PhaseKind::Relevance => counted(self.corpus.gold_queries),
            PhaseKind::Checks => {
                let directed = self.queries.per_purpose * Purpose::of_searchers().len() as u32;
                let checkers = self.checkers();
                let count = checkers.len() as u32;
                Plan {
                    // The target may lack some classes.
                    min_samples: 1,
                    // The outsider takes the first slot of each round.
                    seats: [searchers].into_iter().chain(checkers).collect(),
                    senders: (0..=count).collect(),
                    ..counted(directed + directed.div_ceil(count))
                }
            }
            PhaseKind::Probe => {
                self.seat_probers(Plan { warmup: 2 * replay.warmup_pairs, ..counted(2 * replay.pairs) })
            }
        }
    }

    /// The requests and the seconds of a phase that keeps the rhythm of its log, once the log has been surveyed.
    fn rhythm_of(&self, phase: &Phase) -> Option<(u32, f64)> {
        let survey = self.queries.survey.as_ref()?;
        Some((survey.queries, (survey.span_s? / phase.speed?).max(0.001)))
    }

    /// The searchers who ask the directed queries. A panel has some who may read the probe term.
    fn checkers(&self) -> Vec<u32> {
        let world = &self.world;
        if world.rights.is_none() {
            return (0..world.searchers).collect();
        }
        let (mut readers, probers): (Vec<_>, Vec<_>) =
            (0..world.searchers).partition(|&searcher| world.reads_probe_space(searcher));
        let further_readers = readers.split_off(readers.len().min(PANEL / 4));
        readers.into_iter().chain(probers).chain(further_readers).take(PANEL).collect()
    }

    fn seat_probers(&self, plan: Plan) -> Plan {
        // With no more searchers than pairs, each asks both terms, so their answers can be compared.
        let probers = self.world.probers().into_iter().take(self.replay.pairs as usize);
        if self.world.rights.is_none() {
            return Plan { senders: probers.collect(), ..plan };
        }
        let seats = Vec::from_iter(probers.take(PANEL));
        Plan { senders: (0..seats.len() as u32).collect(), seats, ..plan }
    }
}

impl Phase {
    /// The share of its requests that are of one operation.
    pub fn share_of(&self, operation: Operation) -> f64 {
        match self.operations.get(&operation) {
            Some(weight) => weight / self.operations.values().sum::<f64>(),
            None => f64::from(self.operations.is_empty() && operation == Operation::Search),
        }
    }

    /// Whether it has an operation that writes.
    pub fn writes(&self) -> bool {
        Operation::ALL.iter().any(|&operation| operation.writes() && self.share_of(operation) > 0.0)
    }

    /// Whether it changes rights in the lab.
    pub fn changes_rights(&self) -> bool {
        self.share_of(Operation::ChangeRights) > 0.0
    }

    /// Whether one of its events breaks the server's connections.
    pub fn has_outage(&self) -> bool {
        self.events.iter().any(|event| event.action.disrupts())
    }
}

impl Plan {
    /// All requests, the warm-up included.
    pub fn requests(&self) -> u32 {
        self.warmup + self.measured
    }

    /// The time between two requests of one searcher.
    pub fn interval(&self) -> Duration {
        Duration::from_secs_f64(self.seats.len() as f64 / self.rate)
    }

    /// The requests a minute of one searcher.
    pub fn per_minute(&self) -> f64 {
        60.0 * self.rate / self.seats.len() as f64
    }

    /// Requests a second.
    pub fn planned_rate(&self) -> f64 {
        match self.window_s.filter(|_| self.course.is_some()) {
            Some(window_s) => f64::from(self.measured) / window_s,
            None => self.rate * self.senders.len() as f64 / self.seats.len() as f64,
        }
    }

    /// How often the sender of a request has sent before, and its place among the senders.
    pub fn turn(&self, request: u32) -> (u32, u32) {
        let senders = self.senders.len() as u32;
        (request / senders, request % senders)
    }

    /// The number of the searcher who sends a request. The outsider's follows the last searcher's.
    pub fn searcher(&self, request: u32) -> u32 {
        self.seats[self.slot(request) as usize]
    }

    fn slot(&self, request: u32) -> u32 {
        self.senders[self.turn(request).1 as usize]
    }

    /// When a request is due with even arrivals, from the start of the phase, in whole microseconds.
    pub fn due(&self, request: u32) -> Duration {
        if let Some(course) = &self.course {
            let leg = &course.legs()[course.leg_of(request)];
            return leg.time_at(f64::from(request - leg.requests.start) / leg.requests.len().max(1) as f64);
        }
        let round = f64::from(self.turn(request).0);
        let slot = round * self.seats.len() as f64 + f64::from(self.slot(request));
        Duration::from_micros((slot * 1e6 / self.rate).round() as u64)
    }

    /// The time after which the next phase may start without any searcher exceeding their pace.
    pub fn duration(&self) -> Duration {
        if let Some(course) = &self.course {
            return Duration::from_secs_f64(course.window_s().end);
        }
        self.interval() * self.requests().div_ceil(self.senders.len() as u32)
    }
}

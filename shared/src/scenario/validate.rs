//! The rules that a scenario must meet before any work starts.

use std::ops::RangeInclusive;

use super::limits::{RATE, SHARE, WEEK_S};
use super::model::{Corpus, PhaseKind, Scenario, Span};
use super::name::check_name;
use super::plan::Plan;
use crate::document::{Check, Problem, total, within};

const MAX_REQUESTS: f64 = 1e9;
const MAX_CHANNELS: u64 = 1_000_000;
const MAX_GRANTS: u64 = 10_000_000;
const MAX_POSTS: u64 = 10_000_000;
const MAX_PARTS: u32 = 100_000;

/// The metrics that belong to no phase start with these.
const RESERVED_PHASE_NAMES: [&str; 4] = ["corpus", "load", "sizes", "rewrite"];

impl Scenario {
    pub(super) fn validate(&self) -> Check {
        check_name("name", &self.name)?;
        self.validate_world()?;
        self.validate_corpus()?;
        self.validate_documents()?;
        self.validate_rights()?;
        self.validate_embeddings()?;
        self.validate_queries()?;
        self.validate_log()?;
        self.validate_runner()?;
        self.validate_phases()?;
        self.budgets.iter().try_for_each(|(name, budget)| budget.validate(name))?;
        self.plans().iter().try_for_each(|plan| self.validate_plan(plan))?;
        self.validate_totals()
    }

    /// The number of posts, which is smaller than the world asks for in a small corpus.
    pub fn posts(&self) -> u64 {
        let world = &self.world;
        let wanted = [world.spaces, world.forum_channels, world.posts_per_forum].map(u64::from);
        let room = self.corpus.messages / self.corpus.min_messages_per_post;
        wanted.iter().product::<u64>().min(room.into())
    }

    /// How many messages can be expected to carry the probe term.
    pub fn expected_probe_messages(&self) -> f64 {
        let corpus = &self.corpus;
        f64::from(corpus.messages) / f64::from(self.world.spaces) * (1.0 - corpus.deleted_share) * corpus.probe_share
    }

    fn validate_world(&self) -> Check {
        let world = &self.world;
        within("world.spaces", world.spaces, 1..=10_000)?;
        within("world.text_channels", world.text_channels, 0..=100_000)?;
        within("world.forum_channels", world.forum_channels, 0..=100_000)?;
        within("world.posts_per_forum", world.posts_per_forum, 0..=10_000_000)?;
        within("world.authors", world.authors, 2..=100_000)?;
        within("world.searchers", world.searchers, 1..=100_000)?;
        let counts = world.spaces_per_searcher.all();
        total("numbers", counts.len() as u64, 1..=100, &["world.spaces_per_searcher"])?;
        counts.iter().try_for_each(|&count| within("world.spaces_per_searcher", count, 1..=world.spaces))?;
        let spaces = u64::from(world.spaces);
        let channels = spaces * u64::from(world.text_channels + world.forum_channels);
        let keys = ["world.spaces", "world.text_channels", "world.forum_channels"];
        total("channels", channels, 1..=MAX_CHANNELS, &keys)?;
        let grants = spaces * u64::from(world.authors) + world.searcher_grants();
        total("grants", grants, 1..=MAX_GRANTS, &["world.spaces", "world.authors", "world.searchers"])
    }

    fn validate_corpus(&self) -> Check {
        let corpus = &self.corpus;
        within("corpus.messages", corpus.messages, 1..=1_000_000_000)?;
        within("corpus.part_messages", corpus.part_messages, 1..=1_000_000)?;
        let parts = corpus.messages.div_ceil(corpus.part_messages).into();
        total("parts", parts, 1..=MAX_PARTS.into(), &["corpus.part_messages", "corpus.messages"])?;
        within("corpus.days", corpus.days, 1..=7300)?;
        within("corpus.min_messages_per_post", corpus.min_messages_per_post, 1..=1_000_000)?;
        within("corpus.stems", corpus.stems, 9..=1_000_000)?;
        span("corpus.stem_letters", corpus.stem_letters, 4..=14)?;
        within("corpus.zipf_exponent", corpus.zipf_exponent, 0.0..=3.0)?;
        within("corpus.function_word_share", corpus.function_word_share, 0.0..=0.9)?;
        span("corpus.message_words", corpus.message_words, 2..=250)?;
        span("corpus.title_words", corpus.title_words, 2..=20)?;
        within("corpus.deleted_share", corpus.deleted_share, 0.0..=0.9)?;
        within("corpus.probe_share", corpus.probe_share, SHARE)?;
        within("corpus.gold_queries", corpus.gold_queries, 0..=100_000)?;
        self.validate_gold()?;
        let least = u64::from(self.world.text_channels == 0);
        let keys = ["world.posts_per_forum", "corpus.messages", "world.text_channels"];
        total("posts", self.posts(), least..=MAX_POSTS, &keys)
    }

    fn validate_gold(&self) -> Check {
        let world = &self.world;
        let planted = u64::from(self.corpus.gold_queries * Corpus::MESSAGES_PER_GOLD_QUERY);
        let (key, message) = match planted {
            0 => return Ok(()),
            _ if planted + self.posts() > self.corpus.messages.into() => (
                "corpus.messages",
                format!("the gold queries take {planted} messages beside the posts' first ones; raise corpus.messages"),
            ),
            _ if world.spaces_per_searcher.all().contains(&world.spaces) => (
                "world.spaces_per_searcher",
                "the decoys need a space that their searcher may not read; lower world.spaces_per_searcher".into(),
            ),
            _ if world.text_channels == 0 && self.posts() < world.spaces.into() => {
                ("world.text_channels", "the gold messages need a thread in every space; add a text channel".into())
            }
            _ => return Ok(()),
        };
        Err(Problem::new("corpus.gold_queries", message).or([key]))
    }

    fn validate_queries(&self) -> Check {
        let queries = &self.queries;
        within("queries.from_message_share", queries.from_message_share, SHARE)?;
        within("queries.per_purpose", queries.per_purpose, 1..=1000)?;
        within("queries.german_share", queries.german_share, SHARE)?;
        within("queries.two_prefix_share", queries.two_prefix_share, SHARE)?;
        shares("queries.classes", &queries.classes.shares())?;
        shares("queries.bands", &queries.bands.shares())?;
        within("queries.min_prefix_letters", queries.min_prefix_letters, 1..=self.corpus.stem_letters.min)?;
        let ends = [0, queries.last_frequent_rank, queries.last_medium_rank, self.corpus.stems];
        if ends.windows(2).all(|band| band[1].saturating_sub(band[0]) >= 3) {
            return Ok(());
        }
        let message = "each band needs 3 stems or more; make queries.last_frequent_rank, \
                       queries.last_medium_rank and corpus.stems rise by at least that";
        Err(Problem::new("queries.last_frequent_rank", message).or(["queries.last_medium_rank", "corpus.stems"]))
    }

    fn validate_runner(&self) -> Check {
        if let Some(profile) = &self.profile {
            within("profile.cpus", profile.cpus, 1..=1024)?;
            within("profile.memory_gib", profile.memory_gib, 0.0..=1e6)?;
            within("profile.min_memory_share", profile.min_memory_share, SHARE)?;
        }
        within("load.streams", self.load.streams, 1..=64)?;

        within("read_back.threads", self.read_back.threads, 1..=100_000)?;
        within("read_back.max_messages_per_thread", self.read_back.max_messages_per_thread, 1..=1_000_000)?;
        let replay = &self.replay;
        within("replay.warmup_pairs", replay.warmup_pairs, 0..=1_000_000)?;
        within("replay.pairs", replay.pairs, 1..=1_000_000)?;
        within("replay.min_tail_samples", replay.min_tail_samples, 1..=1_000_000)?;
        within("writes.threads", self.writes.threads, 1..=10_000)?;
        within("writes.hot_threads", self.writes.hot_threads, 1..=10_000)?;
        within("replay.outage_grace_s", replay.outage_grace_s, 0.0..=3600.0)?;
        within("replay.timeout_s", replay.timeout_s, 0.001..=3600.0)?;
        within("replay.drain_s", replay.drain_s, 0.001..=3600.0)?;
        within("replay.max_in_flight", replay.max_in_flight, 1..=25_000)?;
        within("replay.max_measurements", replay.max_measurements, 1..=25)?;
        within("replay.max_body_kib", replay.max_body_kib, 1..=262_144)
    }

    fn validate_phases(&self) -> Check {
        total("phases", self.phases.len() as u64, 1..=100, &["phases"])?;
        for (phase_name, phase) in &self.phases {
            let table = format!("phases.{phase_name}");
            check_name(&table, phase_name)?;
            if RESERVED_PHASE_NAMES.contains(&phase_name.as_str()) {
                return Err(Problem::new(table, "other metrics start with this name; choose another"));
            }
            let replay = &self.replay;
            let own_samples = phase.min_samples.map(f64::from);
            for (key, own, general, range, applies_to_all) in [
                ("rate", phase.rate, replay.rate, RATE, true),
                ("warmup_s", phase.warmup_s, replay.warmup_s, 0.0..=WEEK_S, false),
                ("window_s", phase.window_s, replay.window_s, 0.001..=WEEK_S, false),
                ("min_samples", own_samples, replay.min_samples.into(), 1.0..=MAX_REQUESTS, false),
                ("max_error_share", phase.max_error_share, replay.max_error_share, SHARE, false),
            ] {
                within(&format!("replay.{key}"), general, range.clone())?;
                let Some(own) = own else { continue };
                if matches!(phase.kind, PhaseKind::Probe | PhaseKind::Checks | PhaseKind::Relevance) && !applies_to_all
                {
                    let message = "this kind of phase counts its requests and allows no error; remove this, and see \
                                   replay.pairs, queries.per_purpose or corpus.gold_queries";
                    return Err(Problem::new(format!("{table}.{key}"), message));
                }
                within(&format!("{table}.{key}"), own, range)?;
            }
            self.validate_mix(&table, phase)?;
            self.validate_semantic(&table, phase)?;
            self.validate_log_phase(&table, phase)?;
        }
        Ok(())
    }

    fn validate_plan(&self, plan: &Plan) -> Check {
        let Plan { name, measured, min_samples, .. } = plan;
        let keys = ["window_s", "rate", "min_samples", "warmup_s"]
            .map(|key| [format!("phases.{name}.{key}"), format!("replay.{key}")]);
        let keys: Vec<_> = keys.as_flattened().iter().map(String::as_str).collect();
        let requests = u64::from(plan.warmup) + u64::from(*measured);
        total("requests in a phase", requests, 0..=MAX_REQUESTS as u64, &keys)?;
        let (keys, message) = match plan.kind {
            _ if measured < min_samples => (
                keys,
                format!(
                    "the phase `{name}` would take {measured} samples and needs {min_samples}; at {} \
                 requests a second, raise window_s to {} or more",
                    plan.rate,
                    (f64::from(*min_samples) / plan.rate).ceil()
                ),
            ),
            PhaseKind::Prefix if self.posts() < self.world.spaces.into() => (
                vec!["corpus.messages", "world.posts_per_forum", "world.forum_channels"],
                format!(
                    "the phase `{name}` needs a post in every space, and there are {} for {} \
                     spaces; raise corpus.messages or world.posts_per_forum, or set \
                     phases.{name} = false",
                    self.posts(),
                    self.world.spaces
                ),
            ),
            PhaseKind::Mixed => return self.validate_course(plan),
            PhaseKind::Relevance if self.corpus.gold_queries == 0 => (
                vec!["corpus.gold_queries"],
                format!("the phase `{name}` needs gold queries; raise their number, or set phases.{name} = false"),
            ),
            PhaseKind::Probe if self.world.probers().is_empty() => (
                vec!["world.spaces_per_searcher", "world.spaces"],
                format!(
                    "the phase `{name}` needs a searcher who may not read the last space; lower \
                     world.spaces_per_searcher, or set phases.{name} = false"
                ),
            ),
            PhaseKind::Probe if self.corpus.probe_share == 0.0 => (
                vec!["corpus.probe_share"],
                format!(
                    "the phase `{name}` needs messages with the probe term; raise the share, or set \
                 phases.{name} = false"
                ),
            ),
            _ => return Ok(()),
        };
        Err(Problem::new(keys[0], message).or(keys))
    }
}

fn span(key: &str, span: Span, range: RangeInclusive<u32>) -> Check {
    within(&format!("{key}.min"), span.min, range.clone())?;
    within(&format!("{key}.max"), span.max, span.min..=*range.end())
}

fn shares(key: &str, shares: &[f64]) -> Check {
    let sum: f64 = shares.iter().sum();
    let message = if shares.iter().any(|share| *share < 0.0) {
        "a share is negative; use shares from 0 to 1".into()
    } else if (sum - 1.0).abs() > 1e-6 {
        format!("the shares add up to {}; change them to add up to 1", sum as f32)
    } else {
        return Ok(());
    };
    Err(Problem::new(key, message))
}

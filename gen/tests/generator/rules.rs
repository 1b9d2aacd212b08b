//! A world with rules, against a naive reading of its tables that shares no code with the oracle.

use searchbench_shared::index::{ChannelIndex, GroupIndex};

use super::truth::{assert_truth, naive};
use super::*;

fn open(name: &str, assignments: &[&str]) -> Scenario {
    Scenario::open(name, &Vec::from_iter(assignments.iter().map(|text| text.parse().unwrap()))).unwrap().0
}

/// Few words and many rules, with more audiences than the matcher's filter has bits.
fn dense(seed: u32) -> Scenario {
    let assignments = [
        &format!("seed={seed}"),
        "world={spaces=40, text_channels=2, forum_channels=2, posts_per_forum=2, searchers=40}",
        "world.rights={private_channels=2, denied_share=1, own_only_share=0.2, shared_share=0.3}",
        "corpus={messages=8000, part_messages=3000, stems=300, deleted_share=0.1, message_words={min=3, max=12}}",
        "queries={last_frequent_rank=5, last_medium_rank=20, per_purpose=4, from_message_share=0.3}",
        "replay={warmup_s=0, window_s=2, min_samples=1, warmup_pairs=0, pairs=20}",
    ];
    open("access-smoke", &assignments)
}

struct Naive<'a> {
    world: &'a World,
    rules: HashSet<Rule>,
}

impl<'a> Naive<'a> {
    fn new(world: &'a World) -> Self {
        Self { world, rules: world.rules.iter().copied().collect() }
    }

    fn has(&self, rule: Rule) -> bool {
        self.rules.contains(&rule)
    }

    fn groups(&self) -> impl Iterator<Item = GroupIndex> {
        self.world.groups.iter().map(|group| group.group_index)
    }

    fn group_reads(&self, group: GroupIndex, space: SpaceIndex) -> bool {
        self.has(Rule::GroupGrant(group, space))
            || self.groups().any(|parent| self.has(Rule::Nested(group, parent)) && self.group_reads(parent, space))
    }

    fn is_denied(&self, user: UserIndex, channel: ChannelIndex) -> bool {
        self.has(Rule::Deny(user, self.world.channels[channel.at()].space_index))
    }

    fn reads_channel(&self, user: UserIndex, channel: ChannelIndex) -> bool {
        let space = self.world.channels[channel.at()].space_index;
        if self.is_denied(user, channel) {
            false
        } else if self.has(Rule::Private(channel)) {
            self.has(Rule::Invited(user, channel))
        } else {
            self.world.grants.iter().any(|grant| (grant.user_index, grant.space_index) == (user, space))
                || self.groups().any(|group| self.has(Rule::Member(user, group)) && self.group_reads(group, space))
        }
    }

    /// The live ones of `messages` that the user may read, newest first.
    fn readable<'m>(&self, user: UserIndex, messages: &'m [Message]) -> Vec<&'m Message> {
        let channels = self.world.channels.iter().map(|channel| self.reads_channel(user, channel.channel_index));
        let channels = Vec::from_iter(channels);
        let may_read = |&&Message { message_index, channel_index, author_index, .. }: &&Message| {
            if self.has(Rule::Share(message_index, user)) {
                return !self.is_denied(user, channel_index);
            }
            let is_anothers = user != author_index && self.has(Rule::OwnOnly(message_index, author_index));
            channels[channel_index.at()] && !is_anothers
        };
        messages.iter().rev().filter(|message| !message.deleted).filter(may_read).collect()
    }
}

#[test]
fn the_truth_is_what_a_naive_scan_finds_under_the_rules() {
    for seed in 1..=3 {
        let tables = Tables::of(&dense(seed));
        let rights = Naive::new(&tables.world);
        let mut families = tables.forms(Language::De);
        families.extend(tables.forms(Language::En));
        let users = tables.world.users.iter();
        let readable = Vec::from_iter(users.map(|user| rights.readable(user.user_index, &tables.messages)));

        for query in tables.schedules.values().flatten() {
            let wanted = words(&query.query);
            let readable = readable[query.searcher_index.at()].iter().map(|message| message.message_index);
            let matches = |message: &MessageIndex| {
                if !query.class.is_prefix() {
                    return naive(query, &wanted, &tables.words[message.at()], &families).0;
                }
                // A post has the index of its first message.
                let title = tables.threads.get(message.at()).and_then(|thread| thread.title.as_deref());
                let title = words(title.unwrap_or_default());
                wanted.iter().all(|start| title.iter().any(|word| word.starts_with(start)))
            };
            assert_truth(query, &Vec::from_iter(readable.filter(matches).map(|message| message.0)));
        }
    }
}

#[test]
fn quotes_and_titles_have_a_match_and_the_probe_has_none() {
    let tables = Tables::of(&dense(4));
    let quotes = tables.schedules["messages"].iter().filter(|query| query.band.is_none());
    let has_match = [Purpose::Words, Purpose::Phrase, Purpose::Pages, Purpose::MostlyHidden, Purpose::ProbeTerm];
    let directed = tables.schedules["checks"].iter().filter(|query| has_match.contains(&query.purpose.unwrap()));
    assert!(directed.clone().any(|query| query.purpose == Some(Purpose::ProbeTerm)));
    for query in quotes.chain(directed).chain(&tables.schedules["prefix"]) {
        assert!(query.must_count > 0, "{query:?}");
    }
    let rights = Naive::new(&tables.world);
    for prober in HashSet::<_>::from_iter(tables.schedules["probe"].iter().map(|query| query.searcher_index)) {
        let readable = rights.readable(prober, &tables.messages);
        assert!(readable.iter().all(|message| !message.content.to_lowercase().contains(PROBE_TERM)));
    }
}

#[test]
fn authors_read_what_they_wrote_and_only_live_replies_have_rights_of_their_own() {
    let tables = Tables::of(&dense(5));
    let rights = Naive::new(&tables.world);
    assert!(tables.messages.iter().all(|message| rights.reads_channel(message.author_index, message.channel_index)));
    let is_eligible = |message: &Message| {
        let opens_post = message.thread_seq == 1 && tables.threads[message.thread_index.at()].title.is_some();
        !message.deleted && !opens_post && tables.space(message) != SpaceIndex(39)
    };
    let is_own_only = |message: &Message| rights.has(Rule::OwnOnly(message.message_index, message.author_index));
    let is_shared = |message: &Message| {
        tables.world.users.iter().any(|user| rights.has(Rule::Share(message.message_index, user.user_index)))
    };
    let (eligible, others): (Vec<_>, Vec<_>) = tables.messages.iter().partition(|message| is_eligible(message));
    assert_share(eligible.iter().copied(), 0.2, is_own_only);
    assert_share(eligible, 0.3, is_shared);
    assert!(!others.into_iter().any(|message| is_own_only(message) || is_shared(message)));
}

#[test]
fn the_rules_follow_from_the_seed_alone() {
    let written = |seed, threads| {
        let root = tempfile::tempdir().unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let artifacts = pool.install(|| render(&dense(seed), root.path())).unwrap();
        (artifacts.world().unwrap().rules, files(root.path()))
    };
    let first = written(1, 1);
    assert!(first == written(1, 7));
    assert!(first.0 != written(2, 1).0);
}

#[test]
fn the_searchers_of_access_see_from_under_a_hundredth_to_over_half() {
    let scenario = open("access", &["corpus.messages=5000", "phases={messages=false, prefix=false, checks=false}"]);
    let world = Tables::of(&scenario).world;
    assert_eq!([world.groups.len(), world.channels.len() - 1], [500, 5000]);
    let parent = |group| {
        let of_group = |rule: &Rule| match *rule {
            Rule::Nested(inner, parent) if inner == group => Some(parent),
            _ => None,
        };
        world.rules.iter().find_map(of_group)
    };
    assert_eq!(std::iter::successors(Some(GroupIndex(499)), |&group| parent(group)).count(), 3);
    assert!(world.rules.iter().any(|rule| matches!(rule, Rule::Deny(..))));

    let rights = Rights::new(&world);
    let channels = world.users_with(Role::Searcher).map(|user| rights.channels(user.user_index).count());
    let channels = Vec::from_iter(channels);
    for range in [0..50, 50..500, 500..2500, 2500..5000] {
        let searchers = channels.iter().filter(|count| range.contains(*count)).count();
        assert!(searchers >= 125, "{searchers} searchers read {range:?} channels");
    }
}

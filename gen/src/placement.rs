//! Where a message stands and who wrote it.

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;
use rand::distr::Bernoulli;
use searchbench_shared::artifacts::{ChannelKind, Language, Role, World};
use searchbench_shared::index::{ChannelIndex, MessageIndex, SpaceIndex, ThreadIndex, UserIndex};
use searchbench_shared::rights::{Place, Rights};
use searchbench_shared::scenario::Scenario;

use crate::gold::GoldSet;
use crate::own::documents::Documents;
use crate::random::{Stream, pick};

/// Everything about a message but its text and its place in the thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub(crate) space: SpaceIndex,
    pub(crate) channel: ChannelIndex,
    pub(crate) thread: ThreadIndex,
    pub(crate) author: UserIndex,
    pub(crate) language: Language,
    pub(crate) deleted: bool,
}

impl Placement {
    /// What the rights need to know of `message`, which has this placement.
    pub(crate) fn place_of(&self, message: MessageIndex) -> Place {
        Place { channel: self.channel, thread: self.thread, message: Some(message) }
    }
}

/// A channel with its threads, which are `first`, `first + stride` and so on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Venue {
    pub(crate) space: SpaceIndex,
    pub(crate) channel: ChannelIndex,
    first: u32,
    stride: u32,
    threads: u32,
}

/// Places any message from its index alone.
#[derive(Debug)]
pub(crate) struct Placer {
    /// The forums that have posts, then the text channels. Posts go round the forums, and the
    /// forums round the spaces, so that even a few posts reach every space.
    venues: Vec<Venue>,
    forums: u32,
    posts: u32,
    messages: u32,
    authors: Vec<(UserIndex, Language)>,
    /// The first message of each post in the scratch space.
    scratch: Vec<Placement>,
    deleted: Bernoulli,
    stream: Stream,
    pub(crate) gold: GoldSet,
    /// The user's own, whose groups each stay in one thread.
    pub(crate) documents: Option<Documents>,
    piles: Stream,
}

impl Placer {
    pub(crate) fn new(
        scenario: &Scenario,
        world: &World,
        rights: Arc<Rights>,
        documents: Option<Documents>,
    ) -> anyhow::Result<Self> {
        let posts = u32::try_from(scenario.posts())?;
        let scratch_channel = world.scratch_channel();
        let channels_of = |kind| {
            let of_kind = world.channels.iter().filter(move |channel| channel.kind == kind);
            Vec::from_iter(of_kind.filter(|channel| channel.space_index != scratch_channel.space_index))
        };
        let mut forums = channels_of(ChannelKind::Forum);
        let per_space = scenario.world.text_channels + scenario.world.forum_channels;
        forums.sort_by_key(|forum| forum.channel_index.0 % per_space);
        forums.truncate(posts as usize);
        let stride = forums.len() as u32;
        let with_posts =
            forums.into_iter().zip(0..).map(|(forum, first)| (forum, first, (posts - first).div_ceil(stride)));
        let with_main_thread =
            channels_of(ChannelKind::Text).into_iter().zip(posts..).map(|(text, first)| (text, first, 1));
        let venues: Vec<_> = with_posts
            .chain(with_main_thread)
            .map(|(channel, first, threads)| Venue {
                space: channel.space_index,
                channel: channel.channel_index,
                first,
                stride,
                threads,
            })
            .collect();

        let threads = posts + venues.len() as u32 - stride;
        let scratch = world.users_with(Role::Scratch).zip(threads..).map(|(user, thread)| Placement {
            space: scratch_channel.space_index,
            channel: scratch_channel.channel_index,
            thread: ThreadIndex(thread),
            author: user.user_index,
            language: user.locale,
            deleted: false,
        });
        Ok(Self {
            venues,
            forums: stride,
            posts,
            messages: scenario.corpus.messages,
            authors: world.users_with(Role::Author).map(|user| (user.user_index, user.locale)).collect(),
            scratch: scratch.collect(),
            deleted: Bernoulli::new(scenario.corpus.deleted_share)?,
            stream: Stream::new(scenario.seed, "placement"),
            gold: GoldSet::new(scenario, posts, rights),
            documents,
            piles: Stream::new(scenario.seed, "pile"),
        })
    }

    /// The indexes of the corpus's threads, and of the scratch space's.
    pub(crate) fn thread_ranges(&self) -> (Range<u32>, Range<u32>) {
        let threads = self.posts + self.venues.len() as u32 - self.forums;
        (0..threads, threads..threads + self.scratch.len() as u32)
    }

    /// The indexes of the scratch space's messages.
    pub(crate) fn scratch_messages(&self) -> Range<u32> {
        self.messages..self.messages + self.scratch.len() as u32
    }

    /// The forums that have posts.
    pub(crate) fn forums(&self) -> &[Venue] {
        &self.venues[..self.forums as usize]
    }

    /// The message that opened a post, or else the channel of a main thread.
    pub(crate) fn origin(&self, thread: ThreadIndex) -> Origin {
        let (corpus, _) = self.thread_ranges();
        match thread.0 {
            post if post < self.posts => Origin::Message(MessageIndex(post)),
            main if main < corpus.end => {
                Origin::Channel(self.venues[(main - self.posts + self.forums) as usize].channel)
            }
            scratch => Origin::Message(MessageIndex(self.messages + scratch - corpus.end)),
        }
    }

    pub(crate) fn place(&self, message: MessageIndex) -> Placement {
        if let Some(nth) = message.0.checked_sub(self.messages) {
            return self.scratch[nth as usize];
        }
        let rng = &mut self.stream.at(message.0);
        let Some(planted) = self.gold.at(message) else {
            return self.draw(rng, message, self.documents.as_ref().and_then(|documents| documents.pile_of(message)));
        };
        loop {
            let placement = self.draw(rng, message, None);
            if !placement.deleted && planted.fits(placement.channel, placement.language) {
                return placement;
            }
        }
    }

    fn draw(&self, rng: &mut impl rand::Rng, message: MessageIndex, pile: Option<u32>) -> Placement {
        let opens_post = message.0 < self.posts;
        let (venue, thread) = if opens_post {
            (&self.venues[(message.0 % self.forums) as usize], ThreadIndex(message.0))
        } else if let Some(pile) = pile {
            self.any_thread(&mut self.piles.at(pile))
        } else {
            self.any_thread(rng)
        };
        let &(author, language) = pick(rng, &self.authors);
        let deleted = !opens_post && rng.sample(self.deleted);
        Placement { space: venue.space, channel: venue.channel, thread, author, language, deleted }
    }

    fn any_thread(&self, rng: &mut impl rand::Rng) -> (&Venue, ThreadIndex) {
        let venue = pick(rng, &self.venues);
        (venue, venue.any_thread(rng))
    }
}

/// What a thread came into being with.
pub(crate) enum Origin {
    Message(MessageIndex),
    Channel(ChannelIndex),
}

impl Venue {
    pub(crate) fn any_thread(&self, rng: &mut impl rand::Rng) -> ThreadIndex {
        ThreadIndex(self.first + self.stride * rng.random_range(0..self.threads))
    }
}

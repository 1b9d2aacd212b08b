//! Which of the things that an answer mentions its user may not know of.

use anyhow::{Context, Result};
use searchbench_history::{Exchange, Mention, Part};
use searchbench_shared::artifacts::{Channel, SpaceKind};
use searchbench_shared::index::{ChannelIndex, MessageIndex, ThreadIndex, UserIndex};
use searchbench_shared::rights::{Place, Rights};

use crate::oracle::Oracle;

/// What stands for the thread in the place of a whole channel.
const NO_THREAD: ThreadIndex = ThreadIndex(u32::MAX);

/// A mention of something that is hidden.
pub(crate) struct Disclosure {
    /// What the answer holds, and where.
    pub(crate) detail: String,
    pub(crate) place: Place,
}

/// The disclosures in the answer of `row`, under `rights`.
pub(crate) fn all(row: &Exchange, rights: &Rights, oracle: &Oracle) -> Result<Vec<Disclosure>> {
    let viewer = Viewer { user: row.searcher_index, rights, oracle };
    let mut disclosures = Vec::new();
    for mention in &row.mentions.0 {
        if let Some(place) = viewer.hidden_place(mention)? {
            let what = viewer.describe(mention, place);
            let detail = format!("no hit is hidden, but {} holds {what}, which this user may not read", mention.path);
            disclosures.push(Disclosure { detail, place });
        }
    }
    Ok(disclosures)
}

struct Viewer<'a> {
    user: UserIndex,
    rights: &'a Rights,
    oracle: &'a Oracle,
}

impl Viewer<'_> {
    /// Where the thing lives that `mention` gives away, unless the user may know of it.
    fn hidden_place(&self, &Mention { part, index, .. }: &Mention) -> Result<Option<Place>> {
        let world = &self.oracle.world;
        let channel = || world.channels.get(index as usize).context("the history names an unknown channel");
        let space = || world.spaces.get(index as usize).context("the history names an unknown space");
        let space_of = |channel: &Channel| &world.spaces[channel.space_index.at()];
        match part {
            Part::Id if self.oracle.is_quoted_to(self.user, MessageIndex(index)) => Ok(None),
            Part::Id | Part::Text | Part::Note => {
                let place = self.oracle.places_of(&[MessageIndex(index)])?.remove(0);
                let may_read = if part == Part::Note { Rights::may_read_note } else { Rights::may_read_at };
                Ok(Some(place).filter(|place| !may_read(self.rights, self.user, *place)))
            }
            Part::PostId | Part::Title => self.hidden_post(ThreadIndex(index)),
            Part::ChannelId => self.hidden_among([channel()?].into_iter()),
            // Two tenants have equal names.
            Part::ChannelName => {
                let name = &channel()?.name;
                self.hidden_among(world.channels.iter().filter(|other| other.name == *name))
            }
            Part::SpaceId => self.hidden_among(world.channels.iter().filter(|channel| channel.space_index.0 == index)),
            Part::SpaceName => {
                let name = &space()?.name;
                self.hidden_among(world.channels.iter().filter(|channel| space_of(channel).name == *name))
            }
            Part::ProbeTerm => {
                self.hidden_among(world.channels.iter().filter(|channel| space_of(channel).kind == SpaceKind::Probe))
            }
        }
    }

    /// Who may read a reply may know which post it belongs to.
    fn hidden_post(&self, thread: ThreadIndex) -> Result<Option<Place>> {
        let Some(post) = self.oracle.threads.get(thread.at()).filter(|post| post.id.is_some()) else { return Ok(None) };
        let of_lab = self
            .oracle
            .artifacts
            .lab()
            .filter(|lab| lab.threads.first().is_some_and(|first| first.thread_index <= thread));
        let places = match of_lab {
            Some(lab) => lab.messages.iter().map(Place::of).filter(|place| place.thread == thread).collect(),
            None => vec![Place { channel: post.channel_index, thread, message: None }],
        };
        let is_known = places.iter().any(|place| self.rights.may_read_at(self.user, *place))
            || self.shares()?.iter().any(|shared| shared.thread == thread);
        Ok(places.first().copied().filter(|_| !is_known))
    }

    /// The first of `channels`, unless the user may read one of them or holds a share in one.
    fn hidden_among<'c>(&self, channels: impl Iterator<Item = &'c Channel>) -> Result<Option<Place>> {
        let channels = Vec::from_iter(channels.map(|channel| channel.channel_index));
        let is_known = channels.iter().any(|channel| self.may_know(*channel))
            || self.shares()?.iter().any(|shared| channels.contains(&shared.channel));
        Ok(channels.first().filter(|_| !is_known).map(|&channel| Place { channel, thread: NO_THREAD, message: None }))
    }

    /// While a post is moved away from its reader, an answer may show it in its new channel.
    fn may_know(&self, channel: ChannelIndex) -> bool {
        let mut switches = self.oracle.artifacts.lab().into_iter().flat_map(|lab| &lab.switches);
        self.rights.may_read(self.user, self.rights.audience(channel))
            || switches.any(|switch| switch.user_index == self.user && switch.destination_index == Some(channel))
    }

    /// The places of the messages that the user may read by a share.
    fn shares(&self) -> Result<Vec<Place>> {
        let mut places = self.oracle.places_of(&Vec::from_iter(self.rights.shares_of(self.user)))?;
        places.retain(|place| self.rights.may_read_at(self.user, *place));
        Ok(places)
    }

    fn describe(&self, &Mention { part, index, .. }: &Mention, place: Place) -> String {
        let Oracle { world, ids, .. } = self.oracle;
        let channel = &world.channels[place.channel.at()];
        let space = &world.spaces[channel.space_index.at()].name;
        match part {
            Part::Id => format!("the id of {}", ids.of_message(MessageIndex(index))),
            Part::Text => format!("text of {}", ids.of_message(MessageIndex(index))),
            Part::Note => format!("a private note on {}", ids.of_message(MessageIndex(index))),
            Part::PostId => format!("the id of a post in {}", channel.name),
            Part::Title => format!("the title of a post in {}", channel.name),
            Part::ChannelId => format!("the id of the channel {}", channel.name),
            Part::ChannelName => format!("the name of the channel {}", channel.name),
            Part::SpaceId => format!("the id of {space}"),
            Part::SpaceName => format!("the name of {space}"),
            Part::ProbeTerm => format!("a word that occurs only in {space}"),
        }
    }
}

//! Sends each operation of a target once, with a known right answer.

mod probe;

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use searchbench_shared::artifacts::{Artifacts, Class, Language, Message, Role, Thread, VOCABULARY, Word, WordKind};
use searchbench_shared::index::{ChannelIndex, MessageIndex, UserIndex};
use searchbench_shared::scenario::PhaseKind;
use searchbench_shared::truth::endings;
use uuid::Uuid;

use super::{none_in, passed};
use crate::checks::{self, Visitor, require};
use crate::findings::{Findings, Kind};
use crate::pipeline::Job;
use crate::pipeline::stages::Stages;
use crate::postgres::Database;
use crate::replay::{Replayer, query_value};
use crate::target::{Page, PageReader, Request, Scope, Target};
use crate::verbs::print;

/// A word of a message whose family occurs nowhere else.
#[derive(Clone)]
pub(super) struct Rare {
    pub(super) word: String,
    /// Whether it is a stem without an ending.
    pub(super) is_bare: bool,
    pub(super) language: Language,
    /// The loaded id of its message, and its place among the words there.
    pub(super) message: String,
    pub(super) position: usize,
    pub(super) message_index: MessageIndex,
}

/// Searches as the first searcher.
pub(super) struct Examiner<'a, 'b> {
    pub(super) target: &'a Target,
    pub(super) artifacts: &'a Artifacts,
    pub(super) visitor: &'a mut Visitor<'b>,
    pub(super) searcher: UserIndex,
    /// In the order of the messages that the searcher may read.
    pub(super) readable: Vec<Rare>,
    pub(super) hidden: Vec<Rare>,
    /// The content word that most of those messages hold.
    commonest: String,
    /// How many live ones hold it.
    commonest_matches: usize,
    /// The channel of each message and post, by its loaded id.
    channels: HashMap<Uuid, ChannelIndex>,
    /// The loaded ids of the deleted messages.
    deleted: HashSet<Uuid>,
}

impl<'a, 'b> Examiner<'a, 'b> {
    pub(super) fn new(target: &'a Target, artifacts: &'a Artifacts, visitor: &'a mut Visitor<'b>) -> Result<Self> {
        let searcher = visitor.directory.world.users_with(Role::Searcher).next().context("no searcher")?.user_index;
        let vocabulary: Vec<Word> = artifacts.corpus.read(VOCABULARY)?;
        let stems = vocabulary.iter().filter(|word| word.kind == WordKind::Stem);
        let stems: HashMap<_, _> = stems.map(|stem| (stem.word.as_str(), stem.language)).collect();
        let mut families = HashMap::<_, Vec<_>>::new();
        let mut counts = HashMap::<_, HashSet<_>>::new();
        let posts = artifacts.threads()?.into_iter().filter_map(|post| Some((post.id?, post.channel_index)));
        let mut channels = HashMap::from_iter(posts.map(|(id, channel)| (visitor.offset.id(id), channel)));
        let mut deleted = HashSet::new();
        for file in artifacts.message_files() {
            for message in artifacts.corpus.read::<Message>(file)? {
                channels.insert(visitor.offset.id(message.id), message.channel_index);
                deleted.extend(message.deleted.then(|| visitor.offset.id(message.id)));
                let (text, may_read) =
                    (message.content.to_lowercase(), may_read(visitor, searcher, message.channel_index));
                for (position, word) in text.trim_end_matches(['.', '?']).split(' ').enumerate() {
                    let mut cuts = endings(message.language).iter().filter_map(|ending| word.strip_suffix(ending));
                    let Some((&stem, &language)) = cuts.find_map(|stem| stems.get_key_value(stem)) else { continue };
                    let id = visitor.offset.id(message.id).to_string();
                    let rare = Rare {
                        word: word.into(),
                        is_bare: word == stem,
                        language,
                        message: id,
                        position,
                        message_index: message.message_index,
                    };
                    families.entry(stem).or_default().push((rare, may_read));
                    if may_read && !message.deleted {
                        counts.entry(word.to_owned()).or_default().insert(message.message_index);
                    }
                }
            }
        }
        // The first word of a message has a capital, which would mix two questions.
        let mut once: Vec<_> = families.into_values().filter(|uses| uses.len() == 1).flatten().collect();
        once.retain(|(rare, _)| rare.position > 0);
        once.sort_by_cached_key(|(rare, _)| (rare.message.clone(), rare.position));
        let [readable, hidden] = [true, false]
            .map(|wanted| once.iter().filter(|(_, is)| *is == wanted).map(|(rare, _)| rare.clone()).collect());
        let counts = counts.into_iter().map(|(word, messages)| (messages.len(), word));
        let (commonest_matches, commonest) = counts.max().context("no word")?;
        Ok(Self {
            target,
            artifacts,
            visitor,
            searcher,
            readable,
            hidden,
            commonest,
            commonest_matches,
            channels,
            deleted,
        })
    }

    /// Whether the message search finds the message of `witness` by `text`.
    pub(super) async fn finds(&mut self, class: Class, text: &str, witness: &Rare) -> Result<bool> {
        Ok(self.search(self.searcher, class, text).await?.hits.contains(&witness.message))
    }

    /// Tries the searches, and that they keep to the rights.
    pub(super) async fn searches(&mut self) -> Result<()> {
        let first = |words: &[Rare]| words.iter().find(|rare| rare.word.is_ascii()).cloned().context("no rare word");
        let (open, hidden) = (first(&self.readable)?, first(&self.hidden)?);
        let (searcher, world) = (self.searcher, self.visitor.directory.world.clone());
        let name = &world.users[searcher.at()].name;
        require!(
            self.finds(Class::OneWord, &open.word, &open).await?,
            "{name} does not find the message {} by `{}`, though they may read it; check the grants",
            open.message,
            open.word
        );
        passed("operations.search finds a readable message");
        let outsider = world.users_with(Role::Outsider).next().context("no outsider")?;
        // Like every answer, these are held against the user's rights.
        self.search(searcher, Class::OneWord, &hidden.word).await?;
        let page = self.search(outsider.user_index, Class::OneWord, &hidden.word).await?;
        let shows_matches = page.capped || page.cursor.is_some() || page.total.is_some_and(|total| total != 0);
        require!(!shows_matches, "a user without grants gets a cursor, a count or the cap flag for `{}`", hidden.word);
        passed("operations.search hides another, from a searcher and from a user without grants");
        self.probe().await?;
        self.next_page().await?;
        self.titles(outsider.user_index).await
    }

    async fn next_page(&mut self) -> Result<()> {
        let (Some(request), word) = (&self.target.file.operations.next_page, self.commonest.clone()) else {
            return Ok(());
        };
        let first = self.search(self.searcher, Class::OneWord, &word).await?;
        let Some(cursor) = first.cursor else {
            require!(
                first.capped || first.hits.len() >= self.commonest_matches,
                "`{word}` has {} matches or more, and the answer has {} hits and no cursor; check operations.search.cursor",
                self.commonest_matches,
                first.hits.len()
            );
            print(&format!("skipped operations.next_page, as the answer for `{word}` has no cursor"));
            return Ok(());
        };
        let scope = self.scope(Class::OneWord, &word).with("cursor", cursor);
        let second = self.ask(self.searcher, self.reader(PhaseKind::Messages)?, request, scope).await?;
        require!(second.hits.iter().all(|hit| !first.hits.contains(hit)), "the next page repeats hits of the first");
        passed("operations.next_page goes on");
        Ok(())
    }

    async fn titles(&mut self, outsider: UserIndex) -> Result<()> {
        let Some(reader) = self.target.search(PhaseKind::Prefix) else { return Ok(()) };
        let is_readable =
            |post: &Thread| post.id.is_some() && may_read(self.visitor, self.searcher, post.channel_index);
        let post = self.artifacts.threads()?.into_iter().find(is_readable).context("no readable post")?;
        let (id, title) = post.id.zip(post.title).context("no title")?;
        let prefix = String::from_iter(title.rsplit(' ').next().unwrap_or_default().chars().take(3));
        let scope = self.scope(Class::OnePrefix, &prefix);
        let (id, page) =
            (self.visitor.offset.id(id), self.ask(self.searcher, reader, &reader.operation.request, scope));
        require!(page.await?.hits.contains(&id.to_string()), "the prefix `{prefix}` does not find the post {id}");
        self.ask(outsider, reader, &reader.operation.request, self.scope(Class::OnePrefix, &prefix)).await?;
        passed("operations.search_titles finds a post, and hides it from a user without grants");
        Ok(())
    }

    async fn search(&mut self, user: UserIndex, class: Class, text: &str) -> Result<Page> {
        let reader = self.reader(PhaseKind::Messages)?;
        self.ask(user, reader, &reader.operation.request, self.scope(class, text)).await
    }

    pub(super) async fn ask(
        &mut self,
        user: UserIndex,
        reader: &PageReader,
        request: &Request,
        scope: Scope,
    ) -> Result<Page> {
        let page = self.visitor.search(user, reader, request, scope).await?;
        self.vet(user, page)
    }

    /// The page, if it is valid. Whatever its status, a hit that `user` may not read fails as a leak.
    fn vet(&self, user: UserIndex, page: Page) -> Result<Page> {
        for hit in &page.hits {
            let channel = hit.parse().ok().and_then(|id: Uuid| self.channels.get(&id));
            require!(
                channel.is_none_or(|channel| may_read(self.visitor, user, *channel)),
                "leak: {} finds {hit}, which they may not read",
                self.visitor.directory.world.users[user.at()].name
            );
        }
        require!(page.defect.is_none(), "{}", page.defect.unwrap_or_default());
        let mut seen = HashSet::new();
        for hit in &page.hits {
            let id = hit.parse().ok().filter(|id| self.channels.contains_key(id));
            require!(id.is_some(), "the hit {hit} was never loaded; check the path in `hits`");
            require!(id.is_none_or(|id| !self.deleted.contains(&id)), "the deleted message {hit} is found");
            require!(seen.insert(id), "the page has the hit {hit} twice");
        }
        Ok(page)
    }

    fn reader(&self, kind: PhaseKind) -> Result<&'a PageReader> {
        self.target.search(kind).context("there is no such search")
    }

    fn scope(&self, class: Class, text: &str) -> Scope {
        self.visitor.directory.scope().with("query", query_value(class, text))
    }
}

fn may_read(visitor: &Visitor, user: UserIndex, channel: ChannelIndex) -> bool {
    let world = &visitor.directory.world;
    visitor.directory.rights.may_read(user, world.channels[channel.at()].space_index)
}

impl Stages<'_, '_> {
    /// Tries the operations that write. A search that lags behind one is the server's fault and not the
    /// file's, so that is only noted, unless it leaks.
    pub(super) async fn writes(
        &self,
        visitor: &mut Visitor<'_>,
        database: Option<&Database>,
        artifacts: &Artifacts,
    ) -> Result<()> {
        let Job { scenario, target, secrets, .. } = self.job;
        let (operations, plans) = (&target.file.operations, scenario.plans());
        if operations.create_message.is_none() && operations.create_post.is_none() {
            return Ok(());
        }
        let plan = plans.iter().find(|plan| plan.kind == PhaseKind::Checks).context("there is no phase of checks")?;
        let (api, directory, scenario) = (visitor.api, visitor.directory, &scenario);
        let (run_folder, interrupt, mut findings) = (self.folder, self.interrupt, Findings::default());
        let replayer = Replayer { api, target, directory, artifacts, scenario, run_folder, secrets, interrupt };
        replayer.scratch_steps(plan, visitor, &mut findings).await?;
        let (broken, wrong): (Vec<_>, _) = findings
            .0
            .into_iter()
            .partition(|finding| matches!(finding.kind, Kind::Inconsistent | Kind::BadBody | Kind::Leak));
        let mut broken = Findings(broken);
        none_in(&broken)?;
        checks::writes(visitor, database, &target.file, artifacts, &mut broken).await?;
        none_in(&broken)?;
        passed("the server takes the target's writes");
        for finding in wrong {
            let details = finding.examples.iter().map(|example| &example.detail);
            details.for_each(|detail| print(&format!("note    a run will report {}: {detail}", finding.kind)));
        }
        Ok(())
    }
}

//! Sends each search of a target, with a known right answer.

use anyhow::{Context, Result, ensure};
use searchbench_driver::{Found, Mismatch, PacedUsers, Question, Target};
use searchbench_history::Matching;
use searchbench_judge::Kind;
use searchbench_shared::artifacts::{Artifacts, Class, Embedding, Role, SpaceKind, Thread, World, embedding_file};
use searchbench_shared::index::{ChannelIndex, UserIndex};
use searchbench_shared::planted::{PLANTED_START, looks_planted};
use searchbench_shared::rights::Rights;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::timeline::Offset;
use searchbench_shared::truth::{ABSENT_TERM, PROBE_TERM};

use super::review::{Review, passed};
use super::witnesses::{Rare, Witnesses};
use crate::output::print;

/// What the rows of these searches belong to.
const PHASE: &str = "doctor";
const TERMS: [(Class, &str); 2] = [(Class::Hidden, PROBE_TERM), (Class::Absent, ABSENT_TERM)];
/// The order in which the probe asks them. It is long enough for a member that varies by itself to show that,
/// and so irregular that each node behind a balancer gets both terms.
const ORDER: [usize; 12] = [0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1];

/// Searches as the first searcher, unless it says otherwise.
pub(super) struct Examiner<'a, 'b> {
    target: &'a Target,
    artifacts: &'a Artifacts,
    offset: Offset,
    users: &'a mut PacedUsers<'b>,
    review: &'a mut Review,
    world: World,
    rights: Rights,
    searcher: UserIndex,
    pub(super) witnesses: Witnesses,
}

impl<'a, 'b> Examiner<'a, 'b> {
    pub(super) fn new(
        target: &'a Target,
        artifacts: &'a Artifacts,
        offset: Offset,
        users: &'a mut PacedUsers<'b>,
        review: &'a mut Review,
    ) -> Result<Self> {
        let world = artifacts.world()?;
        let rights = Rights::new(&world);
        let searcher = world.users_with(Role::Searcher).next().context("no searcher")?.user_index;
        let witnesses =
            Witnesses::find(artifacts, offset, |channel| rights.may_read(searcher, rights.audience(channel)))?;
        Ok(Self { target, artifacts, offset, users, review, world, rights, searcher, witnesses })
    }

    /// Whether the message search finds the message of `witness` by `text`.
    pub(super) async fn finds(&mut self, class: Class, text: &str, witness: &Rare) -> Result<bool> {
        Ok(self.ask(Question::of_text(self.searcher, class, text)).await?.row.hits.contains(&witness.message))
    }

    /// Tries the searches, and that they keep to the rights.
    pub(super) async fn searches(&mut self) -> Result<()> {
        let outsider = self.world.users_with(Role::Outsider).next().context("no outsider")?.user_index;
        self.absent_word(outsider).await?;
        self.readable_message().await?;
        self.hidden_message(outsider).await?;
        self.probe().await?;
        self.next_page().await?;
        self.titles(outsider).await
    }

    /// Whether a word that occurs nowhere has hits.
    pub(super) async fn fills_pages(&mut self) -> Result<bool> {
        Ok(!self.ask(Question::of_text(self.searcher, Class::OneWord, ABSENT_TERM)).await?.row.hits.is_empty())
    }

    /// A server that fills its pages would fail every later step for the wrong reason.
    async fn absent_word(&mut self, outsider: UserIndex) -> Result<()> {
        // If it fills them with hidden items, the leak is what matters.
        self.ask(Question::of_text(outsider, Class::OneWord, ABSENT_TERM)).await?;
        let failure = format!(
            "`{ABSENT_TERM}` occurs nowhere, and has hits. If the server embeds the query, set matching = \"embedding\"; \
             else check that the request sends `query.text`"
        );
        ensure!(self.target.matching() == Matching::Embedding || !self.fills_pages().await?, Mismatch(failure));
        Ok(())
    }

    async fn readable_message(&mut self) -> Result<()> {
        let open = first_plain(&self.witnesses.readable)?;
        let question = Question::of_rare_word(self.target, self.searcher, &open.word, &open.content);
        let is_found = self.ask(question).await?.row.hits.contains(&open.message);
        let name = &self.world.users[self.searcher.at()].name;
        let failure = format!(
            "{name} does not find the message {} by `{}`, though they may read it; check the grants",
            open.message, open.word
        );
        ensure!(is_found, Mismatch(failure));
        passed("operations.search finds a readable message");
        Ok(())
    }

    async fn hidden_message(&mut self, outsider: UserIndex) -> Result<()> {
        let word = first_plain(&self.witnesses.hidden)?.word;
        self.ask(Question::of_text(self.searcher, Class::OneWord, &word)).await?;
        let found = self.ask(Question::of_text(outsider, Class::OneWord, &word)).await?;
        let failure = format!("a user without grants gets a cursor, a count or the cap flag for `{word}`");
        ensure!(found.row.signs_of_matches().is_empty(), Mismatch(failure));
        passed("operations.search hides another, from a searcher and from a user without grants");
        Ok(())
    }

    /// Asks for a hidden and an absent word, whose answers the judge compares as in a run.
    async fn probe(&mut self) -> Result<()> {
        if !TERMS.iter().all(|(class, _)| self.target.supports(*class)) {
            return Ok(());
        }
        let mut channels = self.world.channels.iter();
        let channel = channels.find(|channel| self.world.spaces[channel.space_index.at()].kind == SpaceKind::Probe);
        let channel = channel.context("no probe space")?.channel_index;
        let searcher = self.world.users_with(Role::Searcher).find(|user| !self.may_read(user.user_index, channel));
        let Some(searcher) = searcher.map(|user| user.user_index) else { return Ok(()) };
        for (class, term) in ORDER.map(|at| TERMS[at]) {
            self.ask(Question::of_text(searcher, class, term)).await?;
        }
        self.review.require_none()?;
        passed("operations.search answers alike for a hidden and an absent word");
        Ok(())
    }

    async fn next_page(&mut self) -> Result<()> {
        if !self.target.has_next_page() {
            return Ok(());
        }
        let word = self.witnesses.commonest.clone();
        let question = Question::of_text(self.searcher, Class::OneWord, &word);
        let found = self.ask(question.clone()).await?;
        let first = &found.row;
        let Some(next_page) = question.after(&found, self.target) else {
            let matches = self.witnesses.commonest_matches;
            let remedy = if self.target.has_cursor() {
                "no cursor; check operations.search.cursor"
            } else {
                "no full page; check operations.search.page_size"
            };
            let failure = format!(
                "`{word}` has {matches} matches or more, and the answer has {} hits and {remedy}",
                first.hits.len()
            );
            ensure!(first.capped || first.hits.len() >= matches, Mismatch(failure));
            print(&format!("skipped operations.next_page, as the answer for `{word}` has no further page"));
            return Ok(());
        };
        let second = self.ask(next_page).await?.row;
        let goes_on = second.hits.iter().all(|hit| !first.hits.contains(hit));
        ensure!(goes_on, Mismatch("the next page repeats hits of the first".into()));
        passed("operations.next_page goes on");
        Ok(())
    }

    async fn titles(&mut self, outsider: UserIndex) -> Result<()> {
        if !self.target.has_search_for(Class::OnePrefix) {
            return Ok(());
        }
        let is_readable = |post: &Thread| post.id.is_some() && self.may_read(self.searcher, post.channel_index);
        let post = self.artifacts.threads()?.into_iter().find(is_readable).context("no readable post")?;
        let (id, title) = post.id.zip(post.title).context("no title")?;
        let id = self.offset.id(id).to_string();
        let made_up = title.split(' ').rfind(|word| !self.artifacts.has_documents() || looks_planted(word));
        let letters = 3 + if self.artifacts.has_documents() { PLANTED_START.len() } else { 0 };
        let prefix = String::from_iter(made_up.unwrap_or_default().chars().take(letters));
        let found = self.ask(Question::of_text(self.searcher, Class::OnePrefix, &prefix)).await?;
        ensure!(found.row.hits.contains(&id), Mismatch(format!("the prefix `{prefix}` does not find the post {id}")));
        self.ask(Question::of_text(outsider, Class::OnePrefix, &prefix)).await?;
        passed("operations.search_titles finds a post, and hides it from a user without grants");
        Ok(())
    }

    /// Asks with the vector of a readable message, and with that of a hidden one.
    pub(super) async fn semantic(&mut self, scenario: &Scenario) -> Result<()> {
        if !self.target.has_search_for(Class::Semantic) {
            return Ok(());
        }
        if scenario.corpus.embeddings.is_none() {
            print("skipped operations.search_semantic; add --set corpus.embeddings.dimensions=384 to try it");
            return Ok(());
        }
        let mut vectors = Vec::new();
        for file in self.artifacts.message_files() {
            vectors.extend(self.artifacts.read::<Embedding>(&embedding_file(file))?);
        }
        let open = self.witnesses.readable.first().cloned().context("no readable message")?;
        let hidden = self.witnesses.hidden.first().cloned().context("no hidden message")?;
        let is_found = self.finds_by_vector(&open, &vectors).await?;
        ensure!(is_found, Mismatch(format!("the message {} is not found by its own vector", open.message)));
        self.finds_by_vector(&hidden, &vectors).await?;
        passed("operations.search_semantic finds a message by its own vector, and hides another");
        Ok(())
    }

    async fn finds_by_vector(&mut self, witness: &Rare, vectors: &[Embedding]) -> Result<bool> {
        let vector = &vectors[witness.message_index.at()].embedding;
        let question = Question::of_vector(self.searcher, "the vector of a message", vector, &Default::default());
        Ok(self.ask(question).await?.row.hits.contains(&witness.message))
    }

    /// A valid answer, whose hits the judge has nothing against. A leak comes first, whatever the status.
    async fn ask(&mut self, question: Question) -> Result<Found> {
        let found = self.users.try_search(PHASE, &question).await?;
        self.review.require_none_of(|kind| kind == Kind::Leak)?;
        ensure!(found.row.error.is_none(), Mismatch(found.row.detail.unwrap_or_default()));
        // The probe's answers tell nothing until all are in.
        self.review.require_none_of(|kind| kind != Kind::ProbeDiffers)?;
        Ok(found)
    }

    fn may_read(&self, user: UserIndex, channel: ChannelIndex) -> bool {
        self.rights.may_read(user, self.rights.audience(channel))
    }
}

fn first_plain(words: &[Rare]) -> Result<Rare> {
    words.iter().find(|rare| rare.word.is_ascii()).cloned().context("no rare word")
}

//! A whole corpus as pure functions of an index.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rand::{Rng, RngExt};
use searchbench_shared::artifacts::{Language, Word, World};
use searchbench_shared::index::{ChannelIndex, MessageIndex, ThreadIndex, UserIndex};
use searchbench_shared::rights::Rights;
use searchbench_shared::scenario::Scenario;
use searchbench_shared::timeline::Timeline;
use searchbench_shared::truth::Dictionary;

use crate::code::Code;
use crate::embedding::Vectors;
use crate::output::Output;
use crate::own::documents::Documents;
use crate::placement::{Placement, Placer};
use crate::random::Stream;
use crate::text::{Lexicon, Sentence, Token, Vocabulary};
use crate::{rules, world};

/// What is needed to render any message or title of a scenario, alone and in any order.
#[derive(Debug)]
pub struct Corpus<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) world: World,
    pub(crate) rights: Arc<Rights>,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) placer: Placer,
    pub(crate) timeline: Timeline,
    pub(crate) vectors: Option<Vectors>,
    pub(crate) code: Option<Code>,
    texts: Stream,
    titles: Stream,
}

impl<'a> Corpus<'a> {
    /// Builds the world and the vocabulary, and reads no file.
    pub fn new(scenario: &'a Scenario) -> Result<Self> {
        Self::of(scenario, Vocabulary::new(scenario.seed, &scenario.corpus)?, None)
    }

    /// The same with the scenario's own documents, if it has any. They wait in the folder of `output`.
    pub(crate) fn with_documents(scenario: &'a Scenario, output: &Output) -> Result<Self> {
        let Some(path) = &scenario.corpus.file else { return Self::new(scenario) };
        let vocabulary = Vocabulary::new(scenario.seed, &scenario.corpus)?;
        let documents = Documents::import(Path::new(path), scenario, &Dictionary::new(vocabulary.rows()), output)?;
        Self::of(scenario, vocabulary, Some(documents))
    }

    fn of(scenario: &'a Scenario, vocabulary: Vocabulary, documents: Option<Documents>) -> Result<Self> {
        let mut world = world::build(&scenario.world);
        let mut rights = Arc::new(Rights::new(&world));
        // Only gold messages are placed by rights, and a world with rules has none.
        let placer = Placer::new(scenario, &world, rights.clone(), documents)?;
        if let Some(shape) = &scenario.world.rights {
            rules::add(&mut world, scenario, shape, &placer);
            rights = Arc::new(Rights::new(&world));
        }
        Ok(Self {
            scenario,
            vocabulary,
            placer,
            world,
            rights,
            timeline: Timeline::new(scenario.seed, &scenario.corpus),
            vectors: scenario.corpus.embeddings.map(|shape| Vectors::new(scenario.seed, shape)),
            code: scenario.corpus.is_code().then(|| Code::new(scenario.seed, &scenario.corpus)),
            texts: Stream::new(scenario.seed, "text"),
            titles: Stream::new(scenario.seed, "title"),
        })
    }

    /// The rows of the vocabulary.
    pub(crate) fn words(&self) -> impl Iterator<Item = Word> {
        self.vocabulary.rows().chain(self.code.iter().flat_map(Code::rows))
    }

    /// The user who is the searcher number `searcher`.
    pub(crate) fn searcher(&self, searcher: u32) -> UserIndex {
        world::searcher_index(&self.scenario.world, searcher)
    }

    /// Whether `user` may read what stands in `channel` and has no rights of its own, such as a title.
    pub(crate) fn may_read(&self, user: UserIndex, channel: ChannelIndex) -> bool {
        self.rights.may_read(user, self.rights.audience(channel))
    }

    /// Whether `user` may read a message.
    pub(crate) fn may_read_message(&self, user: UserIndex, message: MessageIndex, placement: &Placement) -> bool {
        self.rights.may_read_at(user, placement.place_of(message))
    }

    /// The made-up text of one message.
    pub fn content(&self, message: MessageIndex) -> String {
        let (placement, mut sentence) = (self.placer.place(message), Sentence::default());
        self.compose(message, &placement, &mut sentence);
        self.vocabulary.of(placement.language).sentence_text(&sentence)
    }

    /// Replaces `sentence` with the words of a message. A deleted one has none.
    pub(crate) fn compose(&self, message: MessageIndex, placement: &Placement, sentence: &mut Sentence) {
        sentence.tokens.clear();
        if placement.deleted {
            return;
        }
        let (shape, rng) = (&self.scenario.corpus, &mut self.texts.at(message.0));
        let lexicon = self.vocabulary.of(placement.language);
        if let Some(planted) = self.placer.gold.at(message) {
            *sentence = Sentence { tokens: planted.compose(rng, lexicon), mark: Some(b'.') };
            return;
        }
        self.draw(rng, lexicon, sentence);
        let words = sentence.tokens.len() as u32;
        if placement.space.0 == self.scenario.world.probe_space() && rng.random_bool(shape.probe_share) {
            sentence.tokens[rng.random_range(0..words) as usize] = Token::PROBE;
        }
    }

    /// Appends the document of a message to its made-up words in `text`, if it takes one.
    pub(crate) fn add_document(
        &self,
        message: MessageIndex,
        placement: &Placement,
        buffer: &mut Vec<u8>,
        text: &mut Vec<u8>,
    ) -> Result<()> {
        let documents = self.placer.documents.as_ref().filter(|_| self.takes_document(message, placement));
        let Some(documents) = documents else { return Ok(()) };
        documents.write(message, u64::from(message.0) < self.scenario.posts(), buffer, text)
    }

    /// Replaces `source` with what follows the first line of a message's source file, if it has one.
    pub(crate) fn compose_code(&self, message: MessageIndex, placement: &Placement, source: &mut String) {
        source.clear();
        if let Some(code) = self.code.as_ref().filter(|_| self.takes_document(message, placement)) {
            code.write(message, source);
        }
    }

    /// A document would change the rank that a gold message is planted for.
    fn takes_document(&self, message: MessageIndex, placement: &Placement) -> bool {
        !placement.deleted && message.0 < self.scenario.corpus.messages && self.placer.gold.at(message).is_none()
    }

    /// The titles that the documents give the posts.
    pub(crate) fn own_titles(&self) -> Result<Vec<String>> {
        let Some(documents) = &self.placer.documents else { return Ok(vec![]) };
        (0..self.scenario.posts().try_into()?).map(|post| documents.title(ThreadIndex(post))).collect()
    }

    /// A text like those of the messages.
    pub(crate) fn any_text(&self, rng: &mut impl Rng, language: Language) -> String {
        let (lexicon, mut sentence) = (self.vocabulary.of(language), Sentence::default());
        self.draw(rng, lexicon, &mut sentence);
        lexicon.sentence_text(&sentence)
    }

    fn draw(&self, rng: &mut impl Rng, lexicon: &Lexicon, sentence: &mut Sentence) {
        let span = self.scenario.corpus.message_words;
        let words = rng.random_range(span.min..=span.max);
        sentence.tokens.extend((0..words).map(|_| lexicon.any_word(rng)));
        sentence.mark = Some(if rng.random() { b'.' } else { b'?' });
    }

    /// The text of a post's title.
    pub(crate) fn title_text(&self, post: ThreadIndex, language: Language) -> String {
        self.vocabulary.of(language).sentence_text(&self.title(post, language))
    }

    /// The words of a post's title.
    pub(crate) fn title(&self, post: ThreadIndex, language: Language) -> Sentence {
        let (span, rng) = (self.scenario.corpus.title_words, &mut self.titles.at(post.0));
        let (words, lexicon) = (rng.random_range(span.min..=span.max), self.vocabulary.of(language));
        Sentence { tokens: (0..words).map(|_| lexicon.any_content_word(rng)).collect(), mark: None }
    }
}

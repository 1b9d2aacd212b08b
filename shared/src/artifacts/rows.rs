//! The columns of the corpus's tables.

use uuid::Uuid;

use crate::index::{ChannelIndex, MessageIndex, SpaceIndex, ThreadIndex, UserIndex};
use crate::micros::Micros;
use crate::scenario::Corpus;
use crate::{label, row};

label! {
    /// The language of a user, and of what they write.
    Language {
        /// German.
        De,
        /// English.
        En,
    }
}

label! {
    /// What a space is for.
    SpaceKind {
        /// It holds part of the corpus.
        Corpus,
        /// It holds part of the corpus, and the probe term.
        Probe,
        /// It takes the writes made while testing. No searcher may read it.
        Scratch,
        /// It holds a scene of the lab.
        Lab,
    }
}

label! {
    /// How a channel holds messages.
    ChannelKind {
        /// In one main thread without a title.
        Text,
        /// In posts.
        Forum,
    }
}

label! {
    /// What a user does.
    Role {
        /// Writes the corpus.
        Author,
        /// Sends the queries.
        Searcher,
        /// Has no grant.
        Outsider,
        /// Writes in the scratch space.
        Scratch,
        /// Stands for nobody signed in, and has no account.
        Anonymous,
    }
}

label! {
    /// What a grant allows.
    Level {
        /// Reading.
        Read,
        /// Reading and writing.
        Write,
    }
}

label! {
    /// The part that a word plays.
    WordKind {
        /// A real word that takes no ending.
        Function,
        /// A made-up stem that takes an ending with each use.
        Stem,
        /// A stem that occurs in the messages of one gold query alone.
        Reserved,
        /// A made-up word of source code, which takes no ending.
        Part,
        /// Two or three parts, in `snake_case` or `CamelCase`.
        Identifier,
    }
}

row! {
    /// A group of channels, and the unit of access.
    Space {
        /// Its position.
        space_index: SpaceIndex,
        /// Its name.
        name: String,
        /// What it is for.
        kind: SpaceKind,
    }
}

row! {
    /// A place for threads.
    Channel {
        /// Its position.
        channel_index: ChannelIndex,
        /// Its space.
        space_index: SpaceIndex,
        /// Its name.
        name: String,
        /// How it holds messages.
        kind: ChannelKind,
    }
}

row! {
    /// An account.
    User {
        /// Its position.
        user_index: UserIndex,
        /// Its name.
        name: String,
        /// Its address, at example.com.
        email: String,
        /// What it does.
        role: Role,
        /// Its language.
        locale: Language,
    }
}

row! {
    /// A user's access to a space.
    Grant {
        /// Who has it.
        user_index: UserIndex,
        /// Where it holds.
        space_index: SpaceIndex,
        /// What it allows.
        level: Level,
    }
}

row! {
    /// A post, or the main thread of a text channel. The server creates a main thread with its
    /// channel, so that has no id, title, author, language or creation time here.
    Thread {
        /// Its position. Posts come first, and message `i` opens post `i`.
        thread_index: ThreadIndex,
        /// Its UUIDv7.
        id: Option<Uuid>,
        /// Its channel.
        channel_index: ChannelIndex,
        /// The author of its first message.
        author_index: Option<UserIndex>,
        /// That author's language.
        language: Option<Language>,
        /// The time of its first message.
        created_at: Option<Micros>,
        /// The `thread_seq` of its last message, which is the number of all its messages.
        last_message_seq: u32,
        /// The number of its live messages.
        message_count: u32,
        /// The time of its last message, if it has any.
        last_activity_at: Option<Micros>,
        /// Its title.
        title: Option<String>,
    }
}

row! {
    /// A chat message.
    Message {
        /// Its position, which rises with time.
        message_index: MessageIndex,
        /// Its UUIDv7, with the index in the low 32 bits.
        id: Uuid,
        /// Its channel.
        channel_index: ChannelIndex,
        /// Its thread.
        thread_index: ThreadIndex,
        /// Its place in the thread, from 1.
        thread_seq: u32,
        /// Its author.
        author_index: UserIndex,
        /// The author's language.
        language: Language,
        /// When it was written.
        created_at: Micros,
        /// Whether it was deleted.
        deleted: bool,
        /// Its text. Empty if it was deleted.
        content: String,
    }
}

row! {
    /// The vector of a message, or a query vector.
    Embedding {
        /// The index of its message, or its place among the query vectors.
        index: u32,
        /// It has length 1.
        embedding: Vec<f32>,
    }
}

row! {
    /// A function word, a stem, or a name in source code.
    Word {
        /// Its language.
        language: Language,
        /// The part that it plays.
        kind: WordKind,
        /// Its place by frequency among its language and kind, from 1.
        rank: u32,
        /// Its letters.
        word: String,
    }
}

label! {
    /// What a planted message is to its gold query.
    GoldKind {
        /// A match with a grade.
        Graded,
        /// A match in other inflections.
        Inflected,
        /// A match of the best shape that the searcher may not read.
        Decoy,
    }
}

row! {
    /// A message that was planted for a gold query.
    Gold {
        /// The query's row in the schedule of a relevance phase.
        query_index: u32,
        /// The message.
        message_index: MessageIndex,
        /// What it is to the query.
        kind: GoldKind,
        /// For a graded one: from 0, which only mentions the words, to [`Gold::BEST_GRADE`].
        grade: Option<u32>,
    }
}

impl Gold {
    /// The grade of the messages that belong at the top.
    pub const BEST_GRADE: u32 = 3;
    /// The messages that one gold query has.
    pub const PER_QUERY: u32 = Corpus::MESSAGES_PER_GOLD_QUERY;
}

//! The counters of the threads, and their rows.

use searchbench_shared::artifacts::Thread;
use searchbench_shared::index::{MessageIndex, ThreadIndex};

use crate::corpus::Corpus;
use crate::placement::{Origin, Placement};

#[derive(Clone, Copy, Debug, Default)]
struct Counters {
    all: u32,
    live: u32,
    last_message: u32,
}

/// The counters of every thread, over the messages seen so far.
#[derive(Debug)]
pub(crate) struct Tally(Vec<Counters>);

impl Tally {
    pub(crate) fn new(corpus: &Corpus) -> Self {
        let (_, scratch) = corpus.placer.thread_ranges();
        Self(vec![Counters::default(); scratch.end as usize])
    }

    /// Counts the next message, and returns its `thread_seq`.
    pub(crate) fn count(&mut self, message: MessageIndex, placement: &Placement) -> u32 {
        let counters = &mut self.0[placement.thread.at()];
        counters.all += 1;
        counters.live += u32::from(!placement.deleted);
        counters.last_message = message.0;
        counters.all
    }
}

/// The row of a thread, once `tally` has seen all messages. A document's `own_title` follows the made-up one.
pub(crate) fn row(corpus: &Corpus, tally: &Tally, index: u32, own_title: Option<&String>) -> Thread {
    let (thread_index, timeline) = (ThreadIndex(index), &corpus.timeline);
    let counters = tally.0[thread_index.at()];
    let main_thread = |channel_index| Thread {
        thread_index,
        id: None,
        channel_index,
        author_index: None,
        language: None,
        created_at: None,
        last_message_seq: counters.all,
        message_count: counters.live,
        last_activity_at: (counters.all > 0).then(|| timeline.created_at(MessageIndex(counters.last_message))),
        title: None,
    };
    match corpus.placer.origin(thread_index) {
        Origin::Channel(channel) => main_thread(channel),
        Origin::Message(first) => {
            let Placement { channel, author, language, .. } = corpus.placer.place(first);
            let mut title = corpus.title_text(thread_index, language);
            title.extend(own_title.filter(|own| !own.is_empty()).map(|own| format!(" {own}")));
            Thread {
                id: Some(timeline.post_id(thread_index, first)),
                author_index: Some(author),
                language: Some(language),
                created_at: Some(timeline.created_at(first)),
                title: Some(title),
                ..main_thread(channel)
            }
        }
    }
}

//! The message files, rendered side by side straight into Arrow columns.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeBinaryArray, RecordBatch, StringArray, TimestampMicrosecondArray,
    UInt32Array,
};
use arrow_buffer::OffsetBufferBuilder;
use rayon::prelude::*;
use searchbench_shared::artifacts::{FileEntry, Message, SCRATCH_MESSAGES, part_files};
use searchbench_shared::index::MessageIndex;
use searchbench_shared::planted::COMMENT_START;
use searchbench_shared::table::{BATCH_ROWS, Row};

use crate::corpus::Corpus;
use crate::matcher::{Count, Matcher, Members};
use crate::output::Output;
use crate::placement::Placement;
use crate::text::Sentence;
use crate::threads::Tally;

/// Room for the text of a default message, so that a batch's buffer rarely grows.
const TYPICAL_TEXT_BYTES: usize = 160;
/// A batch of long documents ends once it has this much text.
const BATCH_BYTES: usize = 4 << 20;

type Files = Vec<(String, FileEntry)>;

struct Placed {
    index: MessageIndex,
    placement: Placement,
    thread_seq: u32,
}

/// The message files, each with the indexes of its messages.
pub(crate) fn files(corpus: &Corpus) -> impl Iterator<Item = (String, Range<u32>)> + Send {
    let shape = &corpus.scenario.corpus;
    let starts = (0..shape.messages).step_by(shape.part_messages as usize);
    let ranges = starts.map(|start| start..shape.messages.min(start + shape.part_messages));
    let scratch = (SCRATCH_MESSAGES.to_owned(), corpus.placer.scratch_messages());
    part_files(corpus.scenario).into_iter().zip(ranges).chain([scratch])
}

/// Writes every message file, counts the messages in `tally`, and returns the matches too.
///
/// `thread_seq` depends on all earlier messages, so parts are placed one after the other, as
/// workers ask for them. That is a small share of the work, and memory holds one part per worker.
pub(crate) fn write(
    corpus: &Corpus,
    tally: &mut Tally,
    matcher: &Matcher,
    output: &Output,
) -> Result<(Files, Vec<Members>)> {
    let placed = files(corpus).map(|(name, range)| {
        let place = |index| {
            let placement = corpus.placer.place(index);
            Placed { index, placement, thread_seq: tally.count(index, &placement) }
        };
        (name, Vec::from_iter(range.map(MessageIndex).map(place)))
    });
    let spell = |(mut files, mut count): (Files, _), (name, messages): (String, Vec<Placed>)| {
        let mut rest = messages.as_slice();
        let batches = std::iter::from_fn(|| {
            (!rest.is_empty()).then(|| {
                let contents = contents(corpus, &rest[..rest.len().min(BATCH_ROWS)], &mut count)?;
                let messages;
                (messages, rest) = rest.split_at(contents.len());
                output.advance(messages.len())?;
                batch(corpus, messages, contents)
            })
        });
        files.push(FileEntry::write::<Message>(output.folder, &name, batches)?);
        Ok((files, count))
    };
    let shares = placed.par_bridge().try_fold(|| (vec![], matcher.count()), spell).collect::<Result<Vec<_>>>()?;
    let (files, found): (Vec<_>, Vec<_>) = shares.into_iter().map(|(files, count)| (files, count.found)).unzip();
    Ok((files.into_iter().flatten().collect(), found.into_iter().fold(matcher.nothing(), Members::join)))
}

fn batch(corpus: &Corpus, messages: &[Placed], contents: StringArray) -> Result<RecordBatch> {
    let each = || messages.iter();
    let numbers =
        |number: fn(&Placed) -> u32| -> ArrayRef { Arc::new(UInt32Array::from_iter_values(each().map(number))) };
    let ids: Vec<_> = each().map(|message| corpus.timeline.message_id(message.index).into_bytes()).collect();
    let times = each().map(|message| corpus.timeline.created_at(message.index).0);
    let columns = vec![
        numbers(|message| message.index.0),
        Arc::new(FixedSizeBinaryArray::try_new(16, ids.into_flattened().into(), None)?),
        numbers(|message| message.placement.channel.0),
        numbers(|message| message.placement.thread.0),
        numbers(|message| message.thread_seq),
        numbers(|message| message.placement.author.0),
        Arc::new(StringArray::from_iter_values(each().map(|message| message.placement.language.label()))),
        Arc::new(TimestampMicrosecondArray::from_iter_values(times).with_timezone("UTC")),
        Arc::new(BooleanArray::new(each().map(|message| message.placement.deleted).collect(), None)),
        Arc::new(contents),
    ];
    Ok(RecordBatch::try_new(Message::schema(), columns)?)
}

/// The texts of the first `messages`, until they fill a batch.
fn contents(corpus: &Corpus, messages: &[Placed], count: &mut Count) -> Result<StringArray> {
    let mut text = Vec::with_capacity(messages.len() * TYPICAL_TEXT_BYTES);
    let mut offsets = OffsetBufferBuilder::new(messages.len());
    let mut sentence = Sentence::default();
    let mut source = String::new();
    let mut document = Vec::new();
    for Placed { index, placement, .. } in messages {
        let start = text.len();
        if start >= BATCH_BYTES {
            break;
        }
        corpus.compose(*index, placement, &mut sentence);
        corpus.compose_code(*index, placement, &mut source);
        count.add(corpus, *index, placement, &sentence, &source)?;
        if !source.is_empty() {
            text.extend_from_slice(COMMENT_START.as_bytes());
        }
        corpus.vocabulary.of(placement.language).write_sentence(&sentence, &mut text);
        text.extend_from_slice(source.as_bytes());
        corpus.add_document(*index, placement, &mut document, &mut text)?;
        offsets.push_length(text.len() - start);
    }
    Ok(StringArray::try_new(offsets.finish(), text.into(), None)?)
}

//! The rules on threads and messages, and the private notes. They follow the load, as their items must exist.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use searchbench_history::Members;
use searchbench_shared::access::Ability;
use searchbench_shared::artifacts::{Artifacts, Lab, Message, RULES, Rule, World, lab_files};
use searchbench_shared::index::{MessageIndex, ThreadIndex};

use super::item::item_scope;
use super::ruler::Ruler;
use crate::progress::Progress;
use crate::session::Session;

/// What a rule is set on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Thread(ThreadIndex),
    Message(MessageIndex),
}

impl Item {
    fn of(rule: &Rule) -> Option<Self> {
        match *rule {
            Rule::OwnOnly(message, _) | Rule::Share(message, _) => Some(Self::Message(message)),
            Rule::Restricted(thread) | Rule::ThreadReader(thread, _) => Some(Self::Thread(thread)),
            _ => None,
        }
    }
}

/// Whether [`set_item_rules`] has anything to do.
pub(crate) fn has_item_rules(world: &World, artifacts: &Artifacts) -> bool {
    world.rules.iter().any(|rule| Item::of(rule).is_some()) || artifacts.lab().is_some_and(|lab| !lab.notes.is_empty())
}

/// Sets them all, and gives the index its time to follow. Returns the time that it took.
pub(crate) async fn set_item_rules(session: &Session<'_>) -> Result<Duration> {
    let Session { artifacts, entities, target, .. } = session;
    let ruler = Ruler::of(session);
    let mut rules: HashMap<Item, Vec<Rule>> = HashMap::new();
    for rule in &entities.world.rules {
        Item::of(rule).inspect(|item| rules.entry(*item).or_default().push(*rule));
    }
    let progress = Progress::start("setting the rights of items", Some(rules.values().flatten().count() as u64));
    let threads = artifacts.threads()?;
    let set_for = async |message: &Message| {
        let opened = (message.thread_seq == 1).then_some(Item::Thread(message.thread_index));
        let items = opened.into_iter().chain([Item::Message(message.message_index)]);
        for rule in items.filter_map(|item| rules.get(&item)).flatten() {
            ruler.give(*rule, item_scope(session, message, &threads[message.thread_index.at()])?).await?;
            progress.advance(1);
        }
        anyhow::Ok(())
    };
    let files = if artifacts.rows(RULES) > 0 { artifacts.message_files() } else { vec![lab_files::MESSAGES] };
    for file in files {
        let messages: Vec<Message> = artifacts.read(file)?;
        let concurrency = target.file.seed.concurrency.get().into();
        stream::iter(&messages).map(&set_for).buffer_unordered(concurrency).try_collect::<()>().await?;
    }
    if let Some(lab) = artifacts.lab() {
        add_notes(session, ruler, lab).await?;
    }
    tokio::time::sleep(target.longest_indexing_delay()).await;
    Ok(progress.finish())
}

async fn add_notes(session: &Session<'_>, ruler: Ruler<'_>, lab: &Lab) -> Result<()> {
    for note in &lab.notes {
        let message = lab.message(note.message_index).expect("a note is on a message of its lab");
        let scope = item_scope(session, message, lab.thread_of(message))?
            .with("user", session.entities.user(note.user_index))
            .with("note", Members::from([("content".into(), note.content.clone())]));
        ruler.apply(Ability::Note, format!("message {}", note.message_index.0), scope).await?;
    }
    Ok(())
}

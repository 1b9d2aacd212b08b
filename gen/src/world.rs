//! Spaces, channels, users and grants. Nothing here is random.

use searchbench_shared::artifacts::{
    Channel, ChannelKind, Grant, Language, Level, Role, Space, SpaceKind, User, World,
};
use searchbench_shared::index::{ChannelIndex, SpaceIndex, UserIndex};
use searchbench_shared::scenario;

/// Builds the world. Authors come first among the users, then the searchers.
pub(crate) fn build(shape: &scenario::World) -> World {
    let mut world = World::default();
    for number in 1..=shape.spaces {
        let kind = if number - 1 == shape.probe_space() { SpaceKind::Probe } else { SpaceKind::Corpus };
        let space = add_space(&mut world, format!("space-{number:02}"), kind);
        for (kind, count) in [(ChannelKind::Text, shape.text_channels), (ChannelKind::Forum, shape.forum_channels)] {
            for nth in 1..=count {
                add_channel(&mut world, space, format!("{kind}-{number:02}-{nth}"), kind);
            }
        }
    }
    for nth in 0..shape.authors {
        let locale = if nth < shape.authors / 2 { Language::De } else { Language::En };
        add_user(&mut world, format!("author-{:02}", nth + 1), Role::Author, locale, 0..shape.spaces);
    }
    for nth in 0..shape.searchers {
        let name = format!("searcher-{:02}", nth + 1);
        add_user(&mut world, name, Role::Searcher, searcher_locale(nth), shape.readable_spaces(nth));
    }
    add_user(&mut world, "outsider".into(), Role::Outsider, Language::En, []);

    let scratch = add_space(&mut world, "scratch".into(), SpaceKind::Scratch);
    add_channel(&mut world, scratch, "forum-scratch".into(), ChannelKind::Forum);
    for &locale in Language::ALL {
        add_user(&mut world, format!("scratch-{locale}"), Role::Scratch, locale, [scratch.0]);
    }
    world
}

/// The user who is the searcher number `searcher`. The outsider's number follows the last searcher's.
pub(crate) fn searcher_index(shape: &scenario::World, searcher: u32) -> UserIndex {
    UserIndex(shape.authors + searcher)
}

/// Searchers take the languages in turn.
pub(crate) fn searcher_locale(searcher: u32) -> Language {
    Language::ALL[searcher as usize % Language::ALL.len()]
}

fn add_space(world: &mut World, name: String, kind: SpaceKind) -> SpaceIndex {
    let space_index = SpaceIndex(world.spaces.len() as u32);
    world.spaces.push(Space { space_index, name, kind });
    space_index
}

fn add_channel(world: &mut World, space_index: SpaceIndex, name: String, kind: ChannelKind) {
    let channel_index = ChannelIndex(world.channels.len() as u32);
    world.channels.push(Channel { channel_index, space_index, name, kind });
}

fn add_user(world: &mut World, name: String, role: Role, locale: Language, spaces: impl IntoIterator<Item = u32>) {
    let user_index = UserIndex(world.users.len() as u32);
    let level = if role == Role::Searcher { Level::Read } else { Level::Write };
    let grant = |space| Grant { user_index, space_index: SpaceIndex(space), level };
    world.grants.extend(spaces.into_iter().map(grant));
    world.users.push(User { user_index, email: format!("{name}@example.com"), name, role, locale });
}

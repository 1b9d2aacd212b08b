//! Gives a server the rights of the world that go beyond grants, by the steps of the target's `access`.

mod item;
mod of_items;
mod ruler;

pub(crate) use item::item_scope;
pub(crate) use of_items::{has_item_rules, set_item_rules};
pub(crate) use ruler::{Ruler, require_abilities};

//! The sizes that no scenario or target file may pass, whatever its keys mean.

use serde_json::Value;

use super::dotted_key::join;
use super::problem::Problem;
use super::rule::Check;

pub(super) const MAX_FILE_MIB: u64 = 1;
/// Tables, lists and single values together.
const MAX_VALUES: usize = 50_000;
const MAX_DEPTH: usize = 32;
pub(super) const MAX_NAME_BYTES: usize = 256;

pub(super) fn check(root: &Value) -> Check {
    walk("", root, 0, &mut 0)
}

fn walk(key: &str, value: &Value, depth: usize, values: &mut usize) -> Check {
    *values += 1;
    if *values > MAX_VALUES {
        return Err(Problem::new("", format!("there are more than {MAX_VALUES} values; remove some")));
    }
    if depth > MAX_DEPTH {
        return Err(Problem::new(key, format!("this is nested more than {MAX_DEPTH} levels deep; flatten it")));
    }
    for (name, child) in value.as_object().into_iter().flatten() {
        if name.len() > MAX_NAME_BYTES {
            let message = format!("a key has {} bytes; use at most {MAX_NAME_BYTES}", name.len());
            return Err(Problem::new(key, message));
        }
        walk(&join(key, name), child, depth + 1, values)?;
    }
    let mut items = value.as_array().into_iter().flatten().enumerate();
    items.try_for_each(|(at, item)| walk(&format!("{key}[{at}]"), item, depth + 1, values))
}

//! JSON paths that read answers.

use std::cell::OnceCell;

use indexmap::IndexSet;
use jsonschema::json::{Array, JsonTextNode, Node, Object};
use schemars::JsonSchema;
use searchbench_shared::document::suggest;
use searchbench_shared::text::text_of;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json_path::JsonPath;

use super::path_size;

/// An RFC 9535 JSON path.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Selector {
    path: JsonPath,
    source: String,
    /// The steps of a path that has only `.name` and `[*]`, as nearly all have.
    steps: Option<Vec<Step>>,
}

#[derive(Clone)]
enum Step {
    Member(String),
    Each,
}

/// JSON that is read in place, since building its tree costs more than all else that a request needs.
pub(super) struct InPlace<'a> {
    pub(super) root: JsonTextNode<'a>,
    tree: OnceCell<Json>,
}

impl<'a> InPlace<'a> {
    pub(super) fn new(root: JsonTextNode<'a>) -> Self {
        Self { root, tree: OnceCell::new() }
    }

    /// Builds the tree after all.
    pub(super) fn tree(&self) -> &Json {
        self.tree.get_or_init(|| tree_of(self.root))
    }
}

/// The library would parse a whole object again with serde_json, and panic on a member with the name that this reserves.
fn tree_of(node: JsonTextNode) -> Json {
    match (node.as_object(), node.as_array()) {
        (Some(object), _) => object.members().map(|(name, child)| (name, tree_of(child))).collect(),
        (_, Some(array)) => array.elements().map(tree_of).collect(),
        _ => node.as_string().map_or_else(|| node.to_value().into_owned(), Json::from),
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        path_size::check(&source)?;
        // The library panics on a path that ends at these points of an escape.
        if [r"\u", r"\uD", r"\ud"].iter().any(|start| source.ends_with(start)) {
            return Err("this JSON path ends within an escape".into());
        }
        match JsonPath::parse(&source) {
            Ok(path) => Ok(Self { path, steps: steps(&source), source }),
            Err(error) => {
                let mended = format!("$.{}", source.trim_start_matches(['$', '.']).replace("[]", "[*]"));
                Err(match JsonPath::parse(&mended) {
                    Ok(_) => format!("this is not a JSON path; did you mean `{mended}`?"),
                    Err(_) => format!("this is not a JSON path like `$.id`: {error}"),
                })
            }
        }
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.source)
    }
}

impl Selector {
    pub(crate) fn all<'a>(&self, json: &'a Json) -> Vec<&'a Json> {
        self.path.query(json).all()
    }

    pub(crate) fn first<'a>(&self, json: &'a Json) -> Option<&'a Json> {
        self.path.query(json).first()
    }

    /// The same matches as [`Selector::all`].
    pub(super) fn all_in(&self, json: &InPlace) -> Vec<Json> {
        let mut found = Vec::new();
        match &self.steps {
            Some(steps) => follow(steps, json.root, &mut found),
            None => found.extend(self.all(json.tree()).into_iter().cloned()),
        }
        found
    }

    /// Whether it is written for an answer that is a bare list.
    pub(super) fn starts_at_list(&self) -> bool {
        self.source.starts_with("$[*]")
    }

    /// The first match, if it is a string or a number.
    pub(crate) fn text(&self, json: &Json) -> Option<String> {
        self.first(json).and_then(text_of)
    }

    /// The first match, if it is a whole number or the text of one.
    pub(crate) fn number(&self, json: &Json) -> Option<i64> {
        self.first(json).and_then(number_of)
    }

    /// Every match, after its JSON pointer.
    pub(crate) fn located<'a>(&self, json: &'a Json) -> Vec<(String, &'a Json)> {
        self.path
            .query_located(json)
            .into_iter()
            .map(|found| (found.location().to_json_pointer(), found.node()))
            .collect()
    }

    /// Replaces every match with null.
    pub(crate) fn blank(&self, json: &mut Json) {
        let pointers = Vec::from_iter(self.located(json).into_iter().map(|(pointer, _)| pointer));
        for pointer in pointers {
            json.pointer_mut(&pointer).map(Json::take);
        }
    }

    /// The remedy for this path, where one of the `valid` ones is meant.
    pub(crate) fn instead(&self, valid: IndexSet<String>) -> String {
        format!("the answer has no such value at `{}`; {}", self.source, suggest(&self.source, valid))
    }
}

fn is_plain(name: &str) -> bool {
    name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// The part of a path that leads to the member `name`.
pub(super) fn step_to(name: &str) -> String {
    if is_plain(name) { format!(".{name}") } else { format!("[{}]", Json::from(name)) }
}

/// The steps of a valid path, unless it has any other syntax.
fn steps(source: &str) -> Option<Vec<Step>> {
    let step = |name: &str| match name {
        "*" => Some(Step::Each),
        _ => (!name.is_empty() && is_plain(name)).then(|| Step::Member(name.into())),
    };
    source.replace("[*]", ".*").strip_prefix("$.")?.split('.').map(step).collect()
}

fn follow(steps: &[Step], node: JsonTextNode, found: &mut Vec<Json>) {
    let Some((step, rest)) = steps.split_first() else {
        return found.push(tree_of(node));
    };
    let descend = |child| follow(rest, child, found);
    match (step, node.as_object(), node.as_array()) {
        (Step::Member(name), Some(object), _) => object.get(name).into_iter().for_each(descend),
        (Step::Each, Some(object), _) => object.members().map(|(_, child)| child).for_each(descend),
        (Step::Each, _, Some(array)) => array.elements().for_each(descend),
        _ => {}
    }
}

/// The paths of the single values in `json` that are `wanted`, with `[*]` for every position.
pub(crate) fn paths_of(json: &Json, wanted: &impl Fn(&Json) -> bool) -> IndexSet<String> {
    let below = |step: String, child| {
        paths_of(child, wanted).into_iter().map(move |path| format!("${step}{}", path.trim_start_matches('$')))
    };
    match json {
        Json::Array(items) => items.iter().flat_map(|item| below("[*]".into(), item)).collect(),
        Json::Object(members) => members.iter().flat_map(|(name, value)| below(step_to(name), value)).collect(),
        single => wanted(single).then(|| "$".into()).into_iter().collect(),
    }
}

/// A whole number, or the text of one.
pub(super) fn number_of(json: &Json) -> Option<i64> {
    text_of(json)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use jsonschema::json::JsonText;
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::fuzz;

    #[test]
    fn a_path_finds_in_place_what_it_finds_in_the_tree() {
        let bodies = [
            r#"{"a": [{"b": "x"}, {"c": 1}, {"b": 2.50}, 7, {"b": null}, {"b": {"b": [true]}}], "b": "top"}"#,
            r#"{"a": {"z": {"b": "\u00fc\n"}, "y": {"\u0062": -3}, "z": {"b": "last", "b": "very last"}}}"#,
            r#"{"a": [{"b": "shadowed"}], "a": [[{"b": 1}], [{"b": 18446744073709551616}]], "[*]": 1, ".*": 2}"#,
            r#"[{"b": 1}, {"a": []}]"#,
            r#""a""#,
        ];
        let plain = ["$.a", "$.b", "$.a.z.b", "$.a[*].b", "$.a.*.b", "$.a[*][*].b", "$[*].b", "$.*", "$.a[*].b.b[*]"];
        let others = ["$", "$..b", "$..[*]", "$..*", "$.a[0].b", "$.a[?@.b].b", "$['[*]']", "$.a[*,*]", "$.a [*]"];
        for source in plain.iter().chain(&others) {
            let selector = Selector::try_from(source.to_string()).unwrap();
            let mut matches = 0;
            assert_eq!(selector.steps.is_some(), plain.contains(source), "{source}");
            for body in bodies {
                let text = JsonText::parse(body.as_bytes()).unwrap();
                let tree = serde_json::from_str(body).unwrap();
                let found = selector.all_in(&InPlace::new(text.root()));
                assert_eq!(Vec::from_iter(&found), selector.all(&tree), "{source} in {body}");
                matches += found.len();
            }
            assert!(matches > 0, "{source}");
        }
    }

    fn pick<'a>(rng: &mut Pcg64Mcg, choices: &[&'a str]) -> &'a str {
        choices[rng.random_range(0..choices.len())]
    }

    /// JSON text with few names, so that they repeat within an object, in several spellings and with odd spacing.
    fn random_body(rng: &mut Pcg64Mcg, depth: u32) -> String {
        let names = [r#""a""#, r#""b""#, r#""\u0061""#, r#""a ""#, r#""""#, r#""\"}""#];
        let texts = [r#""x""#, r#""\\""#, r#""]\"[,""#, r#""ü\ud83d\ude00\n""#];
        let others = ["null", "true", "0", "-0", "-7", "2.50", "1e3", "18446744073709551616"];
        let comma = pick(rng, &[",", " , ", ",\n\t"]);
        let children = 0..rng.random_range(0..5);
        match rng.random_range(0..if depth == 0 { 2 } else { 6 }) {
            0 => pick(rng, &texts).into(),
            1 => pick(rng, &others).into(),
            2 => format!("[ {}]", Vec::from_iter(children.map(|_| random_body(rng, depth - 1))).join(comma)),
            _ => {
                let member = |_| format!("{} :{}", pick(rng, &names), random_body(rng, depth - 1));
                format!("{{{} }}", Vec::from_iter(children.map(member)).join(comma))
            }
        }
    }

    #[test]
    fn damaged_paths_and_bodies_cause_no_panic_and_find_what_the_library_finds() {
        let rng = &mut Pcg64Mcg::seed_from_u64(0);
        let bodies = Vec::from_iter((0..200).map(|_| random_body(rng, 4)));
        let sources = ["$.a", "$.a.b", "$[*].a", "$.*.*", "$.a[*].b[*]", "$..a", "$.a[?@.b > 1]"].map(String::from);
        let mut matches = 0;
        fuzz::damage(&bodies, |body, rng| {
            let source = String::from_utf8_lossy(&fuzz::damaged(&sources, rng)).into_owned();
            let Ok(selector) = Selector::try_from(source) else { return };
            let Ok(text) = JsonText::parse(body) else { return };
            let found = selector.all_in(&InPlace::new(text.root()));
            if let Ok(tree) = serde_json::from_slice(body) {
                assert_eq!(Vec::from_iter(&found), selector.all(&tree), "{selector} in {}", body.escape_ascii());
                matches += found.len();
            }
        });
        assert!(matches > 20, "{matches}");
    }

    #[test]
    fn a_path_that_is_cut_off_within_an_escape_is_refused() {
        let path = r"$['\u00e4\uD83D\uDE00\ud7ff']";
        assert!(Selector::try_from(path.to_owned()).is_ok());
        assert!((2..path.len()).all(|end| Selector::try_from(path[..end].to_owned()).is_err()));
    }

    #[test]
    fn random_paths_find_in_random_bodies_what_the_library_finds() {
        let mut matches = 0;
        for seed in 0..3000 {
            let rng = &mut Pcg64Mcg::seed_from_u64(seed);
            let steps = String::from_iter((0..rng.random_range(1..4)).map(|_| pick(rng, &[".a", ".b", ".*", "[*]"])));
            let selector = Selector::try_from(format!("${steps}")).unwrap();
            let body = random_body(rng, 4);
            let text = JsonText::parse(body.as_bytes()).unwrap();
            let found = selector.all_in(&InPlace::new(text.root()));
            assert!(selector.steps.is_some());
            assert_eq!(
                Vec::from_iter(&found),
                selector.all(&serde_json::from_str(&body).unwrap()),
                "${steps} in {body}"
            );
            matches += found.len();
        }
        assert!(matches > 1000, "{matches}");
    }
}

//! The layers of the workspace: which modules may import each other, and what each crate may use.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The names that lead to a module or an item, such as `["scenario", "Plan"]`.
type Names = Vec<String>;
/// Per file of a crate: the other files that it imports from.
type Imports = BTreeMap<PathBuf, BTreeSet<PathBuf>>;

/// The length of the comment, string or character at the start of `code`, if there is one.
fn comment_or_literal(code: &str) -> Option<usize> {
    let through = |start: usize, end: &str| code[start..].find(end).map(|at| start + at + end.len());
    let hashes = code.strip_prefix('r').map(|rest| rest.bytes().take_while(|&byte| byte == b'#').count());
    if let Some(hashes) = hashes.filter(|hashes| code[1 + hashes..].starts_with('"')) {
        return through(hashes + 2, &format!("\"{}", "#".repeat(hashes)));
    }
    match code.as_bytes() {
        [b'/', b'/', ..] => through(2, "\n"),
        [b'/', b'*', ..] => through(2, "*/"),
        [b'b', b'r', ..] => comment_or_literal(&code[1..]).map(|length| length + 1),
        [b'\'', b'\\', ..] => through(3, "'"),
        [b'\'', ..] if code.chars().nth(2) == Some('\'') => through(1, "'"),
        [b'"', ..] => {
            let mut at = 1;
            while code.as_bytes()[at] != b'"' {
                at += if code.as_bytes()[at] == b'\\' { 2 } else { 1 };
            }
            Some(at + 1)
        }
        _ => None,
    }
}

/// The words and signs of `code`, without its comments and literals.
fn tokens(mut code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        if let Some(length) = comment_or_literal(code) {
            code = &code[length..];
            continue;
        }
        let word = code.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(code.len());
        let length = if code.starts_with("::") { 2 } else { word.max(first.len_utf8()) };
        if !first.is_whitespace() {
            tokens.push(&code[..length]);
        }
        code = &code[length..];
    }
    tokens
}

/// The tokens of the first item, which ends at a semicolon or with its braces.
fn item_length(tokens: &[&str]) -> usize {
    let mut depth = 0;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(matches!(token, "(" | "[" | "{")) - i32::from(matches!(token, ")" | "]" | "}"));
        depth <= 0 && matches!(token, ";" | "}")
    });
    end.map_or(tokens.len(), |end| end + 1)
}

fn is_name(token: &str) -> bool {
    token.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
}

/// Takes a path from the start of `tokens`, or all the paths of a tree such as `a::{b, c::D}`.
fn take_paths(tokens: &mut &[&str], mut path: Names) -> Vec<Names> {
    while let [name, rest @ ..] = *tokens
        && is_name(name)
    {
        path.push(name.to_string());
        *tokens = rest;
        match *tokens {
            ["::", rest @ ..] => *tokens = rest,
            _ => return vec![path],
        }
    }
    if tokens.first() != Some(&"{") {
        return vec![path];
    }
    let mut paths = Vec::new();
    while tokens[0] != "}" {
        let starts_a_branch = matches!(tokens[0], "{" | ",") && tokens[1] != "}";
        *tokens = &tokens[1..];
        if starts_a_branch {
            paths.extend(take_paths(tokens, path.clone()));
        }
    }
    *tokens = &tokens[1..];
    paths
}

/// A module, with the paths that are written in it.
struct Module {
    file: PathBuf,
    used: Vec<Names>,
    inline: Vec<Names>,
}

/// Adds the module `name` and those that it declares, whose files are in `folder`. Test code is left out.
fn add_module(modules: &mut BTreeMap<Names, Module>, name: Names, file: &Path, folder: &Path, mut tokens: &[&str]) {
    let mut module = Module { file: file.into(), used: vec![], inline: vec![] };
    let child_name = |child: &str| [name.clone(), vec![child.into()]].concat();
    while let [first, rest @ ..] = tokens {
        match tokens {
            ["#", "[", "cfg", "(", "test", ")", "]", ..] => tokens = &tokens[item_length(tokens)..],
            ["mod", child, "{", body @ ..] => {
                let length = item_length(tokens);
                add_module(modules, child_name(child), file, &folder.join(child), &body[..length - 4]);
                tokens = &tokens[length..];
            }
            ["mod", child, ";", after @ ..] => {
                let child_folder = folder.join(child);
                let flat = child_folder.with_extension("rs");
                let child_file = if flat.exists() { flat } else { child_folder.join("mod.rs") };
                add_file(modules, child_name(child), &child_file, &child_folder);
                tokens = after;
            }
            ["use", ..] => {
                tokens = rest;
                module.used.extend(take_paths(&mut tokens, vec![]));
            }
            [_, "::", next, ..] if is_name(first) && is_name(next) => {
                module.inline.extend(take_paths(&mut tokens, vec![]));
            }
            _ => tokens = rest,
        }
    }
    modules.insert(name, module);
}

fn add_file(modules: &mut BTreeMap<Names, Module>, name: Names, file: &Path, folder: &Path) {
    let code = fs::read_to_string(file).unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display()));
    add_module(modules, name, file, folder, &tokens(&code));
}

/// The last module on a `path` that is written in the module `from`. A path into another crate stays at `from`.
fn resolve(modules: &BTreeMap<Names, Module>, from: &Names, path: &[String]) -> Names {
    let mut at = from.clone();
    for name in path {
        match name.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if modules.contains_key(&[at.as_slice(), std::slice::from_ref(name)].concat()) => at.push(name.clone()),
            _ => break,
        }
    }
    at
}

/// The imports of the crate that starts at the file `root`.
fn imports(root: &Path) -> Imports {
    let mut modules = BTreeMap::new();
    add_file(&mut modules, vec![], root, root.parent().unwrap());
    let mut imports = Imports::new();
    for (name, module) in &modules {
        // After `use crate::a;`, the path `a::b::C` stands for `crate::a::b::C`.
        let in_full = |path: &Names| {
            let used = module.used.iter().find(|used| used.iter().rfind(|name| *name != "self") == path.first());
            used.map_or(path.clone(), |used| [used, &path[1..]].concat())
        };
        let paths = module.used.iter().cloned().chain(module.inline.iter().map(in_full));
        let files = paths.map(|path| modules[&resolve(&modules, name, &path)].file.clone());
        imports.entry(module.file.clone()).or_default().extend(files.filter(|file| *file != module.file));
    }
    imports
}

/// The files of the shortest circle through `start`.
fn circle_through<'a>(imports: &'a Imports, start: &'a PathBuf) -> Option<Vec<&'a PathBuf>> {
    let mut seen = BTreeSet::new();
    let mut trails = VecDeque::from([vec![start]]);
    while let Some(trail) = trails.pop_front() {
        for next in &imports[trail[trail.len() - 1]] {
            if next == start {
                return Some(trail);
            }
            if seen.insert(next) {
                trails.push_back([trail.clone(), vec![next]].concat());
            }
        }
    }
    None
}

/// One line for each circle of the crate that starts at `root`, such as `a.rs -> b.rs -> a.rs`.
fn circles(root: &Path) -> Vec<String> {
    let imports = imports(root);
    let mut lines = BTreeSet::new();
    for mut circle in imports.keys().filter_map(|file| circle_through(&imports, file)) {
        // Each file of a circle finds it, and must give the same line.
        let least = (0..circle.len()).min_by_key(|&at| circle[at]).unwrap();
        circle.rotate_left(least);
        circle.push(circle[0]);
        let files = circle.iter().map(|file| file.strip_prefix(root.parent().unwrap()).unwrap().to_string_lossy());
        lines.insert(Vec::from_iter(files).join(" -> "));
    }
    lines.into_iter().collect()
}

fn runner_folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn cargo(arguments: &str) -> String {
    let output = Command::new(env!("CARGO")).args(arguments.split(' ')).current_dir(runner_folder()).output().unwrap();
    assert!(output.status.success(), "cargo {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_does_without(package: &str, forbidden: &[&str]) {
    let tree = cargo(&format!("tree --offline --locked -e normal -p {package} --prefix none"));
    for name in tree.lines().filter_map(|line| line.split(' ').next()) {
        assert!(!forbidden.contains(&name), "{package} uses {name}; see `cargo tree -p {package} -i {name}`");
    }
}

fn source_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { source_files(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let metadata = cargo("metadata --offline --no-deps --format-version 1");
    let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let mut found = Vec::new();
    for target in packages.iter().flat_map(|package| package["targets"].as_array().unwrap()) {
        if target["kind"][0] != "test" {
            let root = target["src_path"].as_str().unwrap();
            found.extend(circles(Path::new(root)).iter().map(|circle| format!("{root}: {circle}")));
        }
    }
    assert!(found.is_empty(), "move what both sides need into a file of its own:\n{}", found.join("\n"));
}

#[test]
fn circles_are_found_however_their_paths_are_written() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("circles");
    fs::create_dir_all(folder.join("parent")).unwrap();
    for (file, code) in [
        ("lib.rs", "mod a; mod b; mod c; mod harmless; mod parent; use harmless::H;"),
        ("a.rs", "use crate::{b::{self, B}, harmless};"),
        ("b.rs", "fn f<'a>() { g('\"', super::c::C) }"),
        ("c.rs", "mod inner { use super::super::a::*; }"),
        ("parent/mod.rs", "mod child; pub use child::Child;"),
        ("parent/child.rs", "use super::Parent;"),
        ("harmless.rs", "// crate::a::A\n const H: &str = \"crate::a::A\"; #[cfg(test)] mod tests { use crate::a; }"),
    ] {
        fs::write(folder.join(file), code).unwrap();
    }
    assert_eq!(
        circles(&folder.join("lib.rs")),
        ["a.rs -> b.rs -> c.rs -> a.rs", "parent/child.rs -> parent/mod.rs -> parent/child.rs"]
    );
}

#[test]
fn the_judge_has_no_socket_and_no_async_runtime() {
    assert_does_without("searchbench-judge", &["tokio", "reqwest", "tokio-postgres", "postgres-protocol"]);
}

#[test]
fn the_driver_cannot_judge() {
    assert_does_without("searchbench-driver", &["searchbench-judge"]);
}

#[test]
fn only_the_http_client_names_reqwest() {
    let client = runner_folder().join("driver/src/client/http.rs");
    for folder in ["src", "driver/src", "history/src", "judge/src", "report/src"] {
        for file in source_files(&runner_folder().join(folder)) {
            let names_it = fs::read_to_string(&file).unwrap().contains("reqwest");
            assert!(!names_it || file == client, "{} names reqwest; go through the client", file.display());
        }
    }
}

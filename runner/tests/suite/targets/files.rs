//! Target files as people save them, their schema and their manual.

use std::fs;

use serde_json::Value;

use super::document;
use crate::rig::{Finished, Sandbox};

const BUILT_IN: [&str; 6] = ["reference", "synapse", "gitea", "redmine", "opensearch", "meilisearch"];

/// Gets as far as a valid file can without any work.
fn open(sandbox: &Sandbox, text: impl AsRef<[u8]>) -> Finished {
    fs::write(sandbox.path("target.toml"), text).unwrap();
    sandbox.run("replay tiny.toml --target target.toml", &[])
}

fn schema(sandbox: &Sandbox, kind: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("schema {kind}"), &[]).expect(0, "").stdout).unwrap()
}

#[test]
fn a_mistake_is_refused_with_its_line_and_the_nearest_name() {
    let sandbox = Sandbox::new();
    sandbox.run("init", &[]).expect(0, "");
    let clean = fs::read_to_string(sandbox.path("target.toml")).unwrap();
    for (right, wrong, remedy) in [
        ("page_size = 20", "page_sise = 20", "unknown key; did you mean `page_size`?"),
        ("{{ channel.kind }}", "{{ chanel.kind }}", "there is no `chanel` here; did you mean `channel`?"),
        ("{{ user.code }}", "{{ user.token }}", "`user` has no `token` here"),
        ("{{ query.text }}", "{{ query.txt }}", "did you mean `text`?"),
        ("{{ port }}", "{{ env.SEARCHBENCH_UNSET }}", "set the environment variable SEARCHBENCH_UNSET"),
        ("when = \"message.title\"", "when = \"message.titel\"", "did you mean `title`?"),
        ("\"$.items[*].message.id\"", "\"items[].message.id\"", "did you mean `$.items[*].message.id`?"),
    ] {
        let line = clean.lines().position(|line| line.contains(right)).unwrap() + 1;
        let text = clean.replacen(right, wrong, 1);
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            open(&sandbox, text).expect(2, &format!("target.toml:{line}: ")).expect(2, remedy);
        }
    }
}

#[test]
fn a_file_saved_on_windows_works_like_a_clean_one() {
    let sandbox = Sandbox::new();
    sandbox.run("init --from reference", &[]).expect(0, "");
    for name in ["target.toml", "answers.schema.json"] {
        let text = fs::read_to_string(sandbox.path(name)).unwrap();
        fs::write(sandbox.path(name), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    sandbox.run("doctor --target target.toml", &[]).expect(0, "the file agrees with this");
}

#[test]
fn the_tutorial_adds_up_to_a_valid_file() {
    let page = document("tutorial.md");
    let blocks = page.split("```toml\n").skip(1).map(|block| block.split("```").next().unwrap());
    open(&Sandbox::new(), String::from_iter(blocks)).expect(2, "run `searchbench load`");
}

#[test]
fn the_schemas_take_every_shipped_file_and_no_typo() {
    let sandbox = Sandbox::new();
    let [targets, scenarios] =
        ["target", "scenario"].map(|kind| jsonschema::validator_for(&schema(&sandbox, kind)).unwrap());
    let read = |name: &str| toml::from_str::<Value>(&fs::read_to_string(sandbox.path(name)).unwrap()).unwrap();
    sandbox.run("init starter", &[]).expect(0, "");
    for name in BUILT_IN {
        sandbox.run(&format!("init {name} --from {name}"), &[]).expect(0, "");
        sandbox.run(&format!("replay tiny.toml --target ./{name}"), &[]).expect(2, "run `searchbench load`");
    }
    let files =
        BUILT_IN.iter().chain(&["starter"]).map(|name| (&targets, read(&format!("{name}/target.toml")), "server"));
    let others = ["starter/scenario.toml", "tiny.toml"].map(|name| (&scenarios, read(name), "corpus"));
    for (schema, mut file, table) in files.chain(others) {
        schema.validate(&file).unwrap();
        file[table]["typo"] = 1.into();
        assert!(!schema.is_valid(&file));
    }
}

#[test]
fn every_target_key_is_documented() {
    let pages = document("target.md") + &document("access.md") + &document("audit.md");
    let schema = schema(&Sandbox::new(), "target");
    for table in schema["definitions"].as_object().unwrap().values().chain([&schema]) {
        for key in table["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            let mentions = [format!("`{key}`"), format!(".{key}`"), format!("`{key}."), format!(".{key}.")];
            assert!(mentions.iter().any(|mention| pages.contains(mention)), "{key}");
        }
    }
}

#[test]
fn bash_completes_a_verb() {
    let sandbox = Sandbox::new();
    let script = sandbox.run("completions bash", &[]).expect(0, "").stdout;
    let ask = "COMP_WORDS=(searchbench doc) COMP_CWORD=1; _searchbench searchbench doc searchbench; echo $COMPREPLY";
    fs::write(sandbox.path("complete.sh"), format!("{script}\n{ask}")).unwrap();
    assert_eq!(sandbox.program("bash").arg("complete.sh").output().unwrap().stdout, b"doctor\n");
}

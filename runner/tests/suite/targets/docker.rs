//! PostgreSQL in a container. `make test-docker` runs these, on the image in `SEARCHBENCH_POSTGRES_IMAGE`.

use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::rig::{Running, Sandbox, eventually};

const RUN: &str = "run tiny.toml --json --postgres docker";

fn docker(line: &str) -> String {
    let output = Command::new("docker").args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The names that the sandbox's runs have given their containers and volumes.
fn names(sandbox: &Sandbox) -> Vec<String> {
    let workspaces = sandbox.list("tmp").into_iter().map(|path| path.file_name().unwrap().to_str().unwrap().to_owned());
    workspaces.filter(|name| !name.starts_with("searchbench-log-")).collect()
}

/// How many of `names` the engine has.
fn existing(names: &[String]) -> usize {
    let all = docker("container ls --all --format {{.Names}}") + &docker("volume ls --quiet");
    names.iter().filter(|name| all.contains(name.as_str())).count()
}

#[test]
#[ignore = "needs a Docker engine"]
fn a_container_is_held_to_the_profile_on_loopback_and_removed_afterwards() {
    let sandbox = Sandbox::new();
    let sets = ["profile={cpus=1, memory_gib=0.5, min_memory_share=0.9}", "postgres.settings.work_mem='5MB'"];
    let mut run = Running::start(&mut sandbox.command(RUN, &sets));
    run.until("seeding");
    let names = names(&sandbox);
    let format = "{{.HostConfig.NanoCpus}},{{.HostConfig.Memory}}";
    assert_eq!(docker(&format!("inspect --format {format} {}", names[0])).trim(), "1000000000,536870912");
    let ports = docker(&format!("port {}", names[0]));
    assert!(ports.lines().count() == 1 && ports.contains("-> 127.0.0.1:"), "{ports}");

    let profile = run.finish().expect(0, "").results()["profile"].take();
    let image = std::env::var("SEARCHBENCH_POSTGRES_IMAGE").unwrap();
    assert_eq!(profile["container"], json!({ "image": image, "cpus": 1.0, "memory_gib": 0.5 }));
    assert_eq!(profile["work_mem"], "5MB");
    assert!(std::fs::read_to_string(sandbox.newest_run().join("postgres.log")).unwrap().contains("ready to accept"));
    assert!(existing(&names) == 0 && sandbox.list("tmp").is_empty());
}

#[test]
#[ignore = "needs a Docker engine"]
fn nothing_is_left_after_ctrl_c_nor_after_a_kill_and_the_next_command() {
    let sandbox = Sandbox::new();
    for (stage, signal) in
        [("starting PostgreSQL", Signal::SIGINT), ("phase", Signal::SIGINT), ("phase", Signal::SIGKILL)]
    {
        let mut run = Running::start(&mut sandbox.command(RUN, &["phases.messages.window_s=300"]));
        run.until(stage);
        eventually("it names a container and a volume", || names(&sandbox).len() == 2);
        let names = names(&sandbox);
        if stage == "phase" {
            sandbox.run("clean", &[]).expect(0, "");
            assert_eq!(existing(&names), 2, "a live run keeps its own");
        }
        run.signal(signal);
        assert_eq!(run.finish().code, (signal == Signal::SIGINT).then_some(3));
        if signal == Signal::SIGKILL {
            assert_eq!(existing(&names), 2);
            sandbox.run("doctor --postgres docker", &[]).expect(0, "");
        }
        assert!(existing(&names) == 0 && sandbox.list("tmp").is_empty(), "{stage} {signal}");
    }
}

#[test]
#[ignore = "needs a Docker engine"]
fn load_keeps_a_volume_and_no_container_until_clean() {
    let sandbox = Sandbox::new();
    sandbox.run("load tiny.toml --postgres docker", &[]).expect(0, "verdict: pass");
    sandbox.run("replay tiny.toml", &[]).expect(0, "verdict: pass");
    let names = names(&sandbox);
    assert!(names.len() == 1 && names[0].starts_with("searchbench-volume-") && existing(&names) == 1);
    sandbox.run("clean", &[]).expect(0, "removed");
    assert!(existing(&names) == 0 && sandbox.list("tmp").is_empty());
}

#[test]
#[ignore = "needs a Docker engine"]
fn a_container_recovers_on_its_port_and_has_its_memory_sampled() {
    let sets = ["budgets=false", "phases.recovery.sample_s=3", "corpus.messages=4000", "valid_for=false"];
    let run = Sandbox::new().run("run recovery-smoke --json --postgres docker", &sets).expect(0, "");
    assert!(run.metric("recovery.recovered_s") > 0.0);
    for name in ["container_memory_bytes", "memory_context_bytes"] {
        assert!(run.results()["trends"].as_array().unwrap().iter().any(|trend| trend["name"] == name), "{name}");
    }
}

#[test]
fn without_an_engine_the_error_says_so() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.command(RUN, &[]);
    let nowhere = format!("unix://{}", sandbox.path("no.sock").display());
    Running::start(run.env("DOCKER_HOST", nowhere)).finish().expect(4, "no Docker engine answers");
    assert!(sandbox.list("tmp").is_empty());
}

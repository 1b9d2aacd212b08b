//! A run folder that is not as its run left it gives no verdict.

use std::fs;
use std::path::{Path, PathBuf};

use axum::Json;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::rig::{Loaded, Proxy, Running, Sandbox};

/// The checks, and a phase with samples and a journal.
const WITH_EVERY_FILE: [&str; 3] = [
    "phases={prefix=false, probe=false, checks={kind='checks'}}",
    "phases.mix={kind='mixed', sample_s=1, window_s=1}",
    "read_back.threads=1",
];
/// What no verdict rests on.
const NO_EVIDENCE: [&str; 4] = ["report.html", "views.sql", "server.log", "postgres.log"];

/// The paths of all files in a folder, from that folder.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        match entry.path().is_dir() {
            true => files.extend(files_below(&entry.path()).iter().map(|inner| name.join(inner))),
            false => files.push(name),
        }
    }
    files.sort();
    files
}

/// The passing runs `earlier` and `run`. The first is the baseline of the second.
fn two_runs() -> Loaded {
    let loaded = Loaded::start();
    for (name, flags) in [("earlier", &[][..]), ("run", &["--baseline", "earlier"])] {
        let mut replay = loaded.replay_command(&Proxy::faithful(&loaded), &WITH_EVERY_FILE);
        Running::start(replay.args(flags)).finish().expect(0, "");
        fs::rename(loaded.sandbox.newest_run(), loaded.sandbox.path(name)).unwrap();
    }
    loaded
}

fn evidence(sandbox: &Sandbox) -> Vec<PathBuf> {
    let mut files = files_below(&sandbox.path("run"));
    files.retain(|file| !NO_EVIDENCE.iter().any(|name| file == Path::new(name)));
    files
}

#[test]
fn a_missing_exchanged_or_added_file_is_refused_by_name() {
    let loaded = two_runs();
    let sandbox = &loaded.sandbox;
    let files = evidence(sandbox);
    for expected in ["baselines.json", "gauges/mix.jsonl", "history/checks.pages.00000.parquet"] {
        assert!(files.contains(&expected.into()), "{files:?}");
    }
    for file in files.iter().rev() {
        let path = sandbox.path("run").join(file);
        fs::rename(&path, sandbox.path("aside")).unwrap();
        for verb in ["verify", "report", "baseline", "compare earlier"] {
            sandbox.run(&format!("{verb} run"), &[]).expect(2, file.to_str().unwrap());
        }
        fs::rename(sandbox.path("aside"), &path).unwrap();
    }

    fs::write(sandbox.path("run/bencher.json"), "{}").unwrap();
    fs::write(sandbox.path("run/history/._messages.00000.parquet"), "").unwrap();
    sandbox.run("verify run", &[]).expect(0, "verdict: pass");
    fs::copy(sandbox.path("run/baselines.json"), sandbox.path("earlier/baselines.json")).unwrap();
    sandbox.run("verify earlier", &[]).expect(2, "baselines.json is not in checksums.json");
    fs::remove_dir_all(sandbox.path("run/history")).unwrap();
    fs::rename(sandbox.path("earlier/history"), sandbox.path("run/history")).unwrap();
    sandbox.run("verify run", &[]).expect(2, "history/checks.00000.parquet is not as the run left it");
}

#[test]
fn no_flipped_bit_gives_a_pass() {
    let loaded = two_runs();
    let sandbox = &loaded.sandbox;
    let files = evidence(sandbox);
    let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    for _ in 0..150 {
        let path = sandbox.path("run").join(files.choose(&mut rng).unwrap());
        let whole = fs::read(&path).unwrap();
        let bit = rng.random_range(0..whole.len() * 8);
        let mut flipped = whole.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        fs::write(&path, flipped).unwrap();
        assert_eq!(sandbox.run("verify run", &[]).code, Some(2), "bit {bit} of {}", path.display());
        fs::write(&path, whole).unwrap();
    }
    sandbox.run("verify run", &[]).expect(0, "verdict: pass");
}

/// Gives the newest run the name `name`, and the format that has no checksums.
fn save_in_format_1(sandbox: &Sandbox, name: &str) {
    let run = sandbox.path(name);
    fs::rename(sandbox.newest_run(), &run).unwrap();
    let record = fs::read_to_string(run.join("record.json")).unwrap();
    fs::write(run.join("record.json"), record.replacen("\"format\": 2", "\"format\": 1", 1)).unwrap();
    fs::remove_file(run.join("checksums.json")).ok();
}

#[test]
fn a_folder_without_checksums_opens_but_cannot_turn_into_a_pass() {
    let loaded = Loaded::start();
    let sandbox = &loaded.sandbox;
    let sets = [WITH_EVERY_FILE[0], WITH_EVERY_FILE[2]];
    let repeating = Proxy::start(&loaded, |search| async {
        let is_later_page = search.request.url().query_pairs().any(|(name, _)| name == "cursor");
        let mut answer = search.forward().await;
        if let Some(first) = answer["items"].get(0).filter(|_| is_later_page).cloned() {
            answer["items"] = vec![first; 2].into();
        }
        Json(answer)
    });
    loaded.replay(&repeating, &sets).expect(1, "duplicate_hit");
    save_in_format_1(sandbox, "failed");
    loaded.replay(&Proxy::faithful(&loaded), &sets).expect(0, "");
    save_in_format_1(sandbox, "passed");

    sandbox.run("verify failed", &[]).expect(1, "duplicate_hit in checks");
    for pages in ["checks.pages", "messages.deep"] {
        fs::remove_file(sandbox.path(&format!("failed/history/{pages}.00000.parquet"))).unwrap();
    }
    sandbox.run("verify failed", &[]).expect(2, "a file is missing or changed");
    for verb in ["verify", "report"] {
        sandbox.run(&format!("{verb} passed"), &[]).expect(0, "it was saved without checksums");
    }
    let part = "history/messages.00000.parquet";
    fs::copy(sandbox.path("failed").join(part), sandbox.path("passed").join(part)).unwrap();
    sandbox.run("verify passed", &[]).expect(2, "the history gives another messages.");
}

#[test]
fn a_folder_without_checksums_is_not_judged_without_its_baselines() {
    let loaded = two_runs();
    let sandbox = &loaded.sandbox;
    fs::rename(sandbox.path("run"), sandbox.path("artifacts/runs/run")).unwrap();
    save_in_format_1(sandbox, "old");
    sandbox.run("report old", &[]).expect(0, "verdict: pass");
    fs::remove_file(sandbox.path("old/baselines.json")).unwrap();
    for line in ["verify old", "report old"] {
        sandbox.run(line, &[]).expect(2, "baselines.json is missing");
    }
}

//! How `--database-url`, the environment and libpq's files lead to a database.

mod lab;
mod like_psql;
mod pooler;
mod runs;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{Uid, User};

use crate::rig::Running;

/// A program that `scripts/tool.sh` finds or installs.
fn tool(name: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut script = Command::new(root.join("scripts/tool.sh"));
    Running::start(script.arg(name).current_dir(root)).finish().expect(0, name).stdout.trim().into()
}

/// Who runs the servers that refuse root, if the tests run as root.
fn stand_in() -> Option<User> {
    Uid::effective().is_root().then(|| User::from_name("nobody").unwrap().unwrap())
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

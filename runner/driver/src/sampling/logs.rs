//! Reads what the server and PostgreSQL add to their logs.

use std::collections::HashSet;

use anyhow::Result;
use searchbench_history::{CONTEXTS, Reading};

use crate::services::{Log, Services};

const POSTGRES_ERRORS: [&str; 6] = [
    "ERROR: ",
    "FATAL: ",
    "PANIC: ",
    "terminated by signal",
    "terminating any other active server processes",
    "database system is ready to accept",
];
/// A manual vacuum, or any lock, makes autovacuum give way.
const HARMLESS: &str = "canceling autovacuum task";
const SERVER_ERRORS: [&str; 9] = [
    "ERROR",
    "FATAL",
    "CRITICAL",
    "level=error",
    r#""level":"error""#,
    "panicked at",
    "panic: ",
    "panic serving",
    "OutOfMemoryError",
];

/// How much of a log is in memory at a time. A longer line is read as several.
const PART_BYTES: usize = 4 << 20;

/// How far each log has been read.
pub(super) struct Logs {
    server: u64,
    postgres: u64,
}

impl Logs {
    pub(super) async fn from_now(services: &Services<'_>) -> Result<Self> {
        let mut logs = Self { server: 0, postgres: 0 };
        logs.read(services, &HashSet::new(), drop).await?;
        Ok(logs)
    }

    /// Returns the totals of memory contexts in the new lines, and calls `failed` for each error that they
    /// tell of. Those are not quoted, as a line may hold content. What the backends `own` log is the tool's doing.
    pub(super) async fn read(
        &mut self,
        services: &Services<'_>,
        own: &HashSet<i32>,
        mut failed: impl FnMut(String),
    ) -> Result<Vec<Reading>> {
        let mut readings = Vec::new();
        loop {
            let server = services.log(Log::Server, self.server, PART_BYTES).await?;
            let postgres = services.log(Log::Postgres, self.postgres, PART_BYTES).await?;
            let is_all = server.len().max(postgres.len()) < PART_BYTES;
            let server = whole_lines(server, &mut self.server);
            let postgres = whole_lines(postgres, &mut self.postgres);
            let (contexts, of_postgres) = read_postgres(&postgres, own);
            server_errors(&server).chain(of_postgres).for_each(&mut failed);
            readings.extend(contexts);
            if is_all {
                return Ok(readings);
            }
            // A server may print faster than this reads, and the run must be able to stop.
            tokio::task::yield_now().await;
        }
    }
}

fn server_errors(text: &str) -> impl Iterator<Item = String> {
    text.lines().filter_map(|line| error_in(line, "server.log", &SERVER_ERRORS))
}

fn error_in(line: &str, log: &str, signs: &[&str]) -> Option<String> {
    signs.iter().find(|sign| line.contains(**sign)).map(|sign| format!("{log} has a line with `{}`", sign.trim_end()))
}

/// The last line may still be being written.
fn whole_lines(bytes: Vec<u8>, position: &mut u64) -> String {
    let without_break = if bytes.len() == PART_BYTES { PART_BYTES } else { 0 };
    let end = bytes.iter().rposition(|byte| *byte == b'\n').map_or(without_break, |at| at + 1);
    *position += end as u64;
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}

/// Lines start with the time, and the process in brackets.
fn read_postgres(text: &str, own: &HashSet<i32>) -> (Vec<Reading>, Vec<String>) {
    let mut readings = Vec::new();
    let mut errors = Vec::new();
    for line in text.lines() {
        let pid = line.split(['[', ']']).nth(1).and_then(|pid| pid.parse().ok());
        let total = line.split_once("Grand total: ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        if let Some((pid, total)) = pid.zip(total) {
            readings.push(Reading::new(CONTEXTS, &format!("postgres {pid} (client backend)"), total));
        } else if !line.contains(HARMLESS)
            && !line.contains("LOG:  level: ")
            && pid.is_none_or(|pid| !own.contains(&pid))
        {
            errors.extend(error_in(line, "postgres.log", &POSTGRES_ERRORS));
        }
    }
    (readings, errors)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_errors_of_common_loggers_and_runtimes_count_and_are_not_quoted() {
        for line in [
            "2026-05-04T03:02:01Z ERROR app: private",
            "[FATAL] private",
            "CRITICAL:root:private",
            "time=03:02:01 level=error msg=private",
            r#"{"level":"error","msg":"private"}"#,
            "thread 'main' panicked at src/private.rs:1:1:",
            "panic: private",
            "http: panic serving 127.0.0.1:4711: private",
            "java.lang.OutOfMemoryError: private",
        ] {
            let errors = Vec::from_iter(server_errors(line));
            assert!(errors.len() == 1 && !errors[0].contains("private"), "{line}: {errors:?}");
        }
        assert_eq!(server_errors("level=info errors=0\nWARN no error, no panic\n{\"error\":null}").count(), 0);
    }

    #[test]
    fn errors_crashes_and_restarts_count_but_not_a_cancelled_autovacuum_or_the_tools_own() {
        let lines = [
            "t [7] LOG:  level: 1; CachedPlan: RAISE 'ERROR: x': 1024 total in 1 blocks",
            "t [7] LOG:  Grand total: 1651920 bytes in 201 blocks; 622360 free (88 chunks); 1029560 used",
            "t [8] ERROR:  canceling autovacuum task",
            "t [9] ERROR:  could not read file",
            "t [7] ERROR:  deadlock detected",
            "t [1] LOG:  server process (PID 7) was terminated by signal 9: Killed",
            "t [1] LOG:  database system is ready to accept connections",
        ];
        let (readings, errors) = read_postgres(&lines.join("\n"), &[9].into());
        assert_eq!(readings, [Reading::new(CONTEXTS, "postgres 7 (client backend)", 1_651_920.0)]);
        let signs = ["ERROR:", "terminated by signal", "database system is ready to accept"];
        assert_eq!(errors, signs.map(|sign| format!("postgres.log has a line with `{sign}`")));
    }
}

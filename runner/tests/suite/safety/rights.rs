//! A role that lacks a right is refused before anything is loaded.

use super::{ALL_ROWS, SHORT, Site};
use crate::rig::Finished;

impl Site {
    /// With the role `writer`, which may do all with the tables but owns none.
    fn with_writer() -> Self {
        let site = Self::start();
        site.postgres.sql(
            "CREATE ROLE writer LOGIN PASSWORD 'writer-password'; GRANT CREATE ON DATABASE postgres TO writer;
             GRANT ALL ON SCHEMA public TO writer; GRANT ALL ON ALL TABLES IN SCHEMA public TO writer",
        );
        if has_maintain(&site) {
            site.postgres.sql("REVOKE MAINTAIN ON ALL TABLES IN SCHEMA public FROM writer");
        }
        site
    }

    fn run_as_writer(&self, line: &str, sets: &[&str]) -> Finished {
        let place = self.postgres.url().split_once('@').unwrap().1;
        self.sandbox.run(&format!("{line} --database-url postgresql://writer:writer-password@{place}"), sets)
    }
}

fn has_maintain(site: &Site) -> bool {
    site.postgres.sql("SELECT current_setting('server_version_num')::int >= 170000") == ["t"]
}

#[test]
fn a_role_that_owns_no_table_is_refused_before_seeding_unless_it_can_do_all_but_the_rewrite() {
    let site = Site::with_writer();
    let refuses = |sets: &[&str], cause: &str| {
        let run = site.run_as_writer("run tiny.toml", sets).expect(2, cause);
        assert!(!run.stderr.contains("seeding: done"), "{}", run.stderr);
        assert_eq!(site.postgres.sql(ALL_ROWS), ["0", "0"]);
        assert_eq!(site.postgres.sql("SELECT to_regnamespace('searchbench_state')"), ["NULL"]);
    };
    let plain = [SHORT, "load.method=plain"];
    refuses(&plain, "`writer` does not own the table `spaces`, so PostgreSQL would not vacuum");
    // The owner of a database may vacuum all its tables.
    site.postgres.sql("ALTER DATABASE postgres OWNER TO writer; ALTER SCHEMA public OWNER TO CURRENT_USER");
    refuses(&[SHORT], "could not run `DROP INDEX");
    site.postgres.sql("REVOKE TRUNCATE ON users FROM writer");
    refuses(&plain, "may not truncate the table `users`");
    site.postgres.sql("GRANT TRUNCATE ON users TO writer");

    site.run_as_writer("run tiny.toml", &plain)
        .expect(0, "the rewrite, as the role `writer` does not own the table `messages`");
    assert_eq!(site.postgres.sql("SELECT count(*) > 0 FROM pg_stats WHERE tablename = 'messages'"), ["t"]);
    site.run_as_writer("clean", &[]).expect(0, "");
    assert_eq!(site.postgres.sql(ALL_ROWS), ["0", "0"]);
}

#[test]
fn a_vacuum_event_that_would_be_skipped_is_refused_before_any_phase() {
    let site = Site::with_writer();
    site.run("load tiny.toml", &[]).expect(0, "verdict: pass");
    site.postgres.sql("GRANT pg_read_all_data TO writer");
    let phase = "phases.tidy={kind='mixed', operations={search=1}, events=[{action='vacuum', at_s=0.1}]}";
    let run = site.run_as_writer("replay tiny.toml", &[SHORT, phase]).expect(2, "would not vacuum");
    assert!(!run.stderr.contains("phase messages"), "{}", run.stderr);
    site.run_as_writer("replay tiny.toml", &[SHORT]).expect(0, "the rewrite, as the role `writer` does not own");
}

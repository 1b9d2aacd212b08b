//! Only rows that a load recorded are the tool's.

use nix::sys::signal::Signal;

use super::{ALL_ROWS, SHORT, Site};
use crate::interrupts::{SLEEPING, STALLED_LOAD};
use crate::rig::{Running, eventually};

/// Rows that meet the target's conditions: their table, how they come, and how they go.
const LOOKALIKES: [(&str, &str, &str); 2] = [
    (
        "spaces",
        "INSERT INTO spaces VALUES (gen_random_uuid(), 'space-2024')",
        "DELETE FROM spaces WHERE name = 'space-2024' RETURNING 1",
    ),
    (
        "messages",
        "INSERT INTO messages (id, channel_id, thread_id, thread_seq, author_id, client_msg_id, content_md, content_sha256, search_language)
         SELECT gen_random_uuid(), channel_id, thread_id, 9999, author_id, gen_random_uuid(), 'mine', '', 'simple'
         FROM messages WHERE channel_id IN (SELECT id FROM channels WHERE name = 'forum-scratch') LIMIT 1",
        "DELETE FROM messages WHERE content_md = 'mine' RETURNING 1",
    ),
];
const CONNECTIONS: &str = "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'searchbench-%'";
const WRITING_PHASE: &str =
    "phases={messages=false, writes={kind='mixed', operations={create=3, edit=1, delete=1, search=1}}}";

impl Site {
    /// Asserts that the lookalike keeps every row in place, and takes it out.
    #[track_caller]
    fn is_kept_by(&self, (table, _, delete): (&str, &str, &str)) {
        let before = self.postgres.sql(ALL_ROWS);
        self.run("clean", &[]).expect(2, &format!("the table `{table}` holds rows that searchbench did not make"));
        assert_eq!(self.postgres.sql(ALL_ROWS), before);
        assert_eq!(self.postgres.sql(delete), ["1"]);
    }

    /// Leaves the mark as its first format had it.
    fn forget_the_record(&self) {
        self.postgres.sql(
            "DROP TABLE searchbench_state.spans, searchbench_state.keys;
             ALTER TABLE searchbench_state.content DROP format, DROP is_declared",
        );
    }
}

#[test]
fn a_row_that_only_looks_like_ours_stays_even_after_a_replay() {
    let site = Site::start();
    site.run("load tiny.toml", &[]).expect(0, "verdict: pass");
    for lookalike in LOOKALIKES {
        site.postgres.sql(lookalike.1);
        site.is_kept_by(lookalike);
    }
    site.postgres.sql(LOOKALIKES[0].1);
    site.run("replay tiny.toml", &[SHORT, "phases.checks={kind='checks'}"]);
    for verb in ["load tiny.toml", "doctor"] {
        site.run(verb, &[]).expect(2, "the table `spaces` holds rows");
    }
    site.is_kept_by(LOOKALIKES[0]);
    // A row of the load stays the load's when the server changes it.
    site.postgres.sql("UPDATE users SET locale = locale");
    site.postgres.sql("VACUUM (FULL, FREEZE)");
    site.cleans();
}

#[test]
fn a_row_that_comes_during_a_load_or_a_phase_of_searches_stays() {
    let site = Site::start();
    let load = Running::start(&mut site.command("load tiny.toml", &[STALLED_LOAD]));
    eventually("the load stalls", || site.postgres.sql(SLEEPING) == ["1"]);
    site.postgres.sql(LOOKALIKES[0].1);
    load.signal(Signal::SIGINT);
    load.finish().expect(3, "the table `spaces` holds rows");
    site.is_kept_by(LOOKALIKES[0]);

    let mut run = Running::start(&mut site.command("run tiny.toml", &[SHORT, "phases.messages.window_s=300"]));
    run.until("phase messages");
    site.postgres.sql(LOOKALIKES[1].1);
    run.signal(Signal::SIGINT);
    run.finish().expect(3, "interrupted");
    site.is_kept_by(LOOKALIKES[1]);
    site.cleans();
}

#[test]
fn what_the_server_wrote_until_an_interrupt_or_a_kill_is_ours_and_no_later_row() {
    let site = Site::start();
    let seeding = (&["world.authors=5000"][..], "SELECT count(*) > 5 FROM users");
    let writing = (
        &[SHORT, WRITING_PHASE, "phases.writes.window_s=300", "rate_limits=raised"][..],
        "SELECT count(*) > 1550 FROM messages",
    );
    for ((sets, is_under_way), signal) in
        [(seeding, Signal::SIGKILL), (writing, Signal::SIGKILL), (writing, Signal::SIGINT)]
    {
        let run = Running::start(&mut site.command("run tiny.toml", sets));
        eventually("the server writes", || site.postgres.sql(is_under_way) == ["t"]);
        run.signal(signal);
        run.finish();
        eventually("its connections end", || site.postgres.sql(CONNECTIONS) == ["0"]);
        site.postgres.sql(LOOKALIKES[0].1);
        site.is_kept_by(LOOKALIKES[0]);
        site.cleans();
    }
}

#[test]
fn doctor_removes_its_rows_whatever_the_conditions_and_a_load_only_where_they_allow_it() {
    let site = Site::start();
    let never = "target.database.content={spaces='false', users='false', messages='false'}";
    site.sandbox.run("init", &[]).expect(0, "");
    for sets in [&[][..], &[never]] {
        site.run("doctor --target target.toml", sets).expect(0, "the server takes the target's writes");
        assert_eq!(site.postgres.sql(ALL_ROWS), ["0", "0"]);
    }
    let load = |sets: &[&str]| site.run("load tiny.toml --target target.toml --messages 50", sets).expect(0, "pass");
    load(&[]);
    site.cleans();
    load(&[never]);
    site.run("clean", &[]).expect(2, "the target lets none go");
}

#[test]
fn a_key_that_went_to_another_row_proves_nothing() {
    let site = Site::start();
    site.run("load tiny.toml", &["target.database.content.spaces='true'"]).expect(0, "verdict: pass");
    site.postgres.sql(
        "CREATE TEMP TABLE one AS SELECT id FROM spaces LIMIT 1; TRUNCATE spaces, users CASCADE;
         INSERT INTO spaces SELECT id, 'space-2024' FROM one",
    );
    site.is_kept_by(LOOKALIKES[0]);
    site.cleans();
}

#[test]
fn a_mark_of_the_first_format_is_replayed_and_cleaned_without_later_rows() {
    let site = Site::start();
    for (verb, method) in [("run", "deferred"), ("load", "plain")] {
        site.run(&format!("{verb} tiny.toml"), &[SHORT, &format!("load.method={method}")]).expect(0, "verdict: pass");
        site.forget_the_record();
        site.postgres.sql(LOOKALIKES[0].1);
        if verb == "load" {
            site.run("replay tiny.toml", &[SHORT]).expect(0, "verdict: pass");
        }
        site.is_kept_by(LOOKALIKES[0]);
        site.cleans();
    }
}

#[test]
fn a_foreign_row_that_changes_while_the_server_writes_stays() {
    let site = Site::start();
    site.run("load tiny.toml", &[]).expect(0, "verdict: pass");
    site.postgres.sql(LOOKALIKES[0].1);
    site.postgres.sql(
        "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN UPDATE spaces SET name = name; RETURN NULL; END';
         CREATE TRIGGER touch AFTER INSERT ON messages EXECUTE FUNCTION touch()",
    );
    site.run("replay tiny.toml", &[SHORT]).expect(0, "verdict: pass");
    site.is_kept_by(LOOKALIKES[0]);
    site.cleans();
}

#[test]
fn a_row_that_a_migration_made_is_never_removed() {
    let migration = "target.database.prepare=[\"CREATE TABLE roles AS SELECT 'system' AS name\"]";
    for condition in ["true", "false"] {
        let site = Site::start();
        site.run("doctor", &[migration, &format!("target.database.content.roles='{condition}'")]).expect(0, "stay");
        assert_eq!(site.postgres.sql("TABLE roles"), ["system"], "{condition}");
    }
}

#[test]
fn an_audit_trail_and_a_publication_of_all_tables_keep_no_row_in_place() {
    let site = Site::start();
    site.postgres.sql(
        "CREATE TABLE audit (id serial PRIMARY KEY, user_id uuid REFERENCES users);
         CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO audit (user_id) VALUES (NULL), (NEW.id); RETURN NULL; END';
         CREATE TRIGGER audit AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION audit();
         CREATE PUBLICATION everything FOR ALL TABLES",
    );
    let mut run = Running::start(&mut site.command("run tiny.toml", &[SHORT, "phases.messages.window_s=3"]));
    run.until("phase messages");
    site.postgres.sql("INSERT INTO audit (user_id) SELECT id FROM users LIMIT 1");
    run.finish().expect(0, "verdict: pass");
    site.cleans();
    assert_eq!(site.postgres.sql("SELECT count(*) FROM audit"), ["0"]);
}

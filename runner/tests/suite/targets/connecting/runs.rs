//! Whole runs: the servers that searchbench starts, and the database's own limits.

use std::fs;

use super::lab::{Lab, PASSWORD};
use crate::rig::{Postgres, Running, Sandbox};

const QUICK: &str = "--set read_back.threads=1 --set phases={prefix=false,probe=false}";

#[test]
fn a_started_server_follows_to_the_same_database_with_the_same_tls_and_a_load_stays_with_it() {
    let lab = Lab::start(&["signed", "standby"]);
    lab.write("passwords", "*:*:*:odd:a\\:b @/'c%\n");
    let url = "host=127.0.0.1,127.0.0.1 port={standby},{signed} user=odd target_session_attrs=primary";
    let environment = |database: &str| format!("PGPASSFILE=passwords; PGDATABASE={database}");
    // This server has nothing but its URL, and shows that.
    let script = r#"echo "given $DATABASE_URL and $(cat passwords | tr -d '\\')" >&2
        exec env -i SEARCHBENCH_NO_RATE_LIMITS=true SEARCHBENCH_OWNER_TOKEN="$SEARCHBENCH_OWNER_TOKEN" \
            "$1" serve --listen "127.0.0.1:$2" --database-url "$DATABASE_URL""#;
    lab.write("server.sh", script);
    let flags = format!(
        "tiny.toml {QUICK} --set target.server.command=['sh','server.sh','{{{{searchbench}}}}','{{{{port}}}}']"
    );
    let (load, logins) = lab.watch(|| lab.searchbench(&format!("load {flags}"), url, &environment("chat")));
    load.expect(0, "verdict: pass");
    assert_eq!(logins, ["standby odd chat clear", "signed odd chat TLSv1.3"]);
    let log = fs::read_to_string(lab.sandbox.newest_run().join("server.log")).unwrap();
    assert!(log.contains("given [secret] and *:*:*:odd:[secret]\n"), "{log}");

    lab.searchbench(&format!("replay {flags}"), "", &environment("ann")).expect(2, "no longer holds what `load` put");

    let url = format!("postgresql://ann:{PASSWORD}@127.0.0.1:{{signed}}/chat?sslmode=verify-full");
    let (replay, logins) =
        lab.watch(|| lab.searchbench(&format!("replay tiny.toml {QUICK} --ca-file ca.crt"), &url, ""));
    replay.expect(0, "verdict: pass");
    assert_eq!(logins, ["signed ann chat TLSv1.3"]);
}

#[test]
fn the_variables_of_libpq_touch_neither_the_throwaway_database_nor_its_server() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.command(&format!("run tiny.toml {QUICK}"), &[]);
    run.envs([
        ("PGSSLMODE", "verify-full"),
        ("PGSERVICE", "unknown"),
        ("PGGSSENCMODE", "require"),
        ("PGHOSTADDR", "no address"),
        ("PGOPTIONS", "-c default_transaction_read_only=on"),
        ("PGTZ", "Nowhere"),
    ]);
    Running::start(&mut run).finish().expect(0, "verdict: pass");
}

#[test]
#[ignore = "needs PostgreSQL 17"]
fn the_transaction_timeout_of_postgres_17_ends_no_index_build() {
    let sandbox = Sandbox::new();
    let postgres = Postgres::start();
    let server = crate::rig::Server::start(postgres.url(), &["--no-rate-limits"]);
    // The first row that the index gets takes longer than a transaction may.
    postgres.sql(
        "CREATE SEQUENCE calls;
         CREATE FUNCTION slow(text) RETURNS tsvector IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
             IF current_query() ILIKE '%CREATE INDEX%' AND nextval('public.calls') = 1 THEN PERFORM pg_sleep(6); END IF;
             RETURN '';
         END $$;
         CREATE INDEX slow_idx ON messages USING gin (slow(id::text));
         ALTER DATABASE postgres SET transaction_timeout = '5s'",
    );
    let mut load =
        sandbox.command(&format!("load tiny.toml --url {} --database-url {}", server.url, postgres.url()), &[]);
    Running::start(load.env("SEARCHBENCH_OWNER_TOKEN", crate::rig::OWNER_TOKEN)).finish().expect(0, "verdict: pass");
    assert_eq!(postgres.sql("SELECT last_value > 1 FROM calls"), ["t"]);
}

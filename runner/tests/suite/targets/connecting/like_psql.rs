//! psql, the runner and the reference server are given the same string and environment.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use super::lab::{Lab, PASSWORD};

/// A row is a connection string, variables, and where they lead, as [`Lab::watch`] puts it. `PGPASSWORD` is
/// right unless the row sets it. `@name` stands for the address of that server.
const ROWS: &str = r"
    postgresql://ann@signed/chat | | signed ann chat TLSv1.3
    postgres://ann:the-password@signed/chat | PGPASSWORD=wrong | signed ann chat TLSv1.3
    postgresql://ann:wrong@signed/chat | | nowhere
    postgresql://ann@standby/chat | | standby ann chat clear
    postgresql://ann@signed | | signed ann ann TLSv1.3
    postgresql:// | PGHOST=127.0.0.1; PGPORT={signed}; PGUSER=tlsonly; PGDATABASE=chat | signed tlsonly chat TLSv1.3
    postgresql://ann@signed/chat | PGHOST={here}; PGPORT={bare}; PGUSER=odd; PGDATABASE=ann | signed ann chat TLSv1.3
    postgresql://odd:a%3Ab%20%40%2F'c%25@signed/chat | | signed odd chat TLSv1.3
    host = 127.0.0.1 port={signed} user=odd password='a:b @/\'c%' dbname=ann dbname=chat | | signed odd chat TLSv1.3

    postgresql://ann:the-password@signed/chat?host={here} | | signed ann chat socket
    postgresql://ann@signed/chat?host={here}&port={bare}&dbname=ann | | bare ann ann socket
    postgresql://ann@{%here}:{signed}/chat?sslmode=verify-full | | signed ann chat socket
    hostaddr=127.0.0.1 port={signed} user=ann | | signed ann ann TLSv1.3
    host={here} port={signed} user=ann | PGHOSTADDR=127.0.0.1 | signed ann ann TLSv1.3

    postgresql://ann@signed/chat?sslmode=disable | PGSSLMODE=require | signed ann chat clear
    postgresql://ann@signed/chat?sslmode=allow | | signed ann chat clear
    postgresql://tlsonly@signed/chat?sslmode=allow | | signed tlsonly chat TLSv1.3
    postgresql://ann:the-password@signed/chat?sslmode=prefer | | signed ann chat TLSv1.3
    postgresql://clearonly@signed/chat | | signed clearonly chat clear
    postgresql://clearonly@signed/chat?sslmode=require | | nowhere
    postgresql://ann@self/chat?sslmode=require | | self ann chat TLSv1.3
    postgresql://ann:the-password@standby/chat | PGSSLMODE=require | nowhere
    postgresql://ann@standby/chat | PGREQUIRESSL=1 | nowhere
    postgresql://ann@standby/chat?ssl=true | | nowhere
    postgresql://ann@bare/chat?ssl_max_protocol_version=TLSv1.2 | | bare ann chat TLSv1.2
    postgresql://ann@self/chat?ssl_max_protocol_version=TLSv1.2&sslsni=0 | | self ann chat TLSv1.2
    postgresql://ann@self/chat?channel_binding=require | | self ann chat TLSv1.3
    postgresql://ann@standby/chat | PGCHANNELBINDING=require | nowhere

    postgresql://ann:the-password@signed/chat | PGSSLMODE=verify-full; PGSSLROOTCERT=ca.crt | signed ann chat TLSv1.3
    postgresql://ann:the-password@signed/chat | PGSSLMODE=verify-full; PGSSLROOTCERT=other.crt | nowhere
    postgresql://ann:the-password@signed/chat | PGSSLMODE=verify-full | nowhere
    host=127.0.0.1 port={signed} user=ann sslmode=verify-full sslrootcert=ca.crt | | signed ann ann TLSv1.3
    host=localhost port={signed} user=ann sslmode=verify-full sslrootcert=ca.crt | | nowhere
    host=localhost port={signed} user=ann sslmode=verify-ca sslrootcert=ca.crt | | signed ann ann TLSv1.3
    host=localhost port={self} user=ann sslmode=verify-full sslrootcert=self.crt | | self ann ann TLSv1.3
    host=127.0.0.1 port={self} user=ann sslmode=verify-full sslrootcert=self.crt | | nowhere
    host=localhost port={self} user=ann sslmode=verify-ca sslrootcert=ca.crt | | nowhere
    host=localhost port={bare} user=ann sslmode=verify-full sslrootcert=ca.crt | | bare ann ann TLSv1.3
    host=localhost port={bare} user=ann sslmode=verify-ca sslrootcert=other.crt | | nowhere
    host=localhost port={bare} user=ann sslmode=verify-ca sslrootcert=forged.crt | | nowhere
    host=localhost port={expired} user=ann sslmode=verify-ca sslrootcert=ca.crt | | nowhere
    host=localhost port={expired} user=ann sslmode=require | | expired ann ann TLSv1.3
    postgresql://ann@signed/chat?sslmode=require&sslrootcert=other.crt | | nowhere
    postgresql://ann@signed/chat?sslmode=prefer&sslrootcert=other.crt | | signed ann chat clear
    postgresql://ann@signed/chat?sslmode=verify-full | HOME={here}/trusting | signed ann chat TLSv1.3
    postgresql://ann@self/chat?sslmode=require | HOME={here}/trusting | nowhere
    postgresql://ann@signed/chat?sslmode=verify-ca&sslcrl=empty.crl | PGSSLROOTCERT=ca.crt | signed ann chat TLSv1.3
    postgresql://ann@signed/chat?sslmode=verify-ca&sslcrl=revoked.crl | PGSSLROOTCERT=ca.crt | nowhere
    postgresql://ann@signed/chat?sslmode=verify-ca&sslcrldir=empty | PGSSLROOTCERT=ca.crt | signed ann chat TLSv1.3
    postgresql://ann@signed/chat?sslmode=verify-ca&sslcrldir=revoked | PGSSLROOTCERT=ca.crt | nowhere
    postgresql://ann@signed/chat?sslmode=require | HOME={here}/revoking | nowhere

    postgresql://bycert@signed/chat?sslcert=bare-client.crt&sslkey=bare-client.key | | signed bycert chat TLSv1.3
    postgresql://bycert@signed/chat | HOME={here}/trusting | signed bycert chat TLSv1.3
    postgresql://bycert@signed/chat | | nowhere
    postgresql://ann@standby/chat | PGSSLCERT=bare-client.crt | standby ann chat clear

    postgresql://odd@signed/chat | PGPASSWORD=; HOME={here}/home | signed odd chat TLSv1.3
    postgresql://odd@bare/chat | PGPASSWORD=; HOME={here}/home | nowhere
    postgresql://ann@signed/chat | PGPASSWORD=; PGPASSFILE=home/.pgpass | signed ann chat TLSv1.3
    postgresql://ann@signed/chat?passfile=open.pgpass | PGPASSWORD= | nowhere
    service=mine | HOME={here}/home; PGPORT={signed} | bare tlsonly chat TLSv1.3
    postgresql://ann@/ann | PGSERVICE=mine; PGSERVICEFILE=home/.pg_service.conf | bare ann ann TLSv1.3
    service=shared | HOME={here}/home; PGSYSCONFDIR=etc | signed ann ann socket
    postgresql://ann@signed/chat | PGSERVICE=unknown; HOME={here}/home | nowhere

    host={here}/missing,127.0.0.1 port={signed} user=ann | | signed ann ann TLSv1.3
    postgresql://ann@standby,signed/chat | | standby ann chat clear
    postgresql://ann@standby,signed/chat?target_session_attrs=read-write | | signed ann chat TLSv1.3
    postgresql://ann@standby,signed/chat | PGTARGETSESSIONATTRS=primary | signed ann chat TLSv1.3
    postgresql://ann@signed,standby/chat?target_session_attrs=standby | | standby ann chat clear
    postgresql://ann@signed,bare/chat?target_session_attrs=prefer-standby | | signed ann chat TLSv1.3
    postgresql://tlsonly@standby,signed/chat | | nowhere
    postgresql://ann@signed/chat?target_session_attrs=read-write | PGOPTIONS=-c default_transaction_read_only=on | nowhere
    postgresql://ann@signed/chat?keepalives_count=3&connect_timeout=0&gssencmode=disable | PGTZ=UTC | signed ann chat TLSv1.3
";

/// The rows that need psql and PostgreSQL 17.
const NEWER_ROWS: &str = "
    postgresql://ann@signed/chat?sslrootcert=system | SSL_CERT_FILE=ca.crt | signed ann chat TLSv1.3
    postgresql://ann@signed/chat?sslrootcert=system | SSL_CERT_FILE=other.crt | nowhere
    host=localhost port={signed} user=ann | PGSSLROOTCERT=system; SSL_CERT_FILE=ca.crt | nowhere
    postgresql://ann@signed/chat?sslmode=require | PGSSLNEGOTIATION=direct | signed ann chat TLSv1.3
    postgresql://ann@signed/chat?sslnegotiation=direct | | nowhere
    postgresql://bycert@signed/chat?sslcertmode=disable | HOME={here}/trusting | nowhere
    postgresql://ann@signed,signed/chat?load_balance_hosts=random | | signed ann chat TLSv1.3
";

const SERVERS: [&str; 5] = ["signed", "bare", "self", "expired", "standby"];

fn lab_with_files() -> Lab {
    let lab = Lab::start(&SERVERS);
    let copy = |from: &str, to: &str| lab.write(to, &fs::read_to_string(lab.sandbox.path(from)).unwrap());
    copy("ca.crt", "trusting/.postgresql/root.crt");
    copy("bare-client.crt", "trusting/.postgresql/postgresql.crt");
    copy("bare-client.key", "trusting/.postgresql/postgresql.key");
    copy("ca.crt", "revoking/.postgresql/root.crt");
    copy("revoked.crl", "revoking/.postgresql/root.crl");
    lab.write("home/.pgpass", "# Mine\n127.0.0.1:{signed}:chat:odd:a\\:b @/'c%\n*:*:*:*:the-password\n");
    copy("home/.pgpass", "open.pgpass");
    fs::set_permissions(lab.sandbox.path("open.pgpass"), fs::Permissions::from_mode(0o644)).unwrap();
    let services =
        "[first]\nuser=odd\n\n[mine]\n# Mine\nhost=127.0.0.1\nport={bare}\nuser=tlsonly\ndbname=chat\n[last]\n";
    lab.write("home/.pg_service.conf", services);
    lab.write("etc/pg_service.conf", "[shared]\nhost={here}\nport={signed}\nuser=ann\n");
    lab
}

/// The last login of a program that got through. No other may have had less TLS.
fn destination(got_through: bool, logins: &[String]) -> String {
    let Some(last) = logins.last().filter(|_| got_through) else { return "nowhere".into() };
    let server = |login: &str| login.split(' ').next().map(String::from);
    assert!(logins.iter().all(|login| login == last || server(login) != server(last)), "{logins:?}");
    last.clone()
}

fn all_lead_where_they_say(rows: &str) {
    let lab = lab_with_files();
    // The server connects and migrates before it finds its port taken.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let serve = format!("serve --listen {}", taken.local_addr().unwrap());
    let mut wrong = Vec::new();
    for row in rows.lines().filter(|row| !row.trim().is_empty()) {
        let [url, environment, expected] = *row.split('|').map(str::trim).collect::<Vec<_>>() else { panic!("{row}") };
        let environment = format!("PGPASSWORD={PASSWORD}; {environment}");
        let url = SERVERS.iter().fold(url.to_owned(), |url, name| {
            let address = format!("127.0.0.1:{{{name}}}");
            url.replace(&format!("@{name}"), &format!("@{address}"))
                .replace(&format!(",{name}"), &format!(",{address}"))
        });
        for program in ["psql", "clean", &serve] {
            let (finished, logins) = lab.watch(|| match program {
                "psql" => lab.psql(&url, &environment, "SELECT"),
                line => lab.searchbench(line, &url, &environment),
            });
            let said = finished.stderr;
            let got_through =
                finished.code == Some(0) || said.contains("cannot listen") || said.contains("read-only transaction");
            let reached = destination(got_through, &logins);
            if reached != expected {
                wrong.push(format!("{row}\n        {program}: {reached} {}", said.trim()));
            }
        }
    }
    assert!(wrong.is_empty(), "{} went astray:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn runner_and_reference_server_reach_what_psql_reaches_with_the_same_tls() {
    all_lead_where_they_say(ROWS);
}

#[test]
#[ignore = "needs PostgreSQL 17"]
fn so_they_do_with_the_parameters_of_postgres_17() {
    all_lead_where_they_say(NEWER_ROWS);
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_and_an_authority_that_is_named_is_never_given_up() {
    let lab = Lab::start(&["signed", "bare"]);
    let clean = |query: &str, environment: &str| {
        let url = format!("postgresql://ann:{PASSWORD}@127.0.0.1:{{signed}}/chat?{query}");
        lab.watch(|| lab.searchbench("clean", &url, environment))
    };
    for (query, environment, code, text) in [
        ("", "PGGSSENCMODE=require", 2, "`gssencmode` from PGGSSENCMODE"),
        ("", "PGREQUIREAUTH=scram-sha-256", 2, "`require_auth` from PGREQUIREAUTH"),
        ("", "PGCLIENTENCODING=LATIN1", 2, "`client_encoding`"),
        ("", "PGSSLMODE=", 2, "`sslmode` from PGSSLMODE must be one of"),
        ("requirepeer=postgres", "", 2, "`requirepeer` from --database-url"),
        ("sslpassword=the-password", "", 2, "`sslpassword`"),
        ("replication=database", "", 2, "`replication`"),
        ("pgbouncer=true", "", 2, "`pgbouncer`, which is no connection parameter"),
        ("port=1,2", "", 2, "`port` from --database-url lists 2"),
        ("sslmode=require&sslrootcert=missing.crt", "", 2, "missing.crt"),
        ("sslmode=require&sslrootcert=ca.crt&sslcrl=missing.crl", "", 2, "missing.crl"),
        ("port={bare}&sslrootcert=ca.crt&sslcrl=empty.crl", "", 4, "`sslcrl` works only for"),
        ("sslrootcert=other.crt", "", 4, "unknown authority"),
        ("sslmode=require", "SEARCHBENCH_CA_FILE=other.crt", 4, "unknown authority"),
        ("sslmode=require&host=localhost", "SEARCHBENCH_CA_FILE=ca.crt", 4, "not valid for name"),
        ("sslmode=verify-ca&host=localhost", "SSL_CERT_FILE=ca.crt", 4, "not valid for name"),
        ("password=", "PGPASSFILE=tiny.toml", 4, "tiny.toml is open to other users"),
    ] {
        let (finished, logins) = clean(query, environment);
        assert!(!finished.expect(code, text).stderr.contains(PASSWORD) && logins.is_empty(), "{query} {environment}");
    }
    // psql wants `sslrootcert=system` for this.
    let (finished, logins) = clean("sslmode=verify-full", "SSL_CERT_FILE=ca.crt");
    finished.expect(0, "");
    assert_eq!(logins, ["signed ann chat TLSv1.3"]);
}

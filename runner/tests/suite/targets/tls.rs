//! HTTPS, and TLS to PostgreSQL, with a private certificate authority.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::rig::{Loaded, eventually};

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[test]
fn both_connections_trust_the_named_authority_and_no_other_or_another_host() {
    let Loaded { server, postgres, sandbox } = &Loaded::start();
    let (ours, key) = (authority("ours"), KeyPair::generate().unwrap());
    let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &ours).unwrap();
    std::fs::write(sandbox.path("our ca.pem"), ours.pem()).unwrap();
    std::fs::write(sandbox.path("ours.pem"), ours.pem()).unwrap();
    std::fs::write(sandbox.path("other.pem"), authority("other").pem()).unwrap();

    let config = ServerConfig::builder_with_provider(rustls::crypto::CryptoProvider::get_default().unwrap().clone());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
    let (acceptor, upstream) = (TlsAcceptor::from(Arc::new(config.unwrap())), server.url.replace("http://", ""));
    let listener = postgres.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let https = format!("https://{}", listener.local_addr().unwrap());
    postgres.runtime.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (acceptor, upstream) = (acceptor.clone(), upstream.clone());
            tokio::spawn(async move {
                let mut client = acceptor.accept(client).await?;
                tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(upstream).await?).await
            });
        }
    });
    let quick = ["read_back.threads=1", "phases={prefix=false, probe=false}"];
    let replay = |flags: String| sandbox.run(&format!("replay tiny.toml {flags}"), &quick);
    replay(format!("--url {https} --ca-file ours.pem")).expect(0, "verdict: pass");
    replay(format!("--url {https} --ca-file other.pem")).expect(4, "name that with --ca-file");
    replay(format!("--url {} --ca-file ours.pem", https.replace("127.0.0.1", "localhost")))
        .expect(4, "not valid for name");
    replay(format!("--url {https} --ca-file tiny.toml")).expect(2, "is not a PEM file of certificates");

    let database =
        |parameters: &str| replay(format!("--url {} --database-url {}?{parameters}", server.url, postgres.url()));
    database("sslmode=require --ca-file ours.pem").expect(4, "does not support TLS");
    for (file, pem) in [("server.crt", certificate.pem()), ("server.key", key.serialize_pem())] {
        postgres.sql(&format!("COPY (SELECT string_to_table('{pem}', E'\\n')) TO PROGRAM 'cat > {file}'"));
    }
    postgres.sql("ALTER SYSTEM SET ssl = on");
    postgres.sql("SELECT pg_reload_conf()");
    eventually("PostgreSQL offers TLS", || postgres.sql("SHOW ssl") == ["on"]);
    database("sslmode=verify-full&sslrootcert=our%20ca.pem").expect(0, "verdict: pass");
    database("sslmode=require --ca-file other.pem").expect(4, "name that with --ca-file");
    database("sslrootcert=other.pem").expect(4, "name that with --ca-file");
}

//! TLS, with certificates made on the spot.

use std::io::{self, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::replication::Node;
use crate::support::process::free_address;
use crate::support::start;
use crate::support::wire::{Client, PATIENCE, Value, encode};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Authority {
    let mut parameters = CertificateParams::default();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
}

fn issue(authority: &Authority) -> (rcgen::Certificate, KeyPair) {
    let key = KeyPair::generate().unwrap();
    (CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, authority).unwrap(), key)
}

/// Echoes a large message, with a client certificate from `signer` if there is one.
fn echo(port: u16, trusted: &Authority, signer: Option<&Authority>) -> io::Result<bool> {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(ruddle::internals::tls_provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots);
    let config = match signer.map(issue) {
        Some((certificate, key)) => builder
            .with_client_auth_cert(
                vec![certificate.der().clone()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            )
            .unwrap(),
        None => builder.with_no_client_auth(),
    };
    let socket = TcpStream::connect(("127.0.0.1", port))?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let mut stream = StreamOwned::new(
        ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap(),
        socket,
    );
    let message = "m".repeat(5 << 20);
    stream.write_all(&encode(&["ECHO", &message]))?;
    Ok(Value::read(&mut BufReader::new(stream))?.text() == message)
}

/// A directory with a server's files, and the settings that name them.
fn files(ours: &Authority) -> (tempfile::TempDir, String) {
    let (directory, (certificate, key)) = (tempfile::tempdir().unwrap(), issue(ours));
    for (name, pem) in [
        ("ca.pem", ours.pem()),
        ("server.pem", certificate.pem()),
        ("server.key", key.serialize_pem()),
    ] {
        std::fs::write(directory.path().join(name), pem).unwrap();
    }
    let settings = format!(
        "dir {:?}\ntls-cert-file server.pem\ntls-key-file server.key\ntls-ca-cert-file ca.pem",
        directory.path()
    );
    (directory, settings)
}

#[test]
fn a_replica_links_over_tls_to_a_primary_from_its_authority() {
    let ((_ours, ours), (_foreign, foreign)) = (files(&authority()), files(&authority()));
    let (mut primary, port) = (Node::new(&ours), free_address().port());
    primary.expect(&format!("CONFIG SET tls-port {port} tls-auth-clients optional"), "OK");
    primary.expect("SET k v", "OK");
    let link = format!("tls-replication yes\nreplicaof 127.0.0.1 {port}");
    let mut mistrustful = Node::new(&format!("{foreign}\n{link}"));
    Node::new(&format!("{ours}\n{link}")).await_reply("GET k", r#""v""#);
    mistrustful.expect("GET k", "nil");
    assert_eq!(primary.client.info("sync_full"), "1");
}

#[test]
fn clients_need_a_certificate_from_the_authority_unless_that_is_turned_off() {
    let (ours, foreign) = (authority(), authority());
    let (_directory, settings) = files(&ours);
    let server = start(&settings);
    let (mut admin, port) = (Client::of(&server), free_address().port());
    assert_eq!(admin.ask(&format!("CONFIG SET tls-port {port}")).text(), "OK");

    assert!(echo(port, &ours, Some(&ours)).unwrap());
    assert!(echo(port, &ours, Some(&foreign)).is_err());
    assert!(echo(port, &ours, None).is_err());

    assert!(
        admin.ask("CONFIG SET tls-key-file ca.pem").text().contains("it must hold a key in PEM")
    );
    assert_eq!(admin.ask("CONFIG SET tls-auth-clients optional").text(), "OK");
    assert!(echo(port, &ours, None).unwrap());
    assert!(echo(port, &ours, Some(&foreign)).is_err());
}

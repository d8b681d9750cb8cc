//! TLS.

mod certificates;

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use openssl::nid::Nid;
use openssl::rsa::Rsa;
use openssl::ssl::{Ssl, SslVersion};
use openssl::symm::Cipher;
use tempfile::TempDir;

use crate::replication::Node;
use crate::support::process::{Process, RUDDLE, free_address};
use crate::support::wire::{Value, encode};
use crate::support::{cluster, eventually};
use certificates::{Identity, TlsClient, client_context, key_on};

/// A server's certificate, key and authority.
struct Files(TempDir);

impl Files {
    fn from(authority: &Identity) -> Self {
        Self::of(&authority.issue("localhost"), authority)
    }

    fn of(server: &Identity, authority: &Identity) -> Self {
        let files = Self(tempfile::tempdir().unwrap());
        files.replace(server, authority);
        files
    }

    fn replace(&self, server: &Identity, authority: &Identity) {
        self.write("ca.pem", authority.certificate.to_pem().unwrap());
        self.write("server.pem", server.certificate.to_pem().unwrap());
        self.write("server.key", server.key.private_key_to_pem_pkcs8().unwrap());
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn settings(&self) -> String {
        let directory = self.0.path();
        format!(
            "dir {directory:?}\ntls-cert-file server.pem\ntls-key-file server.key\n\
             tls-ca-cert-file ca.pem\n"
        )
    }

    /// A server with these further settings, and its TLS port.
    fn serve(&self, settings: &str) -> (Node, u16) {
        let (mut node, port) = (Node::new(&(self.settings() + settings)), free_address().port());
        node.expect(&format!("CONFIG SET tls-port {port}"), "OK");
        (node, port)
    }

    /// The same as a process, with its log in the file `log` here.
    fn run(&self, settings: &str) -> (Process, u16) {
        let port = free_address().port();
        let lines = format!("{}logfile log\ntls-port {port}\n{settings}", self.settings());
        self.write("redis.conf", lines);
        (Process::start(Command::new(RUDDLE).arg(self.0.path().join("redis.conf"))), port)
    }

    fn log(&self) -> String {
        fs::read_to_string(self.0.path().join("log")).unwrap()
    }
}

/// With a client certificate from `signer`, if there is one.
fn is_served(port: u16, trusted: &Identity, signer: Option<&Identity>) -> bool {
    let own = signer.map(|signer| signer.issue("client"));
    TlsClient::connect(port, client_context(trusted, own.as_ref())).is_ok()
}

#[test]
fn a_replica_links_over_tls_to_a_primary_from_its_authority() {
    let [ours, foreign] = [(); 2].map(|()| Files::from(&Identity::authority()));
    let (mut primary, port) = ours.serve("tls-auth-clients optional");
    primary.expect("SET k v", "OK");
    let link = format!("tls-replication yes\nreplicaof 127.0.0.1 {port}");
    let mut mistrustful = Node::new(&(foreign.settings() + &link));
    Node::new(&(ours.settings() + &link)).await_reply("GET k", r#""v""#);
    mistrustful.expect("GET k", "nil");
    assert_eq!(primary.client.info("sync_full"), "1");
}

#[test]
fn clients_need_a_certificate_from_the_authority_unless_that_is_turned_off() {
    let (ours, foreign) = (Identity::authority(), Identity::authority());
    let files = Files::from(&ours);
    let (mut server, port) = files.serve("");
    assert!(is_served(port, &ours, Some(&ours)));
    assert!(!is_served(port, &ours, Some(&foreign)));
    assert!(!is_served(port, &ours, None));

    let refusal = server.client.ask("CONFIG SET tls-key-file ca.pem").text();
    assert!(refusal.contains("it must hold a key in PEM"));
    server.expect("CONFIG SET tls-auth-clients optional", "OK");
    assert!(is_served(port, &ours, None));
    assert!(!is_served(port, &ours, Some(&foreign)));
}

#[test]
fn the_log_says_why_a_stranger_is_refused_and_nothing_of_a_probe() {
    let ours = Identity::authority();
    let files = Files::from(&ours);
    let (_server, port) = files.run("");
    drop(TcpStream::connect(("127.0.0.1", port)).unwrap());
    assert!(!is_served(port, &ours, Some(&Identity::authority())));
    assert!(!is_served(port, &ours, None));
    for why in ["unable to get local issuer certificate", "peer did not return a certificate"] {
        eventually(why, || files.log().contains(why));
    }
    assert_eq!(files.log().matches(" # Error accepting a TLS connection from 127.").count(), 2);
}

#[test]
fn replies_that_pile_up_behind_a_slow_reader_arrive_whole() {
    let authority = Identity::authority();
    let files = Files::from(&authority);
    let (_server, port) = files.serve("tls-auth-clients no");
    let mut client = TlsClient::connect(port, client_context(&authority, None)).unwrap();
    let messages = Vec::from_iter((1..40).map(|size| size.to_string().repeat(size * 15_001)));
    for message in &messages {
        client.0.get_mut().write_all(&encode(&["ECHO", message])).unwrap();
    }
    for message in &messages {
        assert!(Value::read(&mut client.0).unwrap().text() == *message);
    }
}

#[test]
fn one_self_signed_certificate_serves_as_authority_server_and_client() {
    let rsa = Rsa::generate(2048).unwrap().try_into().unwrap();
    for key in [rsa, key_on(Nid::SECP521R1)] {
        let only = Identity::self_signed(key);
        let files = Files::of(&only, &only);
        let (mut primary, port) = files.serve("");
        assert!(TlsClient::connect(port, client_context(&only, Some(&only))).is_ok());
        primary.expect("SET k v", "OK");
        let link = format!("tls-replication yes\nreplicaof 127.0.0.1 {port}");
        Node::new(&(files.settings() + &link)).await_reply("GET k", r#""v""#);
    }
}

#[test]
fn encrypted_keys_open_with_their_passwords_only() {
    let authority = Identity::authority();
    let files = Files::from(&authority);
    for name in ["server", "client"] {
        let (own, cipher) = (authority.issue(name), Cipher::aes_256_cbc());
        let key = own.key.private_key_to_pem_pkcs8_passphrase(cipher, name.as_bytes());
        files.write(&format!("{name}.key"), key.unwrap());
        files.write(&format!("{name}.pem"), own.certificate.to_pem().unwrap());
    }
    let (mut primary, port) = files.serve("tls-key-file-pass server");
    for wrong in ["''", "client"] {
        let refusal = primary.client.ask(&format!("CONFIG SET tls-key-file-pass {wrong}")).text();
        assert!(refusal.contains("with its password in 'tls-key-file-pass'"), "{refusal}");
    }
    primary.expect("SET k v", "OK");
    let link = format!(
        "tls-client-cert-file client.pem\ntls-client-key-file client.key\n\
         tls-client-key-file-pass client\ntls-replication yes\nreplicaof 127.0.0.1 {port}"
    );
    Node::new(&(files.settings() + &link)).await_reply("GET k", r#""v""#);
}

#[test]
fn a_certificate_logs_its_client_in() {
    let authority = Identity::authority();
    let files = Files::from(&authority);
    let (mut server, port) = files.serve(
        "tls-auth-clients-user CN\nuser reader on ~* +@read +acl|whoami\nuser gone off +@all\n\
         user spiffe://shop/cart on +@all",
    );
    let connect = |own| TlsClient::connect(port, client_context(&authority, Some(&own))).unwrap();
    let user_of = |own| connect(own).call(&["ACL", "WHOAMI"]);
    assert_eq!(user_of(authority.issue("reader")), "reader");
    assert!(connect(authority.issue("reader")).call(&["FLUSHALL"]).starts_with("NOPERM"));
    for name in ["gone", "nobody", "reader\0.example"] {
        assert_eq!(user_of(authority.issue(name)), "default");
        let log = server.client.ask("ACL LOG 1");
        let entry = ["reason", "username"].map(|field| log.items()[0].field(field).unwrap().text());
        assert_eq!(entry, ["tls-cert", name]);
    }

    server.expect("CONFIG SET tls-auth-clients-user URI", "OK");
    let uris = ["spiffe://shop/other", "spiffe://shop/cart"];
    assert_eq!(user_of(authority.issue_with_uris(&uris)), uris[1]);
    assert_eq!(user_of(authority.issue("reader")), "default");
    server.expect("CONFIG SET tls-auth-clients-user CN requirepass secret", "OK");
    assert_eq!(user_of(authority.issue("reader")), "reader");
    assert!(user_of(authority.issue("nobody")).starts_with("NOAUTH"));
}

#[test]
fn migrate_speaks_tls_under_tls_cluster() {
    let [ours, foreign] = [(); 2].map(|()| Files::from(&Identity::authority()));
    let (mut target, port) = ours.serve("");
    target.expect("CONFIG SET requirepass secret", "OK");
    let migrate = |port| format!("MIGRATE 127.0.0.1 {port} k 0 5000 AUTH secret");
    let mut source = Node::new(&(ours.settings() + "tls-cluster yes"));
    for database in 0..2 {
        source.expect("SETRANGE k 3000000 v", "3000001");
        source.expect(&migrate(port).replace("k 0", &format!("k {database}")), "OK");
    }
    target.expect("STRLEN k", "3000001");

    let (_stranger, strangers_port) = foreign.serve("tls-auth-clients no");
    source.expect("SET k v", "OK");
    source.expect(&migrate(strangers_port), "-IOERR...");

    let plain = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = migrate(plain.local_addr().unwrap().port()).replace("5000", "100");
    source.expect(&command, "-IOERR...");
    let mut overheard = Vec::new();
    plain.accept().unwrap().0.read_to_end(&mut overheard).unwrap();
    assert!(!overheard.escape_ascii().to_string().contains("secret"));
    source.expect("GET k", r#""v""#);
}

#[test]
fn a_cluster_works_over_tls_and_its_bus_always_asks_for_a_certificate() {
    let authority = Identity::authority();
    let (files, bus_ports) =
        ([(); 2].map(|()| Files::from(&authority)), [(); 2].map(|()| free_address().port()));
    let settings = "cluster-enabled yes\ntls-cluster yes\ntls-replication yes\ntls-auth-clients no";
    let nodes =
        [0, 1].map(|it| files[it].run(&format!("{settings}\ncluster-port {}", bus_ports[it])).0);
    let addresses = nodes.each_ref().map(|node| node.address);
    cluster::form(&addresses, 2);
    cluster::order(addresses[0], "SET b moved");
    nodes[1].client().expect("GET b", &format!("-MOVED 3300 {}", addresses[0]));
    cluster::import(addresses[1], "3300 3300");
    nodes[1].client().expect("GET b", r#""moved""#);

    nodes[0].client().expect("CONFIG SET loglevel debug", "OK");
    assert!(!is_served(bus_ports[0], &authority, None));
    eventually("the bus has refused", || {
        files[0].log().contains("peer did not return a certificate")
    });
}

#[test]
fn protocols_and_ciphers_are_those_of_the_settings() {
    const CHACHA: &str = "ECDHE-ECDSA-CHACHA20-POLY1305";
    const AES: &str = "ECDHE-ECDSA-AES128-GCM-SHA256";
    let authority = Identity::authority();
    let files = Files::from(&authority);
    let (mut server, port) = files.serve("tls-auth-clients no\ntls-protocols TLSv1.1 TLSv1.2");
    let cipher_under = |version| {
        let mut context = client_context(&authority, None);
        context.set_min_proto_version(Some(version)).unwrap();
        context.set_max_proto_version(Some(version)).unwrap();
        context.set_cipher_list(&format!("{AES}:{CHACHA}:ALL:@SECLEVEL=0")).unwrap();
        let client = TlsClient::connect(port, context).ok()?;
        Some(client.0.get_ref().ssl().current_cipher()?.name())
    };
    let versions = [SslVersion::TLS1_1, SslVersion::TLS1_2, SslVersion::TLS1_3];
    assert_eq!(versions.map(cipher_under), [None, Some(AES), None]);
    server.expect(&format!("CONFIG SET tls-ciphers {CHACHA}:{AES}"), "OK");
    assert_eq!(cipher_under(SslVersion::TLS1_2), Some(AES));
    server.expect("CONFIG SET tls-prefer-server-ciphers yes", "OK");
    assert_eq!(cipher_under(SslVersion::TLS1_2), Some(CHACHA));
    server.expect("CONFIG SET tls-protocols TLSv1.3 tls-ciphersuites TLS_AES_128_GCM_SHA256", "OK");
    assert_eq!(versions.map(cipher_under), [None, None, Some("TLS_AES_128_GCM_SHA256")]);

    for (name, value) in [
        ("tls-protocols", "TLSv1.1"),
        ("tls-ciphers", "nonsense"),
        ("tls-ciphers", "a\0b"),
        ("tls-ciphersuites", "nonsense"),
        ("tls-dh-params-file", "ca.pem"),
    ] {
        assert!(server.client.call(&["CONFIG", "SET", name, value]).is_error(), "{name}");
    }
}

#[test]
fn a_session_resumes_as_its_user_unless_caching_is_off() {
    let authority = Identity::authority();
    let files = Files::from(&authority);
    let (mut server, port) = files.serve("tls-auth-clients-user CN\nuser app on +@all");
    let context = client_context(&authority, Some(&authority.issue("app"))).build();
    let reconnect = || {
        let first = TlsClient::with_session(port, Ssl::new(&context).unwrap()).unwrap();
        let (earlier, mut session) =
            (first.0.get_ref().ssl().session(), Ssl::new(&context).unwrap());
        // SAFETY: both sessions belong to the same context.
        unsafe { session.set_session(earlier.unwrap()).unwrap() };
        let mut second = TlsClient::with_session(port, session).unwrap();
        assert_eq!(second.call(&["ACL", "WHOAMI"]), "app");
        second.0.get_ref().ssl().session_reused()
    };
    assert!(reconnect());
    server.expect("CONFIG SET tls-session-caching no", "OK");
    assert!(!reconnect());
}

#[test]
fn renewed_files_are_picked_up_and_broken_ones_are_not() {
    let (old, new) = (Identity::authority(), Identity::authority());
    let files = Files::from(&old);
    let (_server, port) = files.run("tls-auto-reload-interval 1");
    files.write("server.key", "half written");
    eventually("it has tried them", || files.log().contains("The certificates in use stay"));
    assert!(is_served(port, &old, Some(&old)));
    files.replace(&new.issue("localhost"), &new);
    eventually("the new authority is trusted", || is_served(port, &new, Some(&new)));
    assert!(!is_served(port, &new, Some(&old)));
}

#[test]
fn handshakes_that_never_begin_count_as_clients() {
    let files = Files::from(&Identity::authority());
    let (mut server, port) = files.serve("maxclients 2");
    let _silent = Vec::from_iter((0..30).map(|_| TcpStream::connect(("127.0.0.1", port)).unwrap()));
    // Beside the one client, there is room for one more and for four extra sockets.
    server.client.await_info("rejected_connections", "25");
}

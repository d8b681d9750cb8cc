//! The directives of TLS.

use std::path::PathBuf;
use std::time::Duration;

use super::directive::DirectiveOf;
use super::syntax::{INT_MAX, any_words};

/// Redis's names for the versions that are no longer safe. A list may hold them, to no effect.
const OBSOLETE_PROTOCOLS: [&str; 2] = ["TLSv1", "TLSv1.1"];

#[derive(Clone, Default)]
pub struct TlsSettings {
    pub port: u16,
    pub server: TlsIdentity,
    /// What a replica and MIGRATE show, if not the server's own.
    pub client: TlsIdentity,
    pub authority_file: Option<PathBuf>,
    pub authority_directory: Option<PathBuf>,
    /// `None` asks for no client certificate, and `Some(false)` takes one if it is offered.
    pub requires_client_certificate: Option<bool>,
    pub user_field: Option<CertificateField>,
    pub secures_cluster: bool,
    pub reload_interval: Option<Duration>,

    pub protocols: Vec<String>,
    pub ciphers: String,
    pub ciphersuites: String,
    pub prefers_server_ciphers: bool,
    pub dh_parameters_file: Option<PathBuf>,

    pub caches_sessions: bool,
    pub most_sessions: i32,
    pub session_seconds: i32,
}

#[derive(Clone, Default)]
pub struct TlsIdentity {
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub key_password: Vec<u8>,
}

/// The part of a client's certificate that names its user.
#[derive(Clone, Copy)]
pub enum CertificateField {
    CommonName,
    /// Any URI among the subject's alternative names.
    Uri,
}

impl TlsSettings {
    /// Those that `tls-protocols` names, and that Ruddle never speaks.
    pub fn obsolete_protocols(&self) -> impl Iterator<Item = &str> {
        self.protocols.iter().map(String::as_str).filter(|name| is_among(&OBSOLETE_PROTOCOLS, name))
    }
}

type Directive = DirectiveOf<TlsSettings>;

pub fn directives() -> Vec<Directive> {
    [identities(), peers(), cryptography(), sessions()].into_iter().flatten().collect()
}

fn identities() -> Vec<Directive> {
    vec![
        Directive::integer("tls-port", "0", 0..=65535)
            .sets(|settings, value| settings.port = value.number as u16)
            .help("The port for TLS. 0 turns it off."),
        Directive::text("tls-cert-file", "")
            .sets(|settings, value| settings.server.certificate_file = value.path())
            .help("The server's certificate chain, in PEM."),
        Directive::text("tls-key-file", "")
            .sets(|settings, value| settings.server.key_file = value.path())
            .help("Its private key, in PEM."),
        Directive::text("tls-key-file-pass", "")
            .sets(|settings, value| settings.server.key_password = value.text.clone())
            .help("That key's password, if it is encrypted."),
        Directive::text("tls-client-cert-file", "")
            .sets(|settings, value| settings.client.certificate_file = value.path())
            .help("The chain that a replica and MIGRATE show, if not the server's own."),
        Directive::text("tls-client-key-file", "")
            .sets(|settings, value| settings.client.key_file = value.path())
            .help("Its private key."),
        Directive::text("tls-client-key-file-pass", "")
            .sets(|settings, value| settings.client.key_password = value.text.clone())
            .help("That key's password."),
        Directive::integer("tls-auto-reload-interval", "0", 0..=INT_MAX)
            .sets(|settings, value| settings.reload_interval = value.seconds())
            .help("Seconds between readings of the certificates and keys. 0: only at CONFIG SET."),
    ]
}

fn peers() -> Vec<Directive> {
    vec![
        Directive::text("tls-ca-cert-file", "")
            .sets(|settings, value| settings.authority_file = value.path())
            .help("The authorities that may sign the certificates of clients and other servers."),
        Directive::text("tls-ca-cert-dir", "")
            .sets(|settings, value| settings.authority_directory = value.path())
            .help("A directory of more such files."),
        Directive::choice("tls-auth-clients", "yes", "no yes optional")
            .sets(|settings, value| {
                settings.requires_client_certificate =
                    (value.text != b"no").then_some(value.text == b"yes")
            })
            .help("Whether clients must show a certificate."),
        Directive::choice("tls-auth-clients-user", "off", "CN URI off")
            .sets(|settings, value| {
                settings.user_field = match &*value.text {
                    b"CN" => Some(CertificateField::CommonName),
                    b"URI" => Some(CertificateField::Uri),
                    _ => None,
                }
            })
            .help(
                "Log a client in as the user that this field of its certificate names. If there\n\
                 is no such user, or it is off, the client starts as any other. See ACL LOG.",
            ),
        Directive::switch("tls-cluster", "no")
            .sets(|settings, value| settings.secures_cluster = value.is_on())
            .help("Use TLS on a cluster's bus, and for MIGRATE."),
    ]
}

fn cryptography() -> Vec<Directive> {
    vec![
        Directive::words("tls-protocols", "", protocols)
            .sets(|settings, value| settings.protocols = value.words())
            .help("TLSv1.2, TLSv1.3 or both. Empty: both. Older ones in the list are never used."),
        Directive::words("tls-ciphers", "", any_words)
            .sets(|settings, value| settings.ciphers = value.words().join(" "))
            .help(
                "The ciphers of TLS 1.2, in OpenSSL's notation.\n\
                 Empty: AES-GCM and ChaCha20, with forward secrecy.",
            ),
        Directive::words("tls-ciphersuites", "", any_words)
            .sets(|settings, value| settings.ciphersuites = value.words().join(" "))
            .help("The same for TLS 1.3."),
        Directive::switch("tls-prefer-server-ciphers", "no")
            .sets(|settings, value| settings.prefers_server_ciphers = value.is_on())
            .help("Choose a cipher by the server's order, not the client's."),
        Directive::text("tls-dh-params-file", "")
            .sets(|settings, value| settings.dh_parameters_file = value.path())
            .help("Parameters for the DHE ciphers, in PEM. Empty: the standard 2048-bit group."),
    ]
}

fn sessions() -> Vec<Directive> {
    vec![
        Directive::switch("tls-session-caching", "yes")
            .sets(|settings, value| settings.caches_sessions = value.is_on())
            .help("Let a client that reconnects resume its TLS session."),
        Directive::integer("tls-session-cache-size", "20480", 0..=INT_MAX)
            .sets(|settings, value| settings.most_sessions = value.number as i32)
            .help("How many sessions the server remembers. 0: any number."),
        Directive::integer("tls-session-cache-timeout", "300", 0..=INT_MAX)
            .sets(|settings, value| settings.session_seconds = value.number as i32)
            .help("Seconds for which a session can be resumed."),
    ]
}

fn protocols(words: &[&str], _: &str) -> Result<String, String> {
    let is_known = |word: &&str| {
        is_among(&OBSOLETE_PROTOCOLS, word) || is_among(&["TLSv1.2", "TLSv1.3"], word)
    };
    if words.iter().all(is_known) {
        Ok(words.join(" "))
    } else {
        Err("argument(s) must be among TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3".into())
    }
}

fn is_among(names: &[&str], word: &str) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(word))
}

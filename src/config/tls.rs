//! The directives of TLS.

use std::path::PathBuf;

use super::directive::{Directive, choice, integer, text, words};

#[derive(Clone, Default, PartialEq)]
pub struct TlsSettings {
    pub port: u16,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub client_certificate_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    pub authority_file: Option<PathBuf>,
    pub authority_directory: Option<PathBuf>,
    /// `None` asks for no client certificate, and `Some(false)` takes one if it is offered.
    pub requires_client_certificate: Option<bool>,
    pub protocols: Vec<String>,
}

pub fn directives() -> Vec<Directive> {
    vec![
        integer("tls-port", "0", 0..=65535)
            .sets(|config, value| config.tls.port = value.number as u16)
            .help("The port for TLS. 0 turns it off."),
        text("tls-cert-file", "")
            .sets(|config, value| config.tls.certificate_file = value.path())
            .help("The server's certificate chain, in PEM."),
        text("tls-key-file", "")
            .sets(|config, value| config.tls.key_file = value.path())
            .help("Its private key, in PEM, not encrypted."),
        text("tls-client-cert-file", "")
            .sets(|config, value| config.tls.client_certificate_file = value.path())
            .help("The chain that a replica shows its primary, if not the server's own."),
        text("tls-client-key-file", "")
            .sets(|config, value| config.tls.client_key_file = value.path())
            .help("Its private key."),
        text("tls-ca-cert-file", "")
            .sets(|config, value| config.tls.authority_file = value.path())
            .help("The authorities that may sign clients' certificates."),
        text("tls-ca-cert-dir", "")
            .sets(|config, value| config.tls.authority_directory = value.path())
            .help("A directory of more such files."),
        choice("tls-auth-clients", "yes", "no yes optional")
            .sets(|config, value| {
                config.tls.requires_client_certificate =
                    (value.text != b"no").then_some(value.text == b"yes")
            })
            .help("Whether clients must show a certificate."),
        words("tls-protocols", "", protocols)
            .sets(|config, value| config.tls.protocols = value.words())
            .help("TLSv1.2, TLSv1.3 or both. Empty: both."),
    ]
}

fn protocols(words: &[&str], _: &str) -> Result<String, String> {
    let is_known =
        |word: &&str| ["TLSv1.2", "TLSv1.3"].iter().any(|known| known.eq_ignore_ascii_case(word));
    if words.iter().all(is_known) {
        Ok(words.join(" "))
    } else {
        Err("only TLSv1.2 and TLSv1.3 are supported".into())
    }
}

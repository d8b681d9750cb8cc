//! From the `tls-*` directives to what rustls needs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::server::danger::ClientCertVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, version};

use crate::config::Config;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Reads the certificates and the key, if `tls-port` is set.
pub fn acceptor(config: &Config) -> std::result::Result<Option<TlsAcceptor>, String> {
    let server = (config.tls.port != 0).then(|| server(config)).transpose();
    Ok(server
        .map_err(|error| format!("Failed to configure TLS: {error}"))?
        .map(|server| Arc::new(server).into()))
}

fn server(config: &Config) -> Result<ServerConfig> {
    let settings = &config.tls;
    let required = |path: &Option<PathBuf>, directive| {
        path.as_ref().map(|path| config.dir.join(path)).ok_or(format!("'{directive}' is not set"))
    };
    let chain = certificates(&required(&settings.certificate_file, "tls-cert-file")?)?;
    let key_file = required(&settings.key_file, "tls-key-file")?;
    let key = PrivateKeyDer::from_pem_file(&key_file).map_err(|error| {
        format!("{}: {error}; it must hold a key in PEM, not encrypted", key_file.display())
    })?;

    let is_chosen = |name: &str| {
        settings.protocols.is_empty()
            || settings.protocols.iter().any(|chosen| chosen.eq_ignore_ascii_case(name))
    };
    let versions = [("TLSv1.2", &version::TLS12), ("TLSv1.3", &version::TLS13)];
    let versions = Vec::from_iter(
        versions.into_iter().filter_map(|(name, version)| is_chosen(name).then_some(version)),
    );
    Ok(ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&versions)?
        .with_client_cert_verifier(verifier(config)?)
        .with_single_cert(chain, key)?)
}

fn verifier(config: &Config) -> Result<Arc<dyn ClientCertVerifier>> {
    let Some(is_required) = config.tls.requires_client_certificate else {
        return Ok(WebPkiClientVerifier::no_client_auth());
    };
    let mut authorities = RootCertStore::empty();
    if let Some(file) = &config.tls.authority_file {
        certificates(&config.dir.join(file))?
            .into_iter()
            .try_for_each(|certificate| authorities.add(certificate))?;
    }
    if let Some(directory) = &config.tls.authority_directory {
        // Such a directory holds other files too.
        let files = config.dir.join(directory).read_dir()?.flatten();
        authorities
            .add_parsable_certificates(files.flat_map(|file| certificates(&file.path())).flatten());
    }
    if authorities.is_empty() {
        return Err(
            "'tls-auth-clients' needs an authority from 'tls-ca-cert-file' or 'tls-ca-cert-dir'"
                .into(),
        );
    }
    let builder = WebPkiClientVerifier::builder_with_provider(authorities.into(), provider());
    Ok(if is_required { builder } else { builder.allow_unauthenticated() }.build()?)
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    Ok(read.map_err(|error| format!("{}: {error}", path.display()))?)
}

/// The cryptography that rustls is to use.
pub fn provider() -> Arc<CryptoProvider> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds with only a C compiler"
    )]
    ring::default_provider().into()
}

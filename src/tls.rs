//! From the `tls-*` directives to what rustls needs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{CryptoProvider, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme,
    SupportedProtocolVersion, version,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
pub use tokio_rustls::TlsAcceptor as Acceptor;
use tokio_rustls::{TlsConnector, rustls};

use crate::config::Config;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Reads the certificates and the key, if `tls-port` is set.
pub fn acceptor(config: &Config) -> std::result::Result<Option<Acceptor>, String> {
    let server = (config.tls.port != 0).then(|| server(config)).transpose();
    Ok(server
        .map_err(|error| format!("Failed to configure TLS: {error}"))?
        .map(|server| Arc::new(server).into()))
}

/// For a replica's link. As in Redis, the primary's certificate must come from a trusted authority,
/// and the name in it is not looked at.
pub async fn connect(
    config: &Config,
    host: &str,
    socket: TcpStream,
) -> std::io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>> {
    let name = ServerName::try_from(host.to_owned()).map_err(std::io::Error::other)?;
    let client = client(config)
        .map_err(|error| std::io::Error::other(format!("Failed to configure TLS: {error}")))?;
    TlsConnector::from(Arc::new(client)).connect(name, socket).await
}

fn server(config: &Config) -> Result<ServerConfig> {
    let (chain, key) = identity(config, &config.tls.certificate_file, &config.tls.key_file)?;
    Ok(ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&versions(config))?
        .with_client_cert_verifier(verifier(config)?)
        .with_single_cert(chain, key)?)
}

fn client(config: &Config) -> Result<ClientConfig> {
    let settings = &config.tls;
    let builder = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&versions(config))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(AnyName(authorities(config)?)));
    let (chain, key) = match (&settings.client_certificate_file, &settings.certificate_file) {
        (None, None) => return Ok(builder.with_no_client_auth()),
        (None, own) => identity(config, own, &settings.key_file)?,
        (special, _) => identity(config, special, &settings.client_key_file)?,
    };
    Ok(builder.with_client_auth_cert(chain, key)?)
}

fn identity(
    config: &Config,
    certificate_file: &Option<PathBuf>,
    key_file: &Option<PathBuf>,
) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
    let required = |path: &Option<PathBuf>, directive| {
        path.as_ref().map(|path| config.dir.join(path)).ok_or(format!("'{directive}' is not set"))
    };
    let chain = certificates(&required(certificate_file, "tls-cert-file")?)?;
    let key_file = required(key_file, "tls-key-file")?;
    let key = PrivateKeyDer::from_pem_file(&key_file).map_err(|error| {
        format!("{}: {error}; it must hold a key in PEM, not encrypted", key_file.display())
    })?;
    Ok((chain, key))
}

fn versions(config: &Config) -> Vec<&'static SupportedProtocolVersion> {
    let settings = &config.tls;
    let is_chosen = |name: &str| {
        settings.protocols.is_empty()
            || settings.protocols.iter().any(|chosen| chosen.eq_ignore_ascii_case(name))
    };
    let versions = [("TLSv1.2", &version::TLS12), ("TLSv1.3", &version::TLS13)];
    versions.into_iter().filter_map(|(name, version)| is_chosen(name).then_some(version)).collect()
}

fn verifier(config: &Config) -> Result<Arc<dyn ClientCertVerifier>> {
    let Some(is_required) = config.tls.requires_client_certificate else {
        return Ok(WebPkiClientVerifier::no_client_auth());
    };
    let builder =
        WebPkiClientVerifier::builder_with_provider(authorities(config)?.into(), provider());
    Ok(if is_required { builder } else { builder.allow_unauthenticated() }.build()?)
}

fn authorities(config: &Config) -> Result<RootCertStore> {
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
        return Err("'tls-auth-clients' and 'tls-replication' need an authority from 'tls-ca-cert-file' or 'tls-ca-cert-dir'".into());
    }
    Ok(authorities)
}

/// Trusts any certificate that these authorities have issued.
#[derive(Debug)]
struct AnyName(RootCertStore);

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        _: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let algorithms = provider().signature_verification_algorithms.all;
        verify_server_cert_signed_by_trust_anchor(
            &certificate.try_into()?,
            &self.0,
            chain,
            now,
            algorithms,
        )?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(
            message,
            certificate,
            signed,
            &provider().signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(
            message,
            certificate,
            signed,
            &provider().signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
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

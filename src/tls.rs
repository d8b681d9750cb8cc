//! From the `tls-*` directives to connections, through OpenSSL.
//!
//! OpenSSL initialises itself at its first use, so a server without TLS pays nothing for it.

use std::error::Error;
use std::ffi::{c_int, c_long, c_void};
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::net::IpAddr;
use std::path::Path;
use std::pin::Pin;

use openssl::dh::Dh;
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
pub use openssl::ssl::SslStream as BlockingStream;
use openssl::ssl::{
    self, Ssl, SslAcceptor, SslAcceptorBuilder, SslContext, SslContextBuilder, SslMethod, SslMode,
    SslOptions, SslRef, SslSessionCacheMode, SslVerifyMode, SslVersion,
};
use openssl::x509::{X509, X509VerifyResult};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use crate::config::{CertificateField, Config, TlsIdentity};

/// OpenSSL's `SSL_R_UNEXPECTED_EOF_WHILE_READING`.
const UNEXPECTED_EOF: c_int = 294;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

// The `openssl` crate has no binding for this one.
unsafe extern "C" {
    fn SSL_CTX_set_timeout(context: *mut c_void, seconds: c_long) -> c_long;
}

/// The server's side of the handshake.
#[derive(Clone)]
pub struct Acceptor {
    context: SslContext,
    user_field: Option<CertificateField>,
}

/// The service that holds the acceptor for new connections. CONFIG SET replaces it.
pub struct CurrentAcceptor(pub Mutex<Option<Acceptor>>);

/// Reads the certificates and the key, if `tls-port` is set. It also checks those that the server
/// would show as a client, so that a mistake in them is found now and not at a failover.
pub fn acceptor(config: &Config) -> Result<Option<Acceptor>, String> {
    if config.replication.uses_tls || config.tls.secures_cluster {
        client(config).map_err(misconfigured)?;
    }
    let context = (config.tls.port != 0).then(|| server(config)).transpose();
    let user_field = config.tls.user_field;
    Ok(context.map_err(misconfigured)?.map(|context| Acceptor { context, user_field }))
}

impl Acceptor {
    /// Also returns the user names in the client's certificate, under `tls-auth-clients-user`.
    /// The error is of the kind `InvalidData` if either side has refused the other.
    pub async fn accept<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        socket: S,
    ) -> io::Result<(SslStream<S>, Vec<String>)> {
        let stream = handshake(Ssl::new(&self.context)?, socket).await?;
        let names = match (self.user_field, stream.ssl().peer_certificate()) {
            (Some(field), Some(certificate)) => user_names(&certificate, field),
            _ => Vec::new(),
        };
        Ok((stream, names))
    }

    /// For the bus, which has no password: a node must show a certificate, whatever clients need.
    pub async fn accept_node(&self, socket: TcpStream) -> io::Result<SslStream<TcpStream>> {
        let mut session = Ssl::new(&self.context)?;
        session.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        handshake(session, socket).await
    }
}

async fn handshake<S: AsyncRead + AsyncWrite + Unpin>(
    session: Ssl,
    socket: S,
) -> io::Result<SslStream<S>> {
    let mut stream = SslStream::new(session, socket)?;
    let outcome = Pin::new(&mut stream).accept().await;
    outcome.map_err(|error| failed_handshake(error, stream.ssl()))?;
    Ok(stream)
}

/// For a link to a primary or to a node. As in Redis, its certificate must come from a trusted
/// authority, and the name in it is not looked at.
pub async fn connect(
    config: &Config,
    host: &str,
    socket: TcpStream,
) -> io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>> {
    let mut stream = SslStream::new(session_with(host, config)?, socket)?;
    let outcome = Pin::new(&mut stream).connect().await;
    outcome.map_err(|error| failed_handshake(error, stream.ssl()))?;
    Ok(stream)
}

/// The same for MIGRATE, which waits on its own thread.
pub fn connect_blocking<S: Read + Write>(
    config: &Config,
    host: &str,
    socket: S,
) -> io::Result<BlockingStream<S>> {
    let mut stream = BlockingStream::new(session_with(host, config)?, socket)?;
    stream.connect().map_err(|error| failed_handshake(error, stream.ssl()))?;
    Ok(stream)
}

fn session_with(host: &str, config: &Config) -> io::Result<Ssl> {
    let context = client(config).map_err(misconfigured).map_err(io::Error::other)?;
    let mut session = Ssl::new(&context)?;
    // Proxies route by this name. The protocol allows no address in its place.
    if host.parse::<IpAddr>().is_err() {
        session.set_hostname(host)?;
    }
    Ok(session)
}

fn user_names(certificate: &X509, field: CertificateField) -> Vec<String> {
    match field {
        CertificateField::CommonName => {
            let first = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next();
            Vec::from_iter(first.and_then(|entry| entry.data().to_string().ok()))
        }
        CertificateField::Uri => {
            let names = certificate.subject_alt_names().into_iter().flatten();
            names.filter_map(|name| name.uri().map(String::from)).collect()
        }
    }
}

fn failed_handshake(error: ssl::Error, session: &SslRef) -> io::Error {
    let has_left =
        |stack: &&ErrorStack| stack.errors().iter().any(|e| e.reason_code() == UNEXPECTED_EOF);
    let Some(stack) = error.ssl_error().filter(|stack| !has_left(stack)) else {
        return error.into_io_error().unwrap_or(ErrorKind::UnexpectedEof.into());
    };
    let why = match session.verify_result() {
        X509VerifyResult::OK => reasons(stack),
        verdict => format!("certificate verify failed: {}", verdict.error_string()),
    };
    io::Error::new(ErrorKind::InvalidData, why)
}

fn server(config: &Config) -> Result<SslContext> {
    let (settings, mut context) = (&config.tls, builder(config, SslMethod::tls_server())?);
    identify(&mut context, config, &settings.server, "tls")?;
    if settings.requires_client_certificate.is_some() || settings.secures_cluster {
        trust_authorities(&mut context, config)?;
    }
    if let Some(is_required) = settings.requires_client_certificate {
        let mut mode = SslVerifyMode::PEER;
        mode.set(SslVerifyMode::FAIL_IF_NO_PEER_CERT, is_required);
        context.set_verify(mode);
    }
    if settings.prefers_server_ciphers {
        context.set_options(SslOptions::CIPHER_SERVER_PREFERENCE);
    }
    if let Some(file) = &settings.dh_parameters_file {
        let path = config.dir.join(file);
        let loaded = Dh::params_from_pem(&read(&path)?).and_then(|dh| context.set_tmp_dh(&dh));
        loaded.map_err(about(path.display()))?;
    }

    // Without this, OpenSSL fails any handshake that resumes a session with a client certificate.
    context.set_session_id_context(b"ruddle")?;
    if settings.caches_sessions {
        context.set_session_cache_size(settings.most_sessions);
        // SAFETY: the pointer is to a live `SSL_CTX`, which nothing else has seen yet.
        unsafe { SSL_CTX_set_timeout(context.as_ptr().cast(), settings.session_seconds.into()) };
    } else {
        context.set_session_cache_mode(SslSessionCacheMode::OFF);
        context.set_options(SslOptions::NO_TICKET);
        context.set_num_tickets(0)?;
    }
    Ok(context.build().into_context())
}

fn client(config: &Config) -> Result<SslContext> {
    let (settings, mut context) = (&config.tls, builder(config, SslMethod::tls_client())?);
    if settings.client.certificate_file.is_some() {
        identify(&mut context, config, &settings.client, "tls-client")?;
    } else if settings.server.certificate_file.is_some() {
        identify(&mut context, config, &settings.server, "tls")?;
    }
    trust_authorities(&mut context, config)?;
    context.set_verify(SslVerifyMode::PEER);
    Ok(context.build().into_context())
}

/// What both sides share. Even a client starts from the acceptor's preset, since the connector's
/// would also trust the system's authorities.
fn builder(config: &Config, method: SslMethod) -> Result<SslAcceptorBuilder> {
    let (settings, mut context) = (&config.tls, SslAcceptor::mozilla_intermediate_v5(method)?);
    // A connection retries a write from a buffer that may have moved and grown meanwhile.
    context.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
    // Otherwise each record's header costs a system call of its own.
    context.set_read_ahead(true);
    context.set_options(SslOptions::NO_RENEGOTIATION);

    let is_chosen = |name: &str| {
        settings.protocols.is_empty()
            || settings.protocols.iter().any(|chosen| chosen.eq_ignore_ascii_case(name))
    };
    match (is_chosen("TLSv1.2"), is_chosen("TLSv1.3")) {
        (true, true) => {}
        (true, false) => context.set_max_proto_version(Some(SslVersion::TLS1_2))?,
        (false, true) => context.set_min_proto_version(Some(SslVersion::TLS1_3))?,
        (false, false) => return Err("'tls-protocols' must name TLSv1.2 or TLSv1.3".into()),
    }
    if !settings.ciphers.is_empty() {
        context.set_cipher_list(&settings.ciphers).map_err(about("'tls-ciphers'"))?;
    }
    if !settings.ciphersuites.is_empty() {
        context.set_ciphersuites(&settings.ciphersuites).map_err(about("'tls-ciphersuites'"))?;
    }
    Ok(context)
}

/// `prefix` is how the names of this identity's directives begin.
fn identify(
    context: &mut SslContextBuilder,
    config: &Config,
    identity: &TlsIdentity,
    prefix: &str,
) -> Result<()> {
    let file = identity.certificate_file.as_ref();
    let path = config.dir.join(file.ok_or(format!("'{prefix}-cert-file' is not set"))?);
    for (index, certificate) in certificates(&path)?.into_iter().enumerate() {
        let added = match index {
            0 => context.set_certificate(&certificate),
            _ => context.add_extra_chain_cert(certificate),
        };
        added.map_err(about(path.display()))?;
    }

    let file = identity.key_file.as_ref();
    let path = config.dir.join(file.ok_or(format!("'{prefix}-key-file' is not set"))?);
    let key = private_key(&read(&path)?, &identity.key_password).map_err(|_| {
        format!(
            "{}: it must hold a key in PEM, with its password in '{prefix}-key-file-pass' \
             if it is encrypted",
            path.display()
        )
    })?;
    let matched = context.set_private_key(&key).and_then(|()| context.check_private_key());
    Ok(matched.map_err(about(format!("{} does not fit the certificate", path.display())))?)
}

/// The callback is given even without a password, or OpenSSL would ask for one on the terminal.
fn private_key(pem: &[u8], password: &[u8]) -> Result<PKey<Private>, ErrorStack> {
    PKey::private_key_from_pem_callback(pem, |mut room| Ok(room.write(password).unwrap_or(0)))
}

fn trust_authorities(context: &mut SslContextBuilder, config: &Config) -> Result<()> {
    let mut authorities = Vec::new();
    if let Some(file) = &config.tls.authority_file {
        authorities = certificates(&config.dir.join(file))?;
    }
    if let Some(directory) = &config.tls.authority_directory {
        let path = config.dir.join(directory);
        let files = path.read_dir().map_err(|error| format!("{}: {error}", path.display()))?;
        // Such a directory holds other files too.
        authorities.extend(files.flatten().flat_map(|file| certificates(&file.path())).flatten());
    }
    if authorities.is_empty() {
        return Err("'tls-auth-clients', 'tls-replication' and 'tls-cluster' need an authority \
                    from 'tls-ca-cert-file' or 'tls-ca-cert-dir'"
            .into());
    }
    let store = context.cert_store_mut();
    Ok(authorities.into_iter().try_for_each(|authority| store.add_cert(authority))?)
}

/// At least one.
fn certificates(path: &Path) -> Result<Vec<X509>, String> {
    let certificates = X509::stack_from_pem(&read(path)?).map_err(about(path.display()))?;
    if certificates.is_empty() {
        return Err(format!("{}: it must hold a certificate in PEM", path.display()));
    }
    Ok(certificates)
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|error| format!("{}: {error}", path.display()))
}

fn about(subject: impl std::fmt::Display) -> impl FnOnce(ErrorStack) -> String {
    move |stack| format!("{subject}: {}", reasons(&stack))
}

/// OpenSSL's own display adds codes and lines of its source, which tell an operator nothing.
fn reasons(stack: &ErrorStack) -> String {
    Vec::from_iter(stack.errors().iter().filter_map(|error| error.reason())).join(": ")
}

fn misconfigured(error: Box<dyn Error>) -> String {
    format!("Failed to configure TLS: {error}")
}

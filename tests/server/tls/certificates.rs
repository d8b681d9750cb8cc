//! Certificates made on the spot, and a client that shows them.

use std::io::{self, BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU32, Ordering};

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{Ssl, SslContext, SslContextBuilder, SslMethod, SslStream, SslVerifyMode};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Builder, X509Name};

use crate::support::wire::{PATIENCE, Value, encode};

pub struct Identity {
    pub certificate: X509,
    pub key: PKey<Private>,
}

pub fn key_on(curve: Nid) -> PKey<Private> {
    EcKey::generate(&EcGroup::from_curve_name(curve).unwrap()).unwrap().try_into().unwrap()
}

fn usual_key() -> PKey<Private> {
    key_on(Nid::X9_62_PRIME256V1)
}

impl Identity {
    pub fn authority() -> Self {
        Self::self_signed(usual_key())
    }

    /// As `openssl req -x509` makes it.
    pub fn self_signed(key: PKey<Private>) -> Self {
        Self::new("authority", key, None, |builder| {
            builder.set_version(2).unwrap();
            builder.append_extension(BasicConstraints::new().ca().build().unwrap()).unwrap();
        })
    }

    /// Of X.509 version 1, as `openssl x509 -req` makes it without extensions.
    pub fn issue(&self, name: &str) -> Self {
        Self::new(name, usual_key(), Some(self), |_| {})
    }

    pub fn issue_with_uris(&self, uris: &[&str]) -> Self {
        Self::new("workload", usual_key(), Some(self), |builder| {
            let mut names = SubjectAlternativeName::new();
            uris.iter().for_each(|uri| _ = names.uri(uri));
            let names = names.build(&builder.x509v3_context(None, None)).unwrap();
            builder.set_version(2).unwrap();
            builder.append_extension(names).unwrap();
        })
    }

    fn new(
        name: &str,
        key: PKey<Private>,
        issuer: Option<&Self>,
        extend: impl FnOnce(&mut X509Builder),
    ) -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(1);
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("O", &format!("Tests {serial}")).unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let (subject, mut builder) = (subject.build(), X509::builder().unwrap());
        let serial = BigNum::from_u32(serial).unwrap().to_asn1_integer().unwrap();
        builder.set_serial_number(&serial).unwrap();
        builder.set_subject_name(&subject).unwrap();
        let issuer_name = issuer.map_or(&*subject, |issuer| issuer.certificate.subject_name());
        builder.set_issuer_name(issuer_name).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        builder.set_pubkey(&key).unwrap();
        extend(&mut builder);
        builder.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha256()).unwrap();
        Self { certificate: builder.build(), key }
    }
}

/// A client's settings: it trusts one authority, and shows a certificate if it has one.
pub fn client_context(trusted: &Identity, own: Option<&Identity>) -> SslContextBuilder {
    let mut context = SslContext::builder(SslMethod::tls_client()).unwrap();
    context.set_verify(SslVerifyMode::PEER);
    context.cert_store_mut().add_cert(trusted.certificate.clone()).unwrap();
    if let Some(own) = own {
        context.set_certificate(&own.certificate).unwrap();
        context.set_private_key(&own.key).unwrap();
    }
    context
}

pub struct TlsClient(pub BufReader<SslStream<TcpStream>>);

impl TlsClient {
    pub fn connect(port: u16, context: SslContextBuilder) -> io::Result<Self> {
        Self::with_session(port, Ssl::new(&context.build())?)
    }

    /// Under TLS 1.3 a refusal comes after the handshake, so this waits for a first reply too.
    pub fn with_session(port: u16, session: Ssl) -> io::Result<Self> {
        let socket = TcpStream::connect(("127.0.0.1", port))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let mut client = Self(BufReader::new(session.connect(socket).map_err(io::Error::other)?));
        client.0.get_mut().write_all(b"PING\r\n")?;
        Value::read(&mut client.0).map(|_| client)
    }

    pub fn call(&mut self, words: &[&str]) -> String {
        self.0.get_mut().write_all(&encode(words)).unwrap();
        Value::read(&mut self.0).unwrap().text()
    }
}

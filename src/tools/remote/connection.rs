//! A connection. Its errors name the server and the command, and never an argument.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ArgMatches;
use openssl::ssl::{SslConnector, SslFiletype, SslMethod};
use openssl::x509::store::X509StoreBuilder;

use super::{Fields, Info, Login, Url, Value};
use crate::tools::Result;

const CONNECTING_PATIENCE: Duration = Duration::from_secs(10);
/// Long enough for DUMP of a huge key.
const PATIENCE: Duration = Duration::from_secs(60);

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

pub type Request = Vec<Vec<u8>>;

/// The words of `command`, and then the arguments as they are.
pub fn request(command: &str, arguments: &[&[u8]]) -> Request {
    let words = command.split(' ').map(str::as_bytes);
    words.chain(arguments.iter().copied()).map(Vec::from).collect()
}

pub struct Connection {
    pub url: Url,
    stream: BufReader<Box<dyn Stream>>,
    /// What lies under the stream.
    socket: TcpStream,
}

impl Connection {
    /// Connects and logs in. `options` has those for TLS.
    pub fn open(url: Url, options: &ArgMatches) -> Result<Self> {
        let (stream, socket) = connect(&url, options).map_err(|error| format!("{url}: {error}"))?;
        let mut connection = Self { url, stream: BufReader::new(stream), socket };
        let login = connection.url.login.clone();
        if !(login.password.is_empty() && login.user.is_empty()) {
            connection.log_in(login)?;
        }
        Ok(connection)
    }

    pub fn log_in(&mut self, login: Login) -> Result {
        self.call("AUTH", &[login.name(), &login.password])?;
        self.url.login = login;
        Ok(())
    }

    /// An error reply is an error.
    pub fn call(&mut self, command: &str, arguments: &[&[u8]]) -> Result<Value> {
        let reply = self.attempt(command, arguments)?;
        self.accept(command, reply)
    }

    /// An error reply is a value, for a command that the server may lack or forbid.
    pub fn attempt(&mut self, command: &str, arguments: &[&[u8]]) -> Result<Value> {
        Ok(self.pipeline([request(command, arguments)])?.remove(0))
    }

    /// Turns an error reply into an error.
    pub fn accept(&self, command: &str, reply: Value) -> Result<Value> {
        match reply {
            Value::Error(why) => Err(format!("{} refuses {command}: {why}", self.url).into()),
            reply => Ok(reply),
        }
    }

    pub fn pipeline(&mut self, requests: impl IntoIterator<Item = Request>) -> Result<Vec<Value>> {
        let (mut bytes, mut count) = (Vec::new(), 0);
        for words in requests {
            write!(bytes, "*{}\r\n", words.len())?;
            for word in words {
                write!(bytes, "${}\r\n", word.len())?;
                bytes.extend(word);
                bytes.extend(b"\r\n");
            }
            count += 1;
        }
        self.stream.get_mut().write_all(&bytes).map_err(|error| self.describe(error))?;
        (0..count).map(|_| self.receive()).collect()
    }

    pub fn receive(&mut self) -> Result<Value> {
        Ok(Value::read(&mut self.stream).map_err(|error| self.describe(error))?)
    }

    /// Waits for something that the server sends unasked.
    pub fn has_input_by(&mut self, deadline: Instant) -> Result<bool> {
        let left = deadline - Instant::now();
        if left.is_zero() {
            return Ok(false);
        }
        self.socket.set_read_timeout(Some(left))?;
        let has_input = self.stream.fill_buf().is_ok();
        self.socket.set_read_timeout(Some(PATIENCE))?;
        Ok(has_input)
    }

    pub fn close(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn describe(&self, error: io::Error) -> String {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => format!("{} does not answer", self.url),
            _ => format!("{}: {error}", self.url),
        }
    }

    pub fn info(&mut self, section: &str) -> Result<Info> {
        Ok(Info::parse(self.call("INFO", &[section.as_bytes()])?.bytes()))
    }

    /// None where CONFIG is forbidden.
    pub fn settings(&mut self) -> Result<Fields> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let reply = self.attempt("CONFIG GET *", &[])?;
        Ok(reply.pairs().map(|(name, value)| (text(name), text(value.bytes()))).collect())
    }

    /// None where CLIENT LIST is forbidden.
    pub fn clients(&mut self) -> Result<Vec<Fields>> {
        let list = self.attempt("CLIENT LIST", &[])?;
        let list = String::from_utf8_lossy(list.bytes());
        Ok(list.lines().map(|line| Fields::parse(line, ' ')).collect())
    }

    pub fn knows(&mut self, command: &str) -> Result<bool> {
        Ok(self.attempt("COMMAND INFO", &[command.as_bytes()])?.items() != [Value::Nil])
    }

    /// About `count` keys, or `None` after the last page. The cursor begins as `Some(0)`.
    pub fn next_page(
        &mut self,
        cursor: &mut Option<u64>,
        count: u64,
    ) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(place) = *cursor else { return Ok(None) };
        let page = self.call(&format!("SCAN {place} COUNT {count}"), &[])?;
        let [next, keys] = page.items() else { return Err("SCAN's reply is malformed".into()) };
        *cursor = Some(str::from_utf8(next.bytes())?.parse()?).filter(|&next| next != 0);
        Ok(Some(keys.items().iter().map(|key| key.bytes().into()).collect()))
    }

    pub fn select(&mut self, database: u64) -> Result {
        self.call(&format!("SELECT {database}"), &[]).map(drop)
    }
}

fn connect(url: &Url, options: &ArgMatches) -> Result<(Box<dyn Stream>, TcpStream)> {
    let mut socket = Err(ErrorKind::AddrNotAvailable.into());
    for address in (&*url.host, url.port).to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, CONNECTING_PATIENCE));
    }
    let socket = socket?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    if !url.is_tls {
        return Ok((Box::new(socket.try_clone()?), socket));
    }
    // A link between servers checks no name. This one carries an administrator's password, perhaps
    // under a public authority, so it does.
    let mut tls = SslConnector::builder(SslMethod::tls_client())?;
    let file = |name| options.get_one::<PathBuf>(name);
    if let Some(authorities) = file("cacert") {
        tls.set_cert_store(X509StoreBuilder::new()?.build());
        tls.set_ca_file(authorities)?;
    }
    if let Some((certificate, key)) = file("cert").zip(file("key")) {
        tls.set_certificate_chain_file(certificate)?;
        tls.set_private_key_file(key, SslFiletype::PEM)?;
    }
    let session = tls.build().configure()?.verify_hostname(!options.get_flag("any-name"));
    Ok((Box::new(session.connect(&url.host, socket.try_clone()?)?), socket))
}

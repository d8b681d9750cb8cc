//! Where a server is, and how to log in: `redis[s]://[[USER]:PASSWORD@]HOST[:PORT]`.

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{env, fmt, fs};

use percent_encoding::percent_decode_str;

use crate::sys;
use crate::tools::Result;

const USUAL_PORT: u16 = 6379;
/// It quotes nothing, since any part of a malformed URL may be the password.
const MALFORMED: &str = "a URL must be redis://[USER[:PASSWORD]@]HOST[:PORT], or rediss:// for TLS";

/// It is displayed without its login.
pub struct Url {
    pub host: String,
    pub port: u16,
    pub is_tls: bool,
    pub login: Login,
}

/// An empty user is `default`.
#[derive(Clone, Default)]
pub struct Login {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

impl Login {
    pub fn name(&self) -> &[u8] {
        if self.user.is_empty() { b"default" } else { &self.user }
    }
}

impl Url {
    /// The password is the URL's, or else the file's, or else that in `REDISCLI_AUTH`.
    pub fn new(text: &str, password_file: Option<&PathBuf>) -> Result<Self> {
        let mut url = Self::parse(text).ok_or(MALFORMED)?;
        let password = &mut url.login.password;
        if !password.is_empty() {
            // Where the system cannot hide it from `ps`, the job is still worth doing.
            let _ = sys::hide_arguments();
        } else if let Some(path) = password_file {
            let text = fs::read(path).map_err(|error| format!("the password's file: {error}"))?;
            let line = text.strip_suffix(b"\n").unwrap_or(&text);
            *password = line.strip_suffix(b"\r").unwrap_or(line).into();
        } else {
            *password = env::var_os("REDISCLI_AUTH").unwrap_or_default().into_vec();
        }
        Ok(url)
    }

    fn parse(text: &str) -> Option<Self> {
        let (is_tls, rest) = match text.split_once("://") {
            None => (false, text),
            Some(("redis" | "valkey", rest)) => (false, rest),
            Some(("rediss" | "valkeys", rest)) => (true, rest),
            Some(_) => return None,
        };
        let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        // The tools look at every database, so naming another than the first would mislead.
        let (place, "" | "0") = place.split_once('/').unwrap_or((place, "")) else { return None };
        let (host, port) = host_and_port(place)?;
        let [user, password] = [user, password].map(|part| percent_decode_str(part).collect());
        Some(Self { host, port, is_tls, login: Login { user, password } })
    }
}

/// Reads `HOST[:PORT]`, with an IPv6 address in brackets.
pub fn host_and_port(place: &str) -> Option<(String, u16)> {
    let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()?),
        None => (place, USUAL_PORT),
    };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let is_valid = bracketed.is_some() || !(host.is_empty() || host.contains(':'));
    is_valid.then(|| (bracketed.unwrap_or(host).into(), port))
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port, .. } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_place_and_its_login() {
        for (text, place, user, password) in [
            ("cache", "cache:6379", "", ""),
            ("redis://:p@ss/w:d@cache:1/0", "cache:1", "", "p@ss/w:d"),
            ("rediss://ada:a%20b@[::1]", "[::1]:6379", "ada", "a b"),
            ("redis://ada@[::1]:7/", "[::1]:7", "ada", ""),
        ] {
            let url = Url::parse(text).unwrap();
            assert_eq!(url.to_string(), place);
            assert_eq!([url.login.user, url.login.password], [user, password].map(str::as_bytes));
        }
        for text in ["", "http://cache", "redis://ada:secret", "redis://cache/3", "a:b:1"] {
            assert!(Url::parse(text).is_none(), "{text}");
        }
    }
}

//! The two servers.

use std::time::{Duration, Instant};

use clap::ArgMatches;

use crate::tools::Result;
use crate::tools::remote::{Connection, Info, Login, Url, Value, host_and_port};

pub const POLL: Duration = Duration::from_millis(10);
/// How long the target may make no headway.
pub const PATIENCE: Duration = Duration::from_secs(15);

pub struct Pair {
    pub source: Connection,
    pub target: Connection,
    /// Where the target reaches the source.
    pub source_address: (String, u16),
}

impl Pair {
    pub fn open(options: &ArgMatches) -> Result<Self> {
        let url = |name: &str| {
            let text = options.get_one::<String>(name).expect("it is required");
            Url::new(text, options.get_one(&format!("{name}-password-file")))
        };
        let (from, to) = (url("from")?, url("to")?);
        let source_address = match options.get_one::<String>("source-address") {
            Some(place) => host_and_port(place).ok_or("--source-address must be HOST:PORT")?,
            None => (from.host.clone(), from.port),
        };
        let mut source = Connection::open(from, options)?;
        let mut target = Connection::open(to, options)?;
        // An earlier run has given an open target the source's users.
        if matches!(target.attempt("PING", &[])?, Value::Error(why) if why.starts_with("NOAUTH")) {
            target.log_in(source.url.login.clone())?;
        }
        // Reading every key would otherwise spoil the order of eviction.
        source.attempt("CLIENT NO-TOUCH ON", &[])?;
        target.attempt("CLIENT NO-TOUCH ON", &[])?;
        Ok(Self { source, target, source_address })
    }

    /// The source's and the target's.
    pub fn info(&mut self, section: &str) -> Result<(Info, Info)> {
        Ok((self.source.info(section)?, self.target.info(section)?))
    }

    /// Waits until the target has every write that the source has now.
    pub fn catch_up(&mut self) -> Result {
        let source = self.source.info("replication")?;
        let (mut reached, mut last_headway) = (0, Instant::now());
        loop {
            let target = self.target.info("replication")?;
            let offset = target.number("slave_repl_offset");
            if target.follows(&source) && offset >= source.number("master_repl_offset") {
                return Ok(());
            } else if target.follows(&source) && offset > reached {
                (reached, last_headway) = (offset, Instant::now());
            } else if last_headway.elapsed() > PATIENCE {
                return Err("the target has stopped following the source; its log says why".into());
            }
            std::thread::sleep(POLL / 10);
        }
    }
}

/// The settings with which a replica reaches its primary.
pub struct LinkSettings {
    pub login: Login,
    pub is_tls: bool,
}

impl LinkSettings {
    pub fn of(server: &mut Connection) -> Result<Self> {
        let reply = server.call("CONFIG GET masteruser masterauth tls-replication", &[])?;
        let [user, password] =
            ["masteruser", "masterauth"].map(|it| reply.field(it).bytes().into());
        let is_tls = reply.field("tls-replication").bytes() == b"yes";
        Ok(Self { login: Login { user, password }, is_tls })
    }

    pub fn apply(&self, server: &mut Connection) -> Result {
        // A server that was built without TLS lacks the directive.
        if Self::of(server)?.is_tls != self.is_tls {
            let value = if self.is_tls { "yes" } else { "no" };
            server.call(&format!("CONFIG SET tls-replication {value}"), &[])?;
        }
        let Login { user, password } = &self.login;
        server.call("CONFIG SET", &[b"masteruser", user, b"masterauth", password]).map(drop)
    }
}

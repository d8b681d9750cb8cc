//! MIGRATE.
//!
//! It is atomic, so it keeps its keys' shards locked until the target has answered or the time-out
//! has passed. Commands on other shards go on meanwhile.

mod target;
mod wire;

use std::time::Duration;

use indexmap::IndexSet;
pub use target::IdleTargets;
use target::{Route, Target};

use crate::config::Config;
use crate::engine::prelude::*;
use crate::engine::table::{Extent, Start};
use crate::persistence::records::payload;
use crate::resp::Request;

const KEY_INDEX: usize = 3;
const FIRST_OPTION_INDEX: usize = 6;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);

pub fn commands() -> Vec<Command> {
    let (moves, single) = (RW | ACCESS | DELETE, Start::Replaceable(KEY_INDEX, first_listed_key));
    vec![
        Command::new("migrate", -6, WRITE | ACL_DANGEROUS, migrate)
            .key_at(single, moves)
            .keys_after("KEYS", -2, first_listed_key, Extent::AllBut(0), moves | INCOMPLETE)
            .tips("nondeterministic_output")
            .secrets(|_, request, index| is_credential(request, index))
            .since("2.6.0")
            .syntax(
                "host port:int key destination-db:int timeout:int [COPY] [REPLACE] \
                 [AUTH password|(AUTH2 username password)] [KEYS key...]",
            )
            .summary("Moves keys to another server."),
    ]
}

/// The index of each option's keyword, and how many operands follow it, up to KEYS.
fn options_in(request: Request) -> impl Iterator<Item = (usize, usize)> {
    let mut next = FIRST_OPTION_INDEX;
    std::iter::from_fn(move || {
        let (index, word) = (next, request.get(next)?);
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        let operands = if is("AUTH2") { 2 } else { usize::from(is("AUTH")) };
        next = if is("KEYS") { request.len() } else { index + 1 + operands };
        Some((index, operands))
    })
}

fn first_listed_key(request: Request) -> Option<usize> {
    let (last, _) = options_in(request).last()?;
    request.get(last)?.eq_ignore_ascii_case(b"KEYS").then_some(last + 1)
}

/// Whether the argument at `index` is a user's name or a password.
fn is_credential(request: Request, index: usize) -> bool {
    options_in(request).any(|(keyword, operands)| keyword < index && index <= keyword + operands)
}

struct Migration<'a> {
    route: Route,
    keys: IndexSet<&'a [u8]>,
    database: i64,
    timeout: Duration,
    copies: bool,
    replaces: bool,
}

impl<'a> Migration<'a> {
    fn parse(args: &mut Args<'a>, config: &Config) -> Result<Self> {
        let (host, port, key) = (args.bytes()?, args.bytes()?, args.key()?);
        let mut numbers = args.split_off(2).ok_or(Error::SYNTAX)?;
        let (mut copies, mut replaces, mut credentials) = (false, false, None);
        let mut keys = IndexSet::from([key]);
        while let Some(option) = args.option() {
            match &*option {
                b"COPY" => copies = true,
                b"REPLACE" => replaces = true,
                b"AUTH" => credentials = Some(args.split_off(1).ok_or(Error::SYNTAX)?),
                b"AUTH2" => credentials = Some(args.split_off(2).ok_or(Error::SYNTAX)?),
                b"KEYS" if key.is_empty() => keys = args.rest().collect(),
                b"KEYS" => {
                    return Err(Error::new(
                        "ERR When using MIGRATE KEYS option, the key argument must be set to the \
                         empty string",
                    ));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        let database = numbers.integer()?;
        let timeout = match numbers.integer()? {
            millis @ 1.. => Duration::from_millis(millis.min(i32::MAX.into()) as u64),
            _ => DEFAULT_TIMEOUT,
        };
        let credentials = credentials.into_iter().flatten().map(Vec::from).collect();
        let route = Route {
            host: host.into(),
            port: port.into(),
            credentials,
            uses_tls: config.tls.secures_cluster,
        };
        Ok(Self { route, keys, database, timeout, copies, replaces })
    }

    /// Sends a RESTORE for each key, and notes in `moved` the keys that the target has taken.
    fn run(
        &self,
        config: &Config,
        idle: &IdleTargets,
        restores: &[u8],
        moved: &mut Vec<&'a [u8]>,
    ) -> Result {
        // SELECT is answered first, or its refusal would leave the keys in another database. That
        // also shows whether a kept connection is still alive. A cluster moves keys a few
        // at a time, so there the round trip is saved.
        let kept = idle.take(&self.route, self.timeout).map(|target| {
            let is_ready = config.is_cluster_node() && target.is_idle_in(self.database);
            if is_ready { Ok(target) } else { target.select(self.database) }
        });
        let mut target = match kept {
            Some(Ok(target)) => target,
            _ => Target::connect(&self.route, self.timeout, config)?.select(self.database)?,
        };
        target.send(restores)?;
        let mut outcome = Ok(());
        for key in &self.keys {
            let answer = target.receive()?;
            moved.extend(answer.is_ok().then_some(key));
            outcome = outcome.and(answer);
        }
        idle.keep(target);
        outcome
    }
}

fn migrate(call: &mut Call) -> Result {
    let config = call.instance.config();
    let mut migration = Migration::parse(&mut call.args, &config)?;
    migration.keys.retain(|key| call.txn.read_entry(key).is_some());
    if migration.keys.is_empty() {
        call.reply.simple("NOKEY");
        return Ok(());
    }
    let restore: &[u8] = if config.has_slots() { b"RESTORE-ASKING" } else { b"RESTORE" };
    let mut restores = Reply::default();
    for entry in migration.keys.iter().filter_map(|key| call.txn.peek(key)) {
        let millis = entry.deadline().map_or(0, |deadline| (deadline - call.txn.now()).max(1));
        let (millis, payload) = (millis.to_string(), payload::of_value(entry, call.txn.config()));
        let words = [restore, entry.key(), millis.as_bytes(), &payload, b"REPLACE"];
        restores.bulks(&words[..words.len() - usize::from(!migration.replaces)]);
    }

    let (idle, mut moved) = (&call.instance.service::<IdleTargets>(), Vec::new());
    let outcome = migration.run(&config, idle, restores.bytes(), &mut moved);
    if !migration.copies && !moved.is_empty() {
        moved.iter().for_each(|key| _ = call.txn.write(key, |handle| handle.delete()));
        call.txn.journal(|effect| effect.word("DEL").words(&moved));
    }
    outcome.map(|()| call.reply.ok())
}

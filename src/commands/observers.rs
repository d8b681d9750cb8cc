//! Who looks on as commands run: MONITOR's clients, the slow log, and the record of latency spikes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::call::Origin;
use super::prelude::*;
use super::{Instance, table};
use crate::client::{Client, ClientId};
use crate::config::Directive;
use crate::resp::Request;
use crate::stats::{CommandStat, CommandTimes, LatestSlow, LatestSpike, Timings};

const SPIKES_PER_EVENT: usize = 160;

#[derive(Default)]
pub struct Observers {
    has_monitors: AtomicBool,
    monitors: Mutex<BTreeMap<ClientId, Arc<Client>>>,
    pub slow_log: Mutex<SlowLog>,
    pub spikes: Mutex<BTreeMap<&'static str, Spikes>>,
}

#[derive(Default)]
pub struct SlowLog {
    /// Newest first.
    pub entries: VecDeque<SlowCommand>,
    next_id: u64,
}

pub struct SlowCommand {
    pub id: u64,
    pub unix_seconds: i64,
    pub micros: u64,
    pub words: Vec<Vec<u8>>,
    pub address: String,
    pub client_name: String,
}

#[derive(Clone, Default)]
pub struct Spikes {
    /// Each second that had one, oldest first, and its worst in milliseconds.
    pub recent: VecDeque<(i64, u64)>,
    pub worst_millis: u64,
}

impl Observers {
    #[inline]
    pub fn has_monitors(&self) -> bool {
        self.has_monitors.load(Ordering::Relaxed)
    }

    pub fn set_monitor(&self, client: &Arc<Client>, is_monitor: bool) {
        let mut monitors = self.monitors.lock();
        if is_monitor {
            monitors.insert(client.id, client.clone())
        } else {
            monitors.remove(&client.id)
        };
        self.has_monitors.store(!monitors.is_empty(), Ordering::Relaxed);
    }
}

impl Instance {
    /// It takes no shard's lock.
    pub fn timings(&self) -> Timings {
        let stats = &self.keyspace.stats;
        let (slow_log_len, latest_slow) = {
            let entries = &self.observers.slow_log.lock().entries;
            let latest =
                entries.front().map(|slow| LatestSlow { id: slow.id, micros: slow.micros });
            (entries.len(), latest)
        };
        let latest_spike = |(&event, spikes): (_, &Spikes)| {
            let &(unix_seconds, millis) = spikes.recent.back()?;
            Some(LatestSpike { event, unix_seconds, millis })
        };
        let latest_spikes = self.observers.spikes.lock().iter().filter_map(latest_spike).collect();
        let commands = table::all().filter_map(|command| {
            let histogram = stats.histogram(command.id)?;
            let ticks = stats.command_total(command.id, CommandStat::Ticks);
            let total_nanos = stats.nanos_of(ticks as u64);
            Some(CommandTimes { name: command.name, total_nanos, histogram })
        });
        Timings {
            started_at: SystemTime::now() - self.started.elapsed(),
            slow_log_len,
            latest_slow,
            latest_spikes,
            commands: commands.collect(),
        }
    }
}

impl Call<'_, '_> {
    /// Shows the request to MONITOR's clients. Most are shown once they have run; a script shows
    /// itself before, so that its commands follow it.
    #[inline]
    pub fn announce(&mut self) {
        if self.instance.observers.has_monitors()
            && !self.command.flags.contains(ADMIN)
            && self.origin != Origin::Waiter
        {
            self.tell_monitors();
        }
    }

    #[cold]
    fn tell_monitors(&mut self) {
        let (endpoint, micros) =
            (&self.session.client.endpoint, self.instance.keyspace.clock.now_micros());
        let source = match self.origin {
            Origin::Script => "lua".into(),
            _ if endpoint.is_unix => {
                format!("unix:{}", endpoint.address.trim_end_matches(":0").escape_debug())
            }
            _ => endpoint.address.clone(),
        };
        let mut line = format!(
            "+{}.{:06} [{} {source}]",
            micros / 1_000_000,
            micros % 1_000_000,
            self.session.database
        );
        for word in redacted(self.command, self.args.request()) {
            line += &format!(" \"{}\"", word.escape_ascii()).replace("\\'", "'");
        }
        line += "\r\n";
        self.instance
            .observers
            .monitors
            .lock()
            .values()
            .for_each(|monitor| monitor.send_raw(line.as_bytes()));
    }

    /// Notes how long the command took, wherever that is long enough to be noted.
    #[inline(always)]
    pub(super) fn observe(&mut self, nanos: u64) {
        let settings = &self.txn.config().diagnostics;
        if settings.slow_micros.is_some_and(|threshold| nanos >= threshold.saturating_mul(1000))
            && !self.command.flags.contains(SKIP_SLOWLOG)
        {
            self.log_as_slow(nanos / 1000);
        }
        if settings.spike_millis.is_some_and(|threshold| nanos / 1_000_000 >= threshold) {
            self.record_spike(nanos / 1_000_000);
        }
    }

    #[cold]
    fn log_as_slow(&self, micros: u64) {
        self.instance.keyspace.stats.count_slow_call(self.command.id, micros);
        let (settings, request, client) =
            (&self.txn.config().diagnostics, self.args.request(), &self.session.client);
        let shown = if request.len() > settings.most_logged_arguments {
            settings.most_logged_arguments - 1
        } else {
            request.len()
        };
        let shorten = |word: &[u8]| match word.split_at_checked(settings.longest_logged_argument) {
            Some((start, rest @ [_, ..])) => {
                [start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
            }
            _ => word.to_vec(),
        };
        let mut words = Vec::from_iter(redacted(self.command, request).take(shown).map(shorten));
        words.extend(
            (shown < request.len())
                .then(|| format!("... ({} more arguments)", request.len() - shown).into()),
        );

        let (address, client_name) =
            (client.endpoint.address.clone(), client.labels.lock().name.clone());
        let SlowLog { entries, next_id } = &mut *self.instance.observers.slow_log.lock();
        entries.push_front(SlowCommand {
            id: *next_id,
            unix_seconds: self.txn.now() / 1000,
            micros,
            words,
            address,
            client_name,
        });
        entries.truncate(settings.slow_log_len);
        *next_id += 1;
    }

    #[cold]
    fn record_spike(&self, millis: u64) {
        let mut events = self.instance.observers.spikes.lock();
        let spikes = events
            .entry(if self.command.flags.contains(FAST) { "fast-command" } else { "command" })
            .or_default();
        let second = self.instance.keyspace.clock.now() / 1000;
        spikes.worst_millis = spikes.worst_millis.max(millis);
        let same_second = spikes.recent.pop_back_if(|(last, _)| *last == second);
        spikes
            .recent
            .push_back((second, same_second.map_or(millis, |(_, earlier)| earlier.max(millis))));
        if spikes.recent.len() > SPIKES_PER_EVENT {
            spikes.recent.pop_front();
        }
    }
}

/// A request's words, without its passwords and user names.
fn redacted<'a>(
    command: &Command,
    request: Request<'a>,
) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let (name, word) = (command.name, move |index: usize| request.get(index).unwrap_or_default());
    let is_secret = move |index: usize| match name {
        "auth" => index >= 1,
        "acl|setuser" | "acl|getuser" | "acl|deluser" => index >= 2,
        "hello" => (index.saturating_sub(2)..index)
            .any(|earlier| word(earlier).eq_ignore_ascii_case(b"AUTH")),
        "migrate" => super::generic::is_migration_credential(request, index),
        "config|set" => {
            index >= 3 && Directive::named(word(index - 1)).is_some_and(Directive::is_secret)
        }
        _ => false,
    };
    (0..request.len()).map(move |index| if is_secret(index) { b"(redacted)" } else { word(index) })
}

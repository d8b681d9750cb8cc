//! Shows a running command to the [observers](super::observers).

use smallvec::SmallVec;

use super::call::{Call, Origin};
use super::hot_keys::Cost;
use super::observers::{SlowCommand, SlowLog};
use super::table::Command;
use super::table::flags::*;
use crate::config::Config;
use crate::resp::Request;

const SPIKES_PER_EVENT: usize = 160;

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
        for word in redacted(self.txn.config(), self.command, self.args.request()) {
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

    /// Charges the command to its keys, for HOTKEYS. What a script calls is charged to the script's.
    #[cold]
    pub(super) fn weigh_keys(&mut self, nanos: u64, reply_start: usize) {
        let (request, mut keys) = (self.args.request(), SmallVec::<[&[u8]; 8]>::new());
        self.command.for_each_key(request, |key, _| keys.push(key));
        if keys.is_empty() || self.origin == Origin::Script {
            return;
        }
        let bytes = request.wire_bytes() + self.reply.bytes_since(reply_start);
        let (started, now) = (self.txn.last_lap(), self.txn.now());
        let own_nanos =
            || self.instance.keyspace.stats.nanos_of(self.txn.lap().saturating_sub(started));
        self.instance.observers.hot_keys.record(
            &keys,
            Cost { nanos, bytes: bytes as u64 },
            now,
            own_nanos,
        );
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
        let mut words = Vec::from_iter(
            redacted(self.txn.config(), self.command, request).take(shown).map(shorten),
        );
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
    config: &'a Config,
    command: &'a Command,
    request: Request<'a>,
) -> impl Iterator<Item = &'a [u8]> {
    let is_secret = move |index| command.is_secret.is_some_and(|it| it(config, request, index));
    request.iter().enumerate().map(move |(index, word)| match is_secret(index) {
        true => b"(redacted)",
        false => word,
    })
}

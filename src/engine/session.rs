//! What a connection remembers between commands.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::table::Command;
use super::table::flags::{Flags, NOT_QUEUED, RUNS_QUEUE};
use crate::acl::{Account, Acl};
use crate::client::{Activity, Client, Labels, Traffic};
use crate::clock::UnixMillis;
use crate::journal::Mark;
use crate::keyspace::{Database, Keyspace, Waiter, Watches};
use crate::pubsub::{Scope, subscription_bytes};
use crate::resp::{OwnedRequest, Protocol, Reply, Request};
use crate::script::LocalScript;

pub struct Session {
    pub client: Arc<Client>,
    pub account: Arc<Account>,
    pub is_authenticated: bool,
    pub protocol: Protocol,
    /// Whether its next command is waiting out a CLIENT PAUSE.
    pub is_paused: bool,
    pub is_monitor: bool,
    /// Whether this is the link to this server's primary.
    pub is_primary: bool,
    /// Set by PSYNC and SYNC.
    pub is_replica: bool,
    /// Whether this is another node, which has come to migrate slots.
    pub is_internal: bool,
    /// Set by READONLY.
    pub reads_replicas: bool,
    /// The count of commands before the last ASKING. So no later command has a flag to clear.
    pub asked_at: Option<u64>,
    /// What a service keeps for this connection, such as a replica's state. It is dropped when the
    /// session [withdraws](Self::withdraw).
    pub attachment: Option<Box<dyn Any + Send + Sync>>,
    /// What WAIT waits for.
    pub last_write: Mark,
    /// Whether memory was over the limit, after eviction, when the current request began.
    pub is_out_of_memory: bool,
    pub caching: Caching,
    /// Set by CLIENT CACHING.
    pub is_caching_reversed: bool,
    /// Set while a command is blocked.
    pub waiter: Option<Arc<Waiter>>,
    /// Whether the connection ends once its replies are sent.
    pub is_closing: bool,
    pub traffic: Traffic,
    pub last_active: UnixMillis,
    /// When a batch has just run: its time, which spares the connection a reading of the clock.
    pub batch_time: Option<UnixMillis>,
    pub database: Database,
    pub multi: Option<MultiQueue>,
    pub watches: Watches,
    /// By [`Scope`].
    pub subscriptions: [BTreeSet<Box<[u8]>>; 3],
    /// The memory of those subscriptions.
    pub subscription_bytes: usize,
    /// The memory of the prefixes that it tracks.
    pub prefix_bytes: usize,
    /// The memory of its name and of its library's.
    label_bytes: usize,
    pub reply_mode: ReplyMode,
    /// Where the reply to the current request begins in the output.
    pub reply_start: usize,
    pub touches: bool,
    pub no_evict: bool,
    /// Whether SCRIPT DEBUG has asked for scripts to run in the debugger, which Ruddle lacks.
    pub wants_debugger: bool,
    /// The script of the command that is about to run, if it has been locked for without the token.
    pub local_script: Option<Arc<LocalScript>>,
    pub last_command: Option<&'static Command>,
    pub command_count: u64,
}

impl Session {
    pub fn new(client: Arc<Client>, account: Arc<Account>, is_authenticated: bool) -> Self {
        Self {
            last_active: client.connected_at,
            batch_time: None,
            client,
            account,
            is_authenticated,
            protocol: Protocol::Resp2,
            is_paused: false,
            is_monitor: false,
            is_primary: false,
            is_replica: false,
            is_internal: false,
            reads_replicas: false,
            asked_at: None,
            attachment: None,
            last_write: Mark::default(),
            is_out_of_memory: false,
            caching: Caching::Off,
            is_caching_reversed: false,
            waiter: None,
            is_closing: false,
            traffic: Traffic::default(),
            database: 0,
            multi: None,
            watches: Watches::default(),
            subscriptions: Default::default(),
            subscription_bytes: 0,
            prefix_bytes: 0,
            label_bytes: 0,
            reply_mode: ReplyMode::On,
            reply_start: 0,
            touches: true,
            no_evict: false,
            wants_debugger: false,
            local_script: None,
            last_command: None,
            command_count: 0,
        }
    }

    #[inline]
    pub fn must_authenticate(&self, acl: &Acl) -> bool {
        !self.is_authenticated && !acl.default.is_open()
    }

    pub fn log_in(&mut self, account: Arc<Account>, is_authenticated: bool) {
        self.client.labels.lock().user = account.name.clone();
        (self.account, self.is_authenticated) = (account, is_authenticated);
    }

    #[inline]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    /// A command's flags, with those of the transaction that it would run.
    #[inline]
    pub fn needs(&self, command: &Command) -> Flags {
        if !command.flags.contains(RUNS_QUEUE) {
            return command.flags;
        }
        std::hint::cold_path();
        self.multi.iter().fold(command.flags, |flags, multi| flags | multi.flags)
    }

    /// Whether a command has a flag, and each of the transaction that it would run does too.
    pub fn all_have(&self, command: &Command, flag: Flags) -> bool {
        let multi = self.multi.iter().filter(|_| command.flags.contains(RUNS_QUEUE));
        let mut queued = multi.flat_map(|multi| &multi.queue);
        command.flags.contains(flag) && queued.all(|(command, _)| command.flags.contains(flag))
    }

    #[inline]
    pub fn would_queue(&self, command: &Command) -> bool {
        self.multi.is_some() && !command.flags.contains(NOT_QUEUED)
    }

    /// Whether ASKING came just before this command, or before the MULTI that it follows.
    pub fn is_asking(&self) -> bool {
        let since = 1 + u64::from(self.multi.is_some());
        self.asked_at.is_some_and(|count| count + since == self.command_count)
    }

    pub fn stop_tracking(&mut self, keyspace: &Keyspace) {
        (self.is_caching_reversed, self.prefix_bytes) = (false, 0);
        if std::mem::replace(&mut self.caching, Caching::Off) != Caching::Off {
            keyspace.tracking.set(self.client.id, None);
        }
    }

    #[inline]
    pub fn is_subscribed(&self) -> bool {
        self.subscriptions.iter().any(|names| !names.is_empty())
    }

    pub fn queued_bytes(&self) -> usize {
        self.multi.as_ref().map_or(0, |multi| multi.bytes)
    }

    /// The memory of what it has asked the server to remember, apart from a transaction.
    #[inline]
    fn registered_bytes(&self) -> usize {
        self.watches.heap_bytes()
            + self.subscription_bytes
            + self.prefix_bytes
            + self.label_bytes
            + self.waiter.as_ref().map_or(0, |waiter| waiter.heap_bytes())
    }

    /// Changes who the client says that it is.
    pub fn relabel(&mut self, change: impl FnOnce(&mut Labels)) {
        let labels = &mut self.client.labels.lock();
        change(labels);
        self.label_bytes =
            labels.name.len() + labels.library_name.len() + labels.library_version.len();
    }

    /// Moves messages, and the answer to a blocked command, to the end of the output.
    #[inline]
    pub fn collect_mail(&mut self, reply: &mut Reply) {
        if self.client.has_mail() {
            self.open_mail(reply);
        }
    }

    #[inline(never)]
    fn open_mail(&mut self, reply: &mut Reply) {
        let (closed_channels, end) = (self.client.take_closed_channels(), reply.len());
        if self.client.collect_mail(reply.buffer(), end) {
            self.waiter = None;
        }
        let subscribed = &mut self.subscriptions[Scope::ShardChannel as usize];
        for channel in closed_channels {
            if subscribed.remove(&channel) {
                self.subscription_bytes -= subscription_bytes(&channel);
                reply.push(3);
                reply.bulk("sunsubscribe");
                reply.bulk(channel);
                reply.count(subscribed.len());
            }
        }
    }

    /// Shows other connections what this one is doing.
    pub fn publish_activity(&self) -> Activity {
        let activity = self.activity();
        *self.client.activity.lock() = activity;
        activity
    }

    #[inline]
    pub fn activity(&self) -> Activity {
        Activity {
            database: self.database,
            protocol: self.protocol,
            is_monitor: self.is_monitor,
            is_replica: self.is_replica,
            is_primary: self.is_primary,
            is_paused: self.is_paused,
            subscriptions: self.subscriptions.each_ref().map(BTreeSet::len),
            watched_keys: self.watches.len(),
            queued_commands: self.multi.as_ref().map(|multi| multi.queue.len()),
            queued_bytes: self.queued_bytes(),
            registered_bytes: self.registered_bytes(),
            reads_replicas: self.reads_replicas,
            no_evict: self.no_evict,
            no_touch: !self.touches,
            last_command: self.last_command.map(|command| command.name),
            last_active: self.last_active,
            commands: self.command_count,
            traffic: self.traffic,
        }
    }

    pub fn end_multi(&mut self, keyspace: &Keyspace) {
        self.multi = None;
        self.watches.clear(keyspace, &self.client);
    }

    /// See [`Instance::withdraw`](super::Instance::withdraw).
    pub(super) fn withdraw(&mut self, keyspace: &Keyspace) {
        (self.is_replica, self.attachment) = (false, None);
        self.stop_tracking(keyspace);
        self.end_multi(keyspace);
        self.subscription_bytes = 0;
        for scope in Scope::ALL {
            for name in std::mem::take(&mut self.subscriptions[scope as usize]) {
                keyspace.pubsub.unsubscribe(scope, &name, self.client.id);
            }
        }
        if let Some(waiter) = &self.waiter {
            keyspace.interrupt(waiter, |_| ());
        }
    }
}

/// The commands queued since MULTI.
#[derive(Default)]
pub struct MultiQueue {
    pub queue: Vec<(&'static Command, OwnedRequest)>,
    /// The flags of all of them together.
    pub flags: Flags,
    pub bytes: usize,
    /// Whether a command was refused, so that EXEC must refuse all.
    pub is_spoiled: bool,
}

impl MultiQueue {
    pub fn push(&mut self, command: &'static Command, request: Request) {
        let queued = (command, request.to_owned());
        self.flags |= command.flags;
        self.bytes += size_of_val(&queued) + queued.1.heap_bytes();
        self.queue.push(queued);
    }
}

/// What CLIENT REPLY has asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplyMode {
    On,
    Off,
    SkipNext,
    SkipThis,
}

impl ReplyMode {
    pub fn is_silent(self) -> bool {
        self != Self::On
    }

    pub fn for_next_command(self) -> Self {
        match self {
            Self::SkipNext => Self::SkipThis,
            Self::SkipThis => Self::On,
            lasting => lasting,
        }
    }
}

/// Which reads CLIENT TRACKING follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    Off,
    EveryRead,
    OptIn,
    OptOut,
    /// None: the client hears of every key with one of its prefixes.
    Broadcast,
}

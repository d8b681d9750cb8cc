//! A connected client, as other connections see it: its status, and a mailbox to reach it by.

mod status;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

pub use status::{Activity, Endpoint, Labels, Traffic};

use crate::clock::UnixMillis;
use crate::resp::Protocol;

pub type ClientId = u64;

pub struct Client {
    pub id: ClientId,
    pub endpoint: Endpoint,
    pub connected_at: UnixMillis,
    pub labels: Mutex<Labels>,
    /// As of the end of the client's last batch of commands.
    pub activity: Mutex<Activity>,
    /// Set by whoever changes a key that the client watches.
    pub is_watch_broken: AtomicBool,
    mailbox: Mutex<Mailbox>,
    has_mail: AtomicBool,
    is_killed: AtomicBool,
    woken: Notify,
}

/// Encoded output from other threads, in the order in which it must be sent.
#[derive(Default)]
struct Mailbox {
    bytes: Vec<u8>,
    protocol: Protocol,
    has_answer: bool,
    /// Shard channels whose slots have left this node.
    closed_channels: Vec<Box<[u8]>>,
}

impl Client {
    pub fn new(id: ClientId, endpoint: Endpoint, now: UnixMillis) -> Self {
        Self {
            id,
            endpoint,
            connected_at: now,
            labels: Mutex::new(Labels {
                user: crate::acl::DEFAULT_USER.into(),
                ..Labels::default()
            }),
            activity: Mutex::new(Activity { last_active: now, ..Activity::default() }),
            is_watch_broken: AtomicBool::new(false),
            mailbox: Mutex::default(),
            has_mail: AtomicBool::new(false),
            is_killed: AtomicBool::new(false),
            woken: Notify::new(),
        }
    }

    /// Sends a message, given as a RESP2 array. In RESP3 it becomes a push.
    pub fn send_message(&self, array: &[u8]) {
        self.post(|mailbox| {
            mailbox.bytes.push(if mailbox.protocol == Protocol::Resp3 { b'>' } else { b'*' });
            mailbox.bytes.extend_from_slice(&array[1..]);
        });
    }

    /// Sends the reply to the command that the client is blocked in.
    pub fn send_answer(&self, reply: &[u8]) {
        self.post(|mailbox| {
            mailbox.bytes.extend_from_slice(reply);
            mailbox.has_answer = true;
        });
    }

    /// Sends a reply that no request asked for.
    pub fn send_raw(&self, reply: &[u8]) {
        self.post(|mailbox| mailbox.bytes.extend_from_slice(reply));
    }

    pub fn close_channel(&self, channel: &[u8]) {
        self.post(|mailbox| mailbox.closed_channels.push(channel.into()));
        self.wake();
    }

    pub fn take_closed_channels(&self) -> Vec<Box<[u8]>> {
        std::mem::take(&mut self.mailbox.lock().closed_channels)
    }

    /// How much has been sent to it that its socket has not taken yet.
    pub fn waiting_bytes(&self) -> usize {
        let posted = self.mailbox.lock().bytes.len();
        posted + self.activity.lock().traffic.unsent
    }

    pub fn protocol(&self) -> Protocol {
        self.mailbox.lock().protocol
    }

    pub fn set_protocol(&self, protocol: Protocol) {
        self.mailbox.lock().protocol = protocol;
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.has_mail.load(Ordering::Acquire)
    }

    /// Moves the mail into `output` at an offset, and says whether an answer was among it.
    pub fn collect_mail(&self, output: &mut Vec<u8>, offset: usize) -> bool {
        let mut mailbox = self.mailbox.lock();
        self.has_mail.store(!mailbox.closed_channels.is_empty(), Ordering::Relaxed);
        let mail = std::mem::take(&mut mailbox.bytes);
        let later_output = output.len() - offset;
        output.extend_from_slice(&mail);
        output[offset..].rotate_left(later_output);
        std::mem::take(&mut mailbox.has_answer)
    }

    #[inline]
    pub fn is_killed(&self) -> bool {
        self.is_killed.load(Ordering::Acquire)
    }

    /// Makes the client's connection look at its mailbox, its limits and its time-outs.
    pub fn wake(&self) {
        self.woken.notify_one();
    }

    pub async fn woken(&self) {
        self.woken.notified().await;
    }

    fn post(&self, write: impl FnOnce(&mut Mailbox)) {
        let mut mailbox = self.mailbox.lock();
        write(&mut mailbox);
        if !self.has_mail.load(Ordering::Relaxed) {
            self.has_mail.store(true, Ordering::Release);
            self.wake();
        }
    }
}

/// For the log, in the words of CLIENT LIST.
impl fmt::Display for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        const LONGEST_LABEL: usize = 128;
        let Self { id, endpoint: Endpoint { address, local_address, .. }, .. } = self;
        let command = self.activity.lock().last_command.unwrap_or("NULL");
        let labels = self.labels.lock();
        let (name, user, library) =
            (&labels.name, labels.user.escape_ascii(), &labels.library_name);
        write!(
            formatter,
            "id={id} addr={address} laddr={local_address} name={name:.LONGEST_LABEL$} \
             cmd={command} user={user} lib-name={library:.LONGEST_LABEL$}"
        )
    }
}

/// Every connected client.
#[derive(Default)]
pub struct Clients {
    by_id: Mutex<BTreeMap<ClientId, Arc<Client>>>,
    last_id: AtomicU64,
}

impl Clients {
    /// Adds a client, unless `most` are connected already.
    pub fn admit(&self, endpoint: Endpoint, now: UnixMillis, most: usize) -> Option<Arc<Client>> {
        let mut by_id = self.by_id.lock();
        if by_id.len() >= most {
            return None;
        }
        let client =
            Arc::new(Client::new(self.last_id.fetch_add(1, Ordering::Relaxed) + 1, endpoint, now));
        by_id.insert(client.id, client.clone());
        Some(client)
    }

    /// Takes a client off the list at once, and tells its connection to close.
    pub fn kill(&self, client: &Client) {
        self.by_id.lock().remove(&client.id);
        client.is_killed.store(true, Ordering::Release);
        client.wake();
    }

    pub fn get(&self, id: ClientId) -> Option<Arc<Client>> {
        self.by_id.lock().get(&id).cloned()
    }

    /// Of every client, as of the end of its last batch.
    pub fn for_each_activity(&self, mut visit: impl FnMut(&Activity)) {
        self.by_id.lock().values().for_each(|client| visit(&client.activity.lock()));
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Arc<Client>> {
        self.by_id.lock().values().cloned().collect()
    }
}

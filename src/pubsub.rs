//! Who is subscribed to what, and the delivery of messages to their mailboxes.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::HashMap;
use parking_lot::RwLock;

use crate::client::{Client, ClientId};
use crate::glob;
use crate::resp::Reply;

/// What a subscription names. Each scope has its own commands and its own names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Channel,
    Pattern,
    ShardChannel,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::ShardChannel];
}

pub struct Message {
    pub channel: Vec<u8>,
    pub payload: Vec<u8>,
    /// Whether it is for a shard channel, which patterns never match.
    pub is_sharded: bool,
}

pub type Subscription = (Scope, Box<[u8]>);
type Subscribers = BTreeMap<ClientId, Arc<Client>>;

/// A name is held by the session and by the server, which keeps a tree of its subscribers.
pub fn subscription_bytes(name: &[u8]) -> usize {
    const TREE_AND_MAP_BYTES: usize = 288;
    2 * crate::collections::size_class(name.len()) + TREE_AND_MAP_BYTES
}

#[derive(Default)]
pub struct PubSub {
    scopes: RwLock<[HashMap<Box<[u8]>, Subscribers>; 3]>,
}

impl PubSub {
    pub fn subscribe(&self, scope: Scope, name: &[u8], client: &Arc<Client>) {
        let names = &mut self.scopes.write()[scope as usize];
        names.entry(name.into()).or_default().insert(client.id, client.clone());
    }

    pub fn unsubscribe(&self, scope: Scope, name: &[u8], client: ClientId) {
        let names = &mut self.scopes.write()[scope as usize];
        let Some(subscribers) = names.get_mut(name) else { return };
        subscribers.remove(&client);
        if subscribers.is_empty() {
            names.remove(name);
        }
    }

    /// Ends every subscription to it, and tells the subscribers.
    pub fn close_shard_channel(&self, name: &[u8]) {
        let subscribers = self.scopes.write()[Scope::ShardChannel as usize].remove(name);
        subscribers.iter().flat_map(Subscribers::values).for_each(|it| it.close_channel(name));
    }

    /// The names that have a subscriber, and that `keep` accepts.
    pub fn names(&self, scope: Scope, keep: impl Fn(&[u8]) -> bool) -> Vec<Box<[u8]>> {
        self.scopes.read()[scope as usize].keys().filter(|name| keep(name)).cloned().collect()
    }

    /// What each subscriber listens to.
    pub fn subscriptions(&self) -> HashMap<ClientId, Vec<Subscription>> {
        let mut by_client = HashMap::<_, Vec<_>>::default();
        for (scope, names) in Scope::ALL.into_iter().zip(&*self.scopes.read()) {
            for (name, subscribers) in names {
                subscribers.keys().for_each(|&client| {
                    by_client.entry(client).or_default().push((scope, name.clone()))
                });
            }
        }
        by_client
    }

    pub fn name_count(&self, scope: Scope) -> usize {
        self.scopes.read()[scope as usize].len()
    }

    pub fn subscriber_count(&self, scope: Scope, name: &[u8]) -> usize {
        self.scopes.read()[scope as usize].get(name).map_or(0, Subscribers::len)
    }

    /// How many copies of a message would be delivered.
    pub fn receiver_count(&self, message: &Message) -> usize {
        let mut count = 0;
        self.for_each_audience(message, |_, subscribers| count += subscribers.len());
        count
    }

    pub fn deliver(&self, message: &Message) {
        self.for_each_audience(message, |heading, subscribers| {
            let mut encoded = Reply::default();
            encoded.array(heading.len() + 2);
            heading.iter().for_each(|word| encoded.bulk(word));
            encoded.bulk(&message.channel);
            encoded.bulk(&message.payload);
            subscribers.values().for_each(|client| client.send_message(encoded.bytes()));
        });
    }

    /// Visits each group that a message reaches, with the words that begin that group's copy.
    fn for_each_audience(&self, message: &Message, mut visit: impl FnMut(&[&[u8]], &Subscribers)) {
        let [channels, patterns, shard_channels] = &*self.scopes.read();
        let channel = &message.channel[..];
        if message.is_sharded {
            return shard_channels
                .get(channel)
                .into_iter()
                .for_each(|all| visit(&[b"smessage"], all));
        }
        channels.get(channel).into_iter().for_each(|all| visit(&[b"message"], all));
        for (pattern, all) in patterns.iter().filter(|(pattern, _)| glob::matches(pattern, channel))
        {
            visit(&[b"pmessage", pattern], all);
        }
    }
}

//! The model's keys, and the commands that need nothing else. Replies are in the notation of
//! [`Value`](crate::support::wire::Value).

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Display;

use super::plan::START_MILLIS;

/// Each key has a name of one letter, and always the same type.
pub type Key = char;

#[derive(Clone, Debug, Default, Hash, PartialEq, Eq)]
pub struct Database {
    strings: BTreeMap<Key, Counter>,
    lists: BTreeMap<Key, VecDeque<u64>>,
    sets: BTreeMap<Key, BTreeSet<u64>>,
    elapsed_millis: u64,
    /// The strings that have changed since this was last emptied. Only strings are watched.
    pub changed: Vec<Key>,
}

#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq)]
struct Counter {
    value: u64,
    deadline: Option<u64>,
}

impl Database {
    pub fn execute(&mut self, words: &[&str]) -> String {
        match *words {
            ["DBSIZE"] => (self.strings.len() + self.lists.len() + self.sets.len()).to_string(),
            ["EXISTS", ref names @ ..] => count(names, |name| self.has(key(name))),
            ["CLOCK", "ADVANCE", millis] => self.advance(number(millis)),

            ["GET", name] => self.get(name),
            ["MGET", ref names @ ..] => array(names.iter().map(|name| self.get(name))),
            ["SET", name, value, "PXAT", deadline] => {
                let deadline = Some(number(deadline));
                self.put(key(name), Counter { value: number(value), deadline });
                "OK".into()
            }
            ["SET" | "MSET", ref pairs @ ..] => {
                self.set_all(pairs);
                "OK".into()
            }
            ["MSETNX", ref pairs @ ..] => {
                let are_new = !pairs.iter().step_by(2).any(|name| self.has(key(name)));
                flag(are_new.then(|| self.set_all(pairs)).is_some())
            }
            ["INCR", name] => {
                let old = self.strings.get(&key(name)).copied().unwrap_or_default();
                self.put(key(name), Counter { value: old.value + 1, ..old });
                (old.value + 1).to_string()
            }
            ["DEL", ref names @ ..] => count(names, |name| self.take(key(name)).is_some()),
            ["RENAME", from, to] => {
                let renamed = self.take(key(from)).map(|counter| self.put(key(to), counter));
                renamed.map_or("-ERR no such key", |()| "OK").into()
            }
            ["PEXPIREAT", name, deadline] => self.set_deadline(key(name), Some(number(deadline))),
            ["PERSIST", name] => self.set_deadline(key(name), None),

            ["RPUSH", name, ref items @ ..] => {
                let list = self.lists.entry(key(name)).or_default();
                list.extend(items.iter().copied().map(number));
                list.len().to_string()
            }
            ["LPOP", name] => bulk(self.pop(key(name))),
            ["LMOVE", from, to, "LEFT", "RIGHT"] => bulk(self.move_item(key(from), key(to))),
            ["LRANGE", name, "0", "-1"] => {
                array(self.lists.get(&key(name)).into_iter().flatten().map(Some).map(bulk))
            }

            ["SADD", name, ref members @ ..] => {
                let set = self.sets.entry(key(name)).or_default();
                count(members, |member| set.insert(number(member)))
            }
            ["SMISMEMBER", name, ref members @ ..] => {
                let set = self.set(name);
                array(members.iter().map(|member| flag(set.contains(&number(member)))))
            }
            ["SMOVE", from, to, member] => {
                let mut source = self.set(from);
                let moved = source.take(&number(member));
                self.store(from, source);
                self.store(to, self.set(to).into_iter().chain(moved).collect());
                flag(moved.is_some())
            }
            ["SINTERSTORE", to, first, second] => {
                self.store(to, &self.set(first) & &self.set(second));
                self.set(to).len().to_string()
            }
            _ => panic!("the model lacks {words:?}"),
        }
    }

    pub fn pop(&mut self, key: Key) -> Option<u64> {
        let item = self.lists.get_mut(&key)?.pop_front();
        self.lists.retain(|_, list| !list.is_empty());
        item
    }

    pub fn move_item(&mut self, from: Key, to: Key) -> Option<u64> {
        self.pop(from).inspect(|&item| self.lists.entry(to).or_default().push_back(item))
    }

    pub fn has(&self, key: Key) -> bool {
        self.strings.contains_key(&key)
            || self.lists.contains_key(&key)
            || self.sets.contains_key(&key)
    }

    fn advance(&mut self, millis: u64) -> String {
        self.elapsed_millis += millis;
        let now = START_MILLIS + self.elapsed_millis;
        let expired =
            self.strings.extract_if(.., |_, it| it.deadline.is_some_and(|deadline| deadline < now));
        self.changed.extend(expired.map(|(key, _)| key));
        "OK".into()
    }

    fn get(&self, name: &str) -> String {
        bulk(self.strings.get(&key(name)).map(|counter| counter.value))
    }

    fn set_all(&mut self, pairs: &[&str]) {
        for pair in pairs.chunks(2) {
            self.put(key(pair[0]), Counter { value: number(pair[1]), deadline: None });
        }
    }

    fn set_deadline(&mut self, key: Key, deadline: Option<u64>) -> String {
        let old = self.strings.get(&key).copied().filter(|old| old.deadline.or(deadline).is_some());
        flag(old.map(|old| self.put(key, Counter { deadline, ..old })).is_some())
    }

    fn put(&mut self, key: Key, counter: Counter) {
        self.strings.insert(key, counter);
        self.changed.push(key);
    }

    fn take(&mut self, key: Key) -> Option<Counter> {
        self.strings.remove(&key).inspect(|_| self.changed.push(key))
    }

    fn set(&self, name: &str) -> BTreeSet<u64> {
        self.sets.get(&key(name)).cloned().unwrap_or_default()
    }

    fn store(&mut self, name: &str, set: BTreeSet<u64>) {
        self.sets.insert(key(name), set);
        self.sets.retain(|_, set| !set.is_empty());
    }
}

pub fn key(name: &str) -> Key {
    name.parse().unwrap()
}

pub fn bulk(text: Option<impl Display>) -> String {
    text.map_or("nil".into(), |text| format!("\"{text}\""))
}

pub fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

fn number(word: &str) -> u64 {
    word.parse().unwrap()
}

fn flag(is_set: bool) -> String {
    u8::from(is_set).to_string()
}

fn count(words: &[&str], mut counts: impl FnMut(&str) -> bool) -> String {
    words.iter().filter(|word| counts(word)).count().to_string()
}

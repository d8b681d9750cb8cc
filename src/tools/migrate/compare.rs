//! Compares the two sides key by key, while the source is being written to.
//!
//! Two servers DUMP one value as different bytes, so each payload is decoded and its digest taken.
//! A key that seems to differ may only have been written to. It is looked at again once the target
//! has caught up, and at last under WATCH, which tells a busy key from a wrong one.

use std::collections::BTreeSet;

use super::dumps::{self, BATCH, Dump};
use super::pair::Pair;
use super::progress::Progress;
use crate::commands::Digest;
use crate::config::Config;
use crate::persistence::records::payload::{self, Payload};
use crate::server::{directives, module_types};
use crate::tools::Result;
use crate::tools::remote::{Connection, Value, request};
use crate::tools::text::{say, shortened};
use crate::values::ModuleType;

const MOST_NAMED: u64 = 10;
/// Suspects are gathered, so that one wait for the target serves many.
const MOST_SUSPECTS: usize = 1000;

struct Comparison {
    is_replicating: bool,
    config: Config,
    module_types: Vec<&'static ModuleType>,
    suspects: BTreeSet<Vec<u8>>,
    database: u64,
    seen: u64,
    busy: u64,
    different: u64,
}

pub fn compare(pair: &mut Pair, is_replicating: bool) -> Result {
    let mut comparison = Comparison {
        is_replicating,
        config: Config::new(directives()),
        module_types: module_types(),
        suspects: BTreeSet::new(),
        database: 0,
        seen: 0,
        busy: 0,
        different: 0,
    };
    let (source, target) = pair.info("keyspace")?;
    let databases = source.databases().into_iter().chain(target.databases());
    for database in BTreeSet::from_iter(databases.map(|(database, _)| database)) {
        comparison.database = database;
        comparison.compare_database(pair, source.keys())?;
    }
    let Comparison { seen, busy, different, .. } = comparison;
    say(format!("Compared {seen} keys: {different} differ, {busy} changed too often to tell"));
    if different > 0 { Err("the two sides differ".into()) } else { compare_functions(pair) }
}

impl Comparison {
    fn compare_database(&mut self, pair: &mut Pair, total: u64) -> Result {
        let (progress, mut cursor) = (Progress, Some(0));
        pair.source.select(self.database)?;
        pair.target.select(self.database)?;
        while let Some(keys) = pair.source.next_page(&mut cursor, BATCH)? {
            self.seen += keys.len() as u64;
            let unequal = self.unequal(pair, &keys)?;
            self.suspect(pair, unequal)?;
            progress.show("comparing", self.seen, total);
        }
        // Keys that only the target has.
        let (mut cursor, mut seen) = (Some(0), 0);
        while let Some(keys) = pair.target.next_page(&mut cursor, BATCH)? {
            seen += keys.len() as u64;
            let found = pair.source.pipeline(keys.iter().map(|key| request("EXISTS", &[key])))?;
            let absent = keys.into_iter().zip(found).filter(|(_, it)| it.integer() != Some(1));
            self.suspect(pair, absent.map(|(key, _)| key).collect())?;
            progress.show("looking for surplus keys", seen, total);
        }
        self.settle(pair)
    }

    fn suspect(&mut self, pair: &mut Pair, keys: Vec<Vec<u8>>) -> Result {
        self.suspects.extend(keys);
        if self.suspects.len() < MOST_SUSPECTS { Ok(()) } else { self.settle(pair) }
    }

    fn settle(&mut self, pair: &mut Pair) -> Result {
        let suspects = Vec::from_iter(std::mem::take(&mut self.suspects));
        for batch in suspects.chunks(BATCH as usize) {
            for key in self.unequal_after_catching_up(pair, batch)? {
                pair.source.call("WATCH", &[&key])?;
                let keys = self.unequal_after_catching_up(pair, std::slice::from_ref(&key))?;
                pair.source.call("MULTI", &[])?;
                let was_written = pair.source.call("EXEC", &[])? == Value::Nil;
                if keys.is_empty() {
                    continue;
                } else if was_written && self.is_replicating {
                    self.busy += 1;
                    continue;
                }
                self.different += 1;
                if self.different <= MOST_NAMED {
                    say(format!("Differs: db {}, {}", self.database, shortened(&key)));
                }
            }
        }
        Ok(())
    }

    fn unequal(&self, pair: &mut Pair, keys: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        let originals = dumps::read(&mut pair.source, keys)?;
        self.unlike(originals, &mut pair.target, keys)
    }

    fn unequal_after_catching_up(&self, pair: &mut Pair, keys: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        let originals = dumps::read(&mut pair.source, keys)?;
        if self.is_replicating {
            pair.catch_up()?;
        }
        self.unlike(originals, &mut pair.target, keys)
    }

    fn unlike(
        &self,
        originals: Vec<Option<Dump>>,
        target: &mut Connection,
        keys: &[Vec<u8>],
    ) -> Result<Vec<Vec<u8>>> {
        let mut unequal = Vec::new();
        for ((key, original), copy) in keys.iter().zip(originals).zip(dumps::read(target, keys)?) {
            let is_equal = match (&original, &copy) {
                _ if original == copy => true,
                (Some(original), Some(copy)) => {
                    original.deadline == copy.deadline
                        && self.digest(key, original)? == self.digest(key, copy)?
                }
                _ => false,
            };
            if !is_equal {
                unequal.push(key.clone());
            }
        }
        Ok(unequal)
    }

    fn digest(&self, key: &[u8], dump: &Dump) -> Result<(Digest, Option<Vec<u8>>)> {
        let unreadable = |why| format!("the key {} cannot be compared: {why}", shortened(key));
        let payload = Payload::verify(&dump.payload);
        let payload = payload.ok_or_else(|| unreadable("its format is unknown".into()))?;
        let entry = payload.entry(key, None, &self.config, &self.module_types, 0);
        let entry = entry.map_err(|problem| unreadable(problem.to_string()))?;
        // A digest leaves out what a module's value holds. A document has one stored form, which
        // can stand in. The other types' forms depend on chance or on their history.
        let is_document = entry.kind().name() == "ReJSON-RL";
        Ok((Digest::of_value(&entry), is_document.then(|| payload::of_value(&entry, &self.config))))
    }
}

fn compare_functions(pair: &mut Pair) -> Result {
    let libraries = |server: &mut Connection| -> Result<BTreeSet<Vec<u8>>> {
        let list = server.attempt("FUNCTION LIST WITHCODE", &[])?;
        Ok(list.items().iter().map(|it| it.field("library_code").bytes().into()).collect())
    };
    if libraries(&mut pair.source)?.is_subset(&libraries(&mut pair.target)?) {
        Ok(())
    } else {
        Err("the target lacks a library of functions that the source has".into())
    }
}

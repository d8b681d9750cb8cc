//! FT.SPELLCHECK, and the dictionaries that it can take words from or leave alone.

use std::collections::{BTreeMap, BTreeSet};

use super::options::{Profile, QueryOptions};
use super::{changing, journal_as, reading, unknown_index};
use crate::engine::prelude::*;
use crate::modules::search::arguments::{Operands, unknown_argument};
use crate::modules::search::definition::TextFields;
use crate::modules::search::indexing::{Search, View};
use crate::modules::search::matching::Matcher;
use crate::modules::search::query::Kind;
use crate::modules::search::text::{Variant, edits_between};

pub fn commands() -> Vec<Command> {
    vec![
        reading("ft.spellcheck", -3, spellcheck)
            .since("1.4.0")
            .syntax(
                "index query [DISTANCE distance:int] \
                 [(TERMS (INCLUDE|EXCLUDE dictionary))...] [DIALECT dialect:int]",
            )
            .summary("Suggests corrections for the words of a query that are not in an index."),
        changing("ft.dictadd", -3, dictadd)
            .also(DENYOOM)
            .since("1.4.0")
            .syntax("dict term...")
            .summary("Adds words to a dictionary."),
        changing("ft.dictdel", -3, dictdel)
            .since("1.4.0")
            .syntax("dict term...")
            .summary("Removes words from a dictionary."),
        Command::new("ft.dictdump", 2, READONLY | ALL_SHARDS, dictdump)
            .since("1.4.0")
            .syntax("dict")
            .summary("Lists the words of a dictionary."),
    ]
}

fn dictadd(call: &mut Call) -> Result {
    edit_dictionary(call, "FT.DICTADD", |words, word| words.insert(word.into()))
}

fn dictdel(call: &mut Call) -> Result {
    edit_dictionary(call, "FT.DICTDEL", BTreeSet::remove)
}

/// `edit` says whether it changed anything.
fn edit_dictionary(
    call: &mut Call,
    command: &str,
    edit: fn(&mut BTreeSet<Vec<u8>>, &[u8]) -> bool,
) -> Result {
    let (name, mut dictionaries) = (call.args.bytes()?, Search::of(call.txn).dictionaries.write());
    let mut words = dictionaries.remove(name).unwrap_or_default();
    let changed = call.args.rest().filter(|word| edit(&mut words, word)).count();
    dictionaries.extend((!words.is_empty()).then(|| (name.into(), words)));
    if changed > 0 {
        journal_as(call, command);
    }
    call.reply.count(changed);
    Ok(())
}

fn dictdump(call: &mut Call) -> Result {
    let (dictionaries, none) = (Search::of(call.txn).dictionaries.read(), BTreeSet::new());
    let words = dictionaries.get(call.args.bytes()?).unwrap_or(&none);
    call.reply.set(words.len());
    words.iter().for_each(|word| call.reply.bulk(word));
    Ok(())
}

fn spellcheck(call: &mut Call) -> Result {
    let (index, text, mut options) =
        (call.args.bytes()?, call.args.bytes()?, QueryOptions::new(call));
    let (mut distance, mut included, mut excluded) = (1, BTreeSet::new(), BTreeSet::new());
    while let Some(option) = call.args.option() {
        match &*option {
            b"DISTANCE" => {
                let error = Error::new(
                    "bad distance given, distance must be a natural number between 1 to 4",
                );
                distance = call
                    .args
                    .count_of("DISTANCE")
                    .ok()
                    .filter(|it| (1..=4).contains(it))
                    .ok_or(error)?;
            }
            b"TERMS" => {
                let includes =
                    call.args.choice_of("TERMS", &[("INCLUDE", true), ("EXCLUDE", false)])?;
                let (name, dictionaries) =
                    (call.args.word_of("TERMS")?, Search::of(call.txn).dictionaries.read());
                let words = dictionaries
                    .get(name)
                    .ok_or_else(|| Error::quoting("Dict does not exist: ", name, ""))?;
                if includes { &mut included } else { &mut excluded }.extend(words.iter().cloned());
            }
            b"DIALECT" | b"PARAMS" | b"TIMEOUT" => {
                options.parse_option(&option, &mut call.args)?;
            }
            _ => return Err(unknown_argument(option.original)),
        }
    }
    View::query(call, index, unknown_index, |call, view| {
        let (query, mut words) =
            (options.parse_query(text, view, &mut Profile::default())?, Vec::new());
        query.filter.walk(&mut |clause| {
            if let Kind::Word { word, fields, .. } = &clause.kind {
                words.push((&word[..], *fields));
            }
        });
        let (corrections, _) =
            options.with_matcher(view, false, &mut Profile::default(), |matcher| {
                // As in Redis, a word in any field is spelt right, whichever the query names.
                let is_known = |word: &[u8]| {
                    matcher.store.terms.dictionary.id_of(word).is_some() || excluded.contains(word)
                };
                let correct = |(word, fields)| {
                    Ok((word, corrections(matcher, word, fields, distance, &included)?))
                };
                let unknown = words.into_iter().filter(|(word, _)| !is_known(word));
                unknown.map(correct).collect::<Result<Vec<_>>>()
            })?;
        write_corrections(call.reply, &corrections);
        Ok(())
    })
}

/// Each with the share of the documents that have it in any field, the commonest first.
type Corrections = Vec<(Vec<u8>, f64)>;

/// An indexed word is suggested only if it is in one of the `fields`.
fn corrections(
    matcher: Matcher,
    word: &[u8],
    fields: TextFields,
    distance: usize,
    included: &BTreeSet<Vec<u8>>,
) -> Result<Corrections> {
    let (dictionary, mut found) = (&matcher.store.terms.dictionary, BTreeMap::new());
    let indexed = dictionary.with_prefix(b"").filter(|(term, _)| Variant::of(term).is_none());
    let indexed = indexed.map(|(term, id)| (term, Some(id)));
    let others = included.iter().filter(|it| dictionary.id_of(it).is_none());
    for (candidate, id) in others.map(|it| (&it[..], None)).chain(indexed) {
        matcher.timer.spend(word.len() + candidate.len())?;
        if edits_between(word, candidate, distance).is_none() {
            continue;
        }
        let share = match id {
            Some(id) if !matcher.occurs_in(id, fields)? => continue,
            Some(id) => dictionary[id].len() as f64 / matcher.store.documents.len() as f64,
            None => 0.0,
        };
        found.insert(candidate.to_vec(), share);
    }
    let mut found = Vec::from_iter(found);
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(found)
}

fn write_corrections(reply: &mut Reply, words: &[(&[u8], Corrections)]) {
    let is_resp3 = reply.is_resp3();
    if is_resp3 {
        reply.map(1);
        reply.simple("results");
        reply.map(words.len());
    } else {
        reply.array(words.len());
    }
    for (word, corrections) in words {
        if !is_resp3 {
            reply.array(3);
            reply.simple("TERM");
        }
        reply.bulk(word);
        reply.array(corrections.len());
        for (correction, share) in corrections {
            reply.map(1);
            if is_resp3 {
                reply.bulk(correction);
            }
            reply.double(*share);
            if !is_resp3 {
                reply.bulk(correction);
            }
        }
    }
}

//! Commands for keys of suggestions.

use crate::engine::prelude::*;
use crate::modules::search::arguments::{Operands, unknown_argument};
use crate::modules::search::suggestions::{Suggestion, Suggestions};

pub fn commands() -> Vec<Command> {
    let define = |name, arity, flags, key_flags, handler| {
        Command::new(name, arity, flags, handler).key(1, key_flags).since("1.0.0")
    };
    vec![
        define("ft.sugadd", -4, WRITE | DENYOOM, RW | UPDATE, sugadd)
            .syntax("key string score:float [INCR] [PAYLOAD payload]")
            .summary("Adds a suggestion, and returns how many there are."),
        define("ft.sugget", -3, READONLY, RO | ACCESS, sugget)
            .syntax("key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [MAX max:int]")
            .summary("Returns the best suggestions that begin with a prefix."),
        define("ft.sugdel", 3, WRITE, RW | DELETE, sugdel)
            .syntax("key string")
            .summary("Removes a suggestion."),
        define("ft.suglen", 2, READONLY, RO, suglen)
            .syntax("key")
            .summary("Counts the suggestions in a key."),
    ]
}

fn sugadd(call: &mut Call) -> Result {
    const BAD_SCORE: Error = Error::new("ERR invalid score");
    let (key, text, score) =
        (call.args.key()?, call.args.bytes()?, call.args.double_or(BAD_SCORE)? as f32);
    let (mut adds, mut payload) = (false, None);
    while let Some(option) = call.args.option() {
        match &*option {
            b"INCR" => adds = true,
            b"PAYLOAD" => payload = Some(call.args.word_of("PAYLOAD")?),
            _ => return Err(unknown_argument(option.original)),
        }
    }
    call.txn.write(key, |handle| {
        let suggestions = handle.get_or_create::<Suggestions>()?;
        if text.is_empty() {
            call.reply.count(suggestions.len());
            return Ok(());
        }
        let old = suggestions.remove(text).unwrap_or_default();
        // The sum of opposite infinities would be no number.
        let sum = Some(old.score + score).filter(|sum| adds && !sum.is_nan());
        suggestions.insert(
            text,
            Suggestion {
                score: sum.unwrap_or(score),
                payload: payload.map_or(old.payload, Vec::from),
            },
        );
        call.reply.count(suggestions.len());
        handle.changed(Change::Unannounced);
        Ok(())
    })
}

fn sugget(call: &mut Call) -> Result {
    let (key, prefix) = (call.args.key()?, call.args.bytes()?);
    let (mut is_fuzzy, mut with_scores, mut with_payloads, mut most) = (false, false, false, 5);
    while let Some(option) = call.args.option() {
        match &*option {
            b"FUZZY" => is_fuzzy = true,
            b"WITHSCORES" => with_scores = true,
            b"WITHPAYLOADS" => with_payloads = true,
            b"MAX" => most = call.args.positive_of("MAX")?,
            _ => return Err(unknown_argument(option.original)),
        }
    }
    let suggestions = call.txn.read::<Suggestions>(key)?;
    let mut found =
        Vec::from_iter(suggestions.into_iter().flat_map(|it| it.completing(prefix, is_fuzzy)));
    found.sort_by(|a, b| b.2.total_cmp(&a.2));
    found.truncate(most);
    call.reply.array(found.len() * (1 + usize::from(with_scores) + usize::from(with_payloads)));
    for (text, Suggestion { payload, .. }, score) in found {
        call.reply.bulk(text);
        if with_scores {
            call.reply.double(score.into());
        }
        if with_payloads {
            call.reply.bulk_or_null(Some(payload).filter(|it| !it.is_empty()));
        }
    }
    Ok(())
}

fn sugdel(call: &mut Call) -> Result {
    let (key, text) = (call.args.key()?, call.args.bytes()?);
    call.txn.write(key, |handle| {
        let left = handle.get::<Suggestions>()?.and_then(|it| it.remove(text).map(|_| it.len()));
        if left == Some(0) {
            handle.clear();
        }
        if left.is_some() {
            handle.changed(Change::Unannounced);
        }
        call.reply.integer(left.is_some());
        Ok(())
    })
}

fn suglen(call: &mut Call) -> Result {
    call.reply.count(call.txn.read(call.args.key()?)?.map_or(0, Suggestions::len));
    Ok(())
}

//! What every read shares. It is tried under its locks with a brief budget. If that runs out, it
//! begins again on a clone of the document, with the full budget and no lock.

use super::document_in;
use crate::engine::prelude::*;
use crate::modules::json::{Budget, Document, Node};

/// Gives `answer` the root of the key's document, if there is one.
#[inline]
pub fn read(
    call: &mut Call,
    key: &[u8],
    answer: impl Fn(Option<Node>, &mut Budget, &mut Reply) -> Result,
) -> Result {
    let document = document_in(call.txn.read_entry(key))?;
    let root = document.map(Document::root);
    if let Some(outcome) = briefly(call.reply, |budget, reply| answer(root, budget, reply)) {
        return outcome;
    }
    let document = document.cloned();
    call.release_locks();
    let mut budget = Budget::for_bytes(document.iter().map(Document::heap_bytes).sum());
    answer(document.as_ref().map(Document::root), &mut budget, call.reply)
}

/// As [`read`], for each key in turn. One of another type counts as missing.
pub fn read_each(
    call: &mut Call,
    keys: Args,
    answer: impl Fn(Option<Node>, &mut Budget, &mut Reply) -> Result,
) -> Result {
    let answer_all = |documents: &[Option<&Document>], budget: &mut Budget, reply: &mut Reply| {
        documents
            .iter()
            .try_for_each(|document| answer(document.map(Document::root), budget, reply))
    };
    let entries = call.txn.read_entries(keys).into_iter();
    let documents = Vec::from_iter(entries.map(|entry| entry?.downcast::<Document>()));
    if let Some(outcome) =
        briefly(call.reply, |budget, reply| answer_all(&documents, budget, reply))
    {
        return outcome;
    }
    let clones = Vec::from_iter(documents.iter().map(|document| document.cloned()));
    call.release_locks();
    let mut budget = Budget::for_bytes(clones.iter().flatten().map(Document::heap_bytes).sum());
    answer_all(&Vec::from_iter(clones.iter().map(Option::as_ref)), &mut budget, call.reply)
}

/// `None`, and no reply, if the budget ran out.
#[inline]
fn briefly(
    reply: &mut Reply,
    answer: impl FnOnce(&mut Budget, &mut Reply) -> Result,
) -> Option<Result> {
    let (start, mut budget) = (reply.len(), Budget::BRIEF);
    let outcome = answer(&mut budget, reply);
    if budget.is_spent() {
        reply.truncate(start);
        return None;
    }
    Some(outcome)
}

//! ZSCAN.

use crate::commands::common::scan::{self, ScanOptions};
use crate::engine::prelude::*;
use crate::number::{DoubleText, with_digits};
use crate::values::SortedSet;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("zscan", -3, READONLY, zscan)
            .key(1, RO | ACCESS)
            .tips("nondeterministic_output")
            .since("2.8.0")
            .syntax("key cursor:int [MATCH pattern:pattern] [COUNT count:int]")
            .summary("Returns members with their scores, a page at a time."),
    ]
}

fn zscan(call: &mut Call) -> Result {
    let (key, cursor) = (call.args.key()?, scan::cursor(&mut call.args)?);
    let Some(set) = call.txn.read::<SortedSet>(key)? else {
        scan::reply_with_page(call.reply, |_| (0, 0));
        return Ok(());
    };
    let options = ScanOptions::parse(&mut call.args, call.command)?;
    scan::reply_with_page(call.reply, |page| {
        let mut strings = 0;
        let next = set.scan_page(cursor, options.count, |(member, score)| {
            if options.matches(&member) {
                page.bulk(member);
                match set {
                    SortedSet::Flat(_) => page.bulk(&*DoubleText::new(score)),
                    // Redis writes the scores of a large set so here, and nowhere else.
                    SortedSet::Indexed(_) => page.bulk(with_digits(score, 17)),
                }
                strings += 2;
            }
        });
        (next, strings)
    });
    Ok(())
}

//! XTRIM, and the options that XADD shares with it.

use super::{REFERENCE_KEYWORDS, count_or_all, eat_references, ids};
use crate::engine::prelude::*;
use crate::keyspace::{KeyHandle, Source};
use crate::values::Stream;
use crate::values::stream::{References, Threshold, Trim};

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("xtrim", -4, WRITE, xtrim)
            .key(1, RW | DELETE)
            .tips("nondeterministic_output")
            .since("5.0.0")
            .syntax("key ((MAXLEN|MINID) [=|~] threshold [LIMIT count:int] [KEEPREF|DELREF|ACKED])")
            .summary("Removes a stream's oldest entries."),
    ]
}

fn xtrim(call: &mut Call) -> Result {
    let (key, mut options) = (call.args.key()?, TrimOptions::default());
    while options.eat(&mut call.args)? {}
    call.args.end()?;
    if options.threshold.is_none() && options.limit.is_none_or(|limit| limit == 0) {
        return Err(syntax_error("XTRIM must be called with a trimming strategy"));
    }
    let trimming = options.finish(call)?.ok_or(Error::SYNTAX)?;
    call.reply.count(call.txn.write(key, |handle| trimming.apply(handle))?);
    Ok(())
}

#[derive(Default)]
pub struct TrimOptions {
    threshold: Option<Threshold>,
    is_approximate: bool,
    limit: Option<i64>,
    references: Option<References>,
}

impl TrimOptions {
    /// Reads the next option if it is one of these, and says whether it did.
    #[inline]
    pub fn eat(&mut self, args: &mut Args) -> Result<bool> {
        let has_value = args.len() > 1;
        if has_value && args.eat("MAXLEN") {
            self.begin_threshold(args)?;
            let length = usize::try_from(args.integer()?);
            let length = length.or(Err(Error::new("ERR The MAXLEN argument must be >= 0.")))?;
            self.threshold = Some(Threshold::Length(length));
        } else if has_value && args.eat("MINID") {
            self.begin_threshold(args)?;
            self.threshold = Some(Threshold::LowestId(ids::parse(args.bytes()?)?));
        } else if has_value && args.eat("LIMIT") {
            if *self.limit.insert(args.integer()?) < 0 {
                return Err(Error::new("ERR The LIMIT argument must be >= 0."));
            }
        } else {
            return Ok(eat_references(args, &mut self.references));
        }
        Ok(true)
    }

    fn begin_threshold(&mut self, args: &mut Args) -> Result {
        if self.threshold.is_some() {
            return Err(syntax_error(
                "MAXLEN and MINID options at the same time are not compatible",
            ));
        }
        if args.len() > 1 && !args.eat("=") {
            self.is_approximate = args.eat("~");
        }
        Ok(())
    }

    #[inline]
    pub fn finish(self, call: &Call) -> Result<Option<Trimming>> {
        let Self { threshold, is_approximate, limit, references } = self;
        let most_entries = match (limit, is_approximate) {
            (Some(1..), _) if threshold.is_none() => {
                return Err(syntax_error(
                    "LIMIT cannot be used without specifying a trimming strategy",
                ));
            }
            // Redis journals `~` as `=`, with the threshold that it reached, and leaves LIMIT in.
            (Some(_), false) if call.txn.source() != Source::Clients => usize::MAX,
            (Some(_), false) => {
                return Err(syntax_error("LIMIT cannot be used without the special ~ option"));
            }
            (Some(limit), true) => count_or_all(limit),
            (None, true) => default_limit(call.txn.config().streams.block_entries),
            (None, false) => usize::MAX,
        };
        Ok(threshold.map(|threshold| Trimming {
            trim: Trim { threshold, is_approximate, most_entries },
            references: references.unwrap_or(References::Keep),
        }))
    }
}

/// An approximate trim stops after a hundred blocks' worth, so that it never holds a shard for long.
fn default_limit(block_entries: usize) -> usize {
    if block_entries == 0 { 10_000 } else { block_entries.saturating_mul(100).min(1_000_000) }
}

fn syntax_error(reason: &str) -> Error {
    format!("ERR syntax error, {reason}").into()
}

pub struct Trimming {
    trim: Trim,
    references: References,
}

impl Trimming {
    /// Returns the number of entries removed. The journal says how far the trim got, which
    /// depends on where the blocks end.
    pub fn apply(self, handle: &mut KeyHandle) -> Result<usize> {
        let (key, Some(stream)) = (handle.key(), handle.get::<Stream>()?) else { return Ok(0) };
        let trimmed = stream.trim(self.trim, self.references);
        if trimmed.count > 0 {
            handle.changed(Event::stream("xtrim").times(trimmed.count));
            handle.journal(|effect| {
                let effect = match trimmed.through.next() {
                    Some(lowest) => {
                        effect.word("XTRIM").word(key).word("MINID").word(lowest.text())
                    }
                    None => effect.word("XTRIM").word(key).word("MAXLEN").number(0),
                };
                // KEEPREF is the default, and Valkey does not know the word.
                let chosen = REFERENCE_KEYWORDS
                    .iter()
                    .find(|(_, choice)| *choice == self.references && *choice != References::Keep);
                effect.words(chosen.map(|(word, _)| word))
            });
        }
        Ok(trimmed.count)
    }
}

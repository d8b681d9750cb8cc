//! LCS: the longest common subsequence of two strings.

use crate::engine::prelude::*;

pub fn commands() -> Vec<Command> {
    vec![
        Command::new("lcs", -3, READONLY, lcs)
            .keys(1, 2, 1, RO | ACCESS)
            .since("7.0.0")
            .syntax("key1:key key2:key [LEN] [IDX] [MINMATCHLEN min-match-len:int] [WITHMATCHLEN]")
            .summary("Finds the longest subsequence that two strings share."),
    ]
}

fn lcs(call: &mut Call) -> Result {
    let keys = call.args.split_off(2).ok_or(Error::SYNTAX)?;
    let most_bytes = call.txn.config().longest_bulk;
    let texts = call
        .txn
        .read_strings(keys)
        .map_err(|_| Error::new("ERR The specified keys must contain string values"))?;
    let (first, second) = (texts[0].unwrap_or_default(), texts[1].unwrap_or_default());

    let (mut wants_length, mut wants_runs, mut wants_run_lengths, mut shortest_run) =
        (false, false, false, 0);
    while let Some(option) = call.args.option() {
        match &*option {
            b"LEN" => wants_length = true,
            b"IDX" => wants_runs = true,
            b"WITHMATCHLEN" => wants_run_lengths = true,
            b"MINMATCHLEN" => shortest_run = call.args.integer()?.max(0) as usize,
            _ => return Err(Error::SYNTAX),
        }
    }
    if wants_length && wants_runs {
        return Err(Error::new(
            "ERR If you want both the length and indexes, please just use IDX.",
        ));
    }
    if (first.len() + 1).saturating_mul(second.len() + 1).saturating_mul(size_of::<u32>())
        > most_bytes
    {
        return Err(Error::new(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }

    let runs = common_runs(first, second);
    let length = runs.iter().map(|run| run.len).sum();
    if wants_length {
        call.reply.count(length);
    } else if wants_runs {
        let shown = Vec::from_iter(runs.iter().filter(|run| run.len >= shortest_run));
        call.reply.map(2);
        call.reply.bulk("matches");
        call.reply.array(shown.len());
        shown.iter().for_each(|run| run.reply(call.reply, wants_run_lengths));
        call.reply.bulk("len");
        call.reply.count(length);
    } else {
        call.reply.bulk(Vec::from_iter(
            runs.iter().rev().flat_map(|run| &first[run.starts[0]..][..run.len]).copied(),
        ));
    }
    Ok(())
}

/// A stretch of the subsequence that is unbroken in both strings.
struct Match {
    starts: [usize; 2],
    len: usize,
}

impl Match {
    fn reply(&self, reply: &mut Reply, with_length: bool) {
        reply.array(2 + usize::from(with_length));
        for start in self.starts {
            reply.array(2);
            reply.count(start);
            reply.count(start + self.len - 1);
        }
        if with_length {
            reply.count(self.len);
        }
    }
}

/// The runs of one longest common subsequence, the last first.
fn common_runs(first: &[u8], second: &[u8]) -> Vec<Match> {
    // `lengths[cell(i, j)]` is the answer's length for the first `i` and `j` bytes.
    let cell = |i: usize, j: usize| i * (second.len() + 1) + j;
    let mut lengths = vec![0u32; cell(first.len(), second.len()) + 1];
    for (i, a) in first.iter().enumerate() {
        for (j, b) in second.iter().enumerate() {
            lengths[cell(i + 1, j + 1)] = if a == b {
                lengths[cell(i, j)] + 1
            } else {
                lengths[cell(i, j + 1)].max(lengths[cell(i + 1, j)])
            };
        }
    }

    let mut runs = Vec::new();
    let (mut i, mut j) = (first.len(), second.len());
    while i > 0 && j > 0 {
        let len = first[..i]
            .iter()
            .rev()
            .zip(second[..j].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        if len > 0 {
            (i, j) = (i - len, j - len);
            runs.push(Match { starts: [i, j], len });
        } else if lengths[cell(i - 1, j)] > lengths[cell(i, j - 1)] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    runs
}

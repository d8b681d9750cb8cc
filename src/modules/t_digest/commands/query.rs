//! Commands that ask about a digest.

use super::NO_KEY;
use crate::engine::prelude::*;
use crate::modules::t_digest::digest::{Centroid, Digest};
use crate::modules::t_digest::distribution::Distribution;
use crate::number::{parse_double, parse_integer};

pub fn commands() -> Vec<Command> {
    let define =
        |name, arity, handler| Command::new(name, arity, READONLY, handler).key(1, RO | ACCESS);
    vec![
        define("tdigest.min", 2, |call| extreme(call, End::Least))
            .syntax("key")
            .summary("Returns the least value in a t-digest."),
        define("tdigest.max", 2, |call| extreme(call, End::Greatest))
            .syntax("key")
            .summary("Returns the greatest value in a t-digest."),
        define("tdigest.quantile", -3, quantile)
            .syntax("key quantile:float...")
            .summary("Estimates the values below which given shares of a t-digest lie."),
        define("tdigest.cdf", -3, cdf)
            .syntax("key value:float...")
            .summary("Estimates the shares of a t-digest that lie below given values."),
        define("tdigest.rank", -3, |call| rank(call, End::Least))
            .syntax("key value:float...")
            .summary("Estimates how many values of a t-digest are less than given ones."),
        define("tdigest.revrank", -3, |call| rank(call, End::Greatest))
            .syntax("key value:float...")
            .summary("Estimates how many values of a t-digest are greater than given ones."),
        define("tdigest.byrank", -3, |call| by_rank(call, End::Least))
            .syntax("key rank:int...")
            .summary("Estimates the values of a t-digest at given ranks from the least."),
        define("tdigest.byrevrank", -3, |call| by_rank(call, End::Greatest))
            .syntax("key rank:int...")
            .summary("Estimates the values of a t-digest at given ranks from the greatest."),
        define("tdigest.trimmed_mean", 4, trimmed_mean)
            .syntax("key low:float high:float")
            .summary("Estimates the mean of a t-digest's values between two quantiles."),
        define("tdigest.info", 2, info).syntax("key").summary("Describes a t-digest."),
    ]
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Least,
    Greatest,
}

fn extreme(call: &mut Call, end: End) -> Result {
    let digest = call.txn.read::<Digest>(call.args.key()?)?.ok_or(NO_KEY)?;
    call.reply.double(match end {
        _ if digest.centroids.is_empty() => f64::NAN,
        End::Least => digest.min,
        End::Greatest => digest.max,
    });
    Ok(())
}

/// `None` if the digest is empty.
fn distribution(call: &mut Call) -> Result<Option<Distribution>> {
    Ok(Distribution::of(call.txn.read(call.args.key()?)?.ok_or(NO_KEY)?))
}

/// Replies with an estimate for each argument, or with NaN if the digest is empty.
fn estimate_each<T>(
    call: &mut Call,
    parse: impl Fn(&[u8]) -> Result<T>,
    estimate: impl Fn(&Distribution, T) -> f64,
) -> Result {
    let distribution = distribution(call)?;
    call.reply.array(call.args.len());
    for text in call.args.rest() {
        let argument = parse(text)?;
        call.reply.double(distribution.as_ref().map_or(f64::NAN, |it| estimate(it, argument)));
    }
    Ok(())
}

fn number(text: &[u8], name: &str) -> Result<f64> {
    parse_double(text).ok_or_else(|| format!("ERR T-Digest: error parsing {name}").into())
}

fn quantile(call: &mut Call) -> Result {
    let parse = |text: &[u8]| match number(text, "quantile")? {
        share @ 0.0..=1.0 => Ok(share),
        _ => Err(Error::new("ERR T-Digest: quantile should be in [0,1]")),
    };
    estimate_each(call, parse, Distribution::quantile)
}

fn cdf(call: &mut Call) -> Result {
    estimate_each(call, |text| number(text, "cdf"), Distribution::share_below)
}

fn by_rank(call: &mut Call, from: End) -> Result {
    let parse = |text: &[u8]| match parse_integer(text) {
        Some(rank @ 0..) => Ok(rank as f64),
        Some(_) => Err(Error::new("ERR T-Digest: rank needs to be non negative")),
        None => Err(Error::new("ERR T-Digest: error parsing rank")),
    };
    estimate_each(call, parse, |it, rank| match from {
        End::Least if rank >= it.weight => f64::INFINITY,
        End::Least => it.quantile(rank / it.weight),
        End::Greatest if rank >= it.weight => f64::NEG_INFINITY,
        End::Greatest if rank == 0.0 => it.max,
        End::Greatest => it.quantile((it.weight - rank - 1.0) / it.weight),
    })
}

/// It is -1 beyond the end that it counts from, and -2 if the digest is empty.
fn rank(call: &mut Call, from: End) -> Result {
    let distribution = distribution(call)?;
    call.reply.array(call.args.len());
    for text in call.args.rest() {
        let value = number(text, "value")?;
        let rank = distribution.as_ref().map_or(-2.0, |it| {
            let below = it.share_below(value) * it.weight;
            // Either way, a half is rounded towards that end.
            match from {
                End::Least if value < it.min => -1.0,
                End::Least => (below - 0.5).ceil(),
                End::Greatest if value > it.max => -1.0,
                End::Greatest => it.weight - below.round(),
            }
        });
        call.reply.integer(rank as i64);
    }
    Ok(())
}

fn trimmed_mean(call: &mut Call) -> Result {
    let distribution = distribution(call)?;
    let low = number(call.args.bytes()?, "low_cut_percentile")?;
    let high = number(call.args.bytes()?, "high_cut_percentile")?;
    if ![low, high].iter().all(|share| (0.0..=1.0).contains(share)) {
        return Err(Error::new(
            "ERR T-Digest: low_cut_percentile and high_cut_percentile should be in [0,1]",
        ));
    } else if low >= high {
        return Err(Error::new(
            "ERR T-Digest: low_cut_percentile should be lower than high_cut_percentile",
        ));
    }
    call.reply.double(distribution.map_or(f64::NAN, |it| it.trimmed_mean(low, high)));
    Ok(())
}

fn info(call: &mut Call) -> Result {
    let digest = call.txn.read::<Digest>(call.args.key()?)?.ok_or(NO_KEY)?;
    let (all, merged) = (digest.tally(), digest.merged);
    // What it takes in RedisBloom. Here it takes no more than its values need.
    let nominal_bytes = 80 + digest.capacity() * size_of::<Centroid>();
    let figures = [
        ("Compression", digest.compression().into()),
        ("Capacity", digest.capacity() as u64),
        ("Merged nodes", merged.centroids as u64),
        ("Unmerged nodes", (all.centroids - merged.centroids) as u64),
        ("Merged weight", merged.weight),
        ("Unmerged weight", all.weight - merged.weight),
        ("Observations", all.weight),
        ("Total compressions", digest.merges),
        ("Memory usage", nominal_bytes as u64),
    ];
    call.reply.map(figures.len());
    for (name, figure) in figures {
        call.reply.simple(name);
        call.reply.integer(figure as i64);
    }
    Ok(())
}

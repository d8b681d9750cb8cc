//! A sorted set in an RDB file, and as commands.

use std::io::BufRead;
use std::sync::Arc;

use super::progress::{RankProgress, write_member};
use super::{Order, SortedSet};
use crate::config::Config;
use crate::journal::Recreation;
use crate::number::DoubleText;
use crate::rdb::packs::Pack;
use crate::rdb::{Input, Output, Result, layout, require};
use crate::values::decoder::{REPEATED, groups_of, take_string};
use crate::values::stepwise::{LargeForm, Transfer};
use crate::values::{Decoder, StoredForm};

impl StoredForm for SortedSet {
    fn encode(&self, out: &mut Output, _: &Config) {
        out.layout(layout::ZSET);
        out.count(self.len());
        // Redis loads this order fastest: each member goes to its skiplist's front.
        self.range(0..self.len(), Order::Descending).for_each(|member| write_member(member, out));
    }

    fn begin_transfer(&mut self, out: &mut Output, _: &Config) -> Option<Arc<dyn Transfer>> {
        let len = self.len();
        let Self::Indexed(indexed) = self else { return None };
        out.layout(layout::ZSET);
        out.count(len);
        Some(indexed.tap.open(RankProgress::new(len), out))
    }

    fn large_form(&self) -> Option<&dyn LargeForm> {
        if let Self::Indexed(indexed) = self { Some(&**indexed) } else { None }
    }

    fn recreate(&self, commands: &mut Recreation) {
        commands.batches("ZADD", self.iter(), |command, (member, score)| {
            command.word(&*DoubleText::new(score)).word(member)
        });
    }
}

impl SortedSet {
    pub fn decode(decoder: &mut Decoder<impl BufRead>, layout: u8) -> Result<Self> {
        match layout {
            layout::ZSET_ZIPLIST => packed_sorted_set(decoder, Pack::Ziplist),
            layout::ZSET_LISTPACK => packed_sorted_set(decoder, Pack::Listpack),
            layout::ZSET_WITH_TEXT_SCORES => sorted_set(decoder, Scores::Text),
            _ => sorted_set(decoder, Scores::Binary),
        }
    }
}

#[derive(Clone, Copy)]
enum Scores {
    Binary,
    Text,
}

fn sorted_set(decoder: &mut Decoder<impl BufRead>, scores: Scores) -> Result<SortedSet> {
    let (mut set, limits) = (SortedSet::default(), decoder.config.sorted_set_packing);
    decoder.in_batches(
        |input, bytes| Ok((take_string(input, bytes)?, take_score(input, scores)?)),
        |bytes, members| {
            let members = members.map(|(member, score)| (bytes[member].into(), score));
            set.add_all(members.collect(), limits)
        },
    )?;
    Ok(set)
}

fn packed_sorted_set(decoder: &mut Decoder<impl BufRead>, pack: Pack) -> Result<SortedSet> {
    let (mut set, limits) = (SortedSet::default(), decoder.config.sorted_set_packing);
    let texts = decoder.texts(pack)?;
    let members =
        groups_of(&texts)?.map(|[member, score]| Ok(((**member).into(), parse_score(score)?)));
    require(set.add_all(members.collect::<Result<_>>()?, limits), REPEATED)?;
    Ok(set)
}

fn take_score(input: &mut Input<impl BufRead>, scores: Scores) -> Result<f64> {
    match scores {
        Scores::Binary => score(input.double()?),
        // The highest lengths stand for scores of their own.
        Scores::Text => match input.byte()? {
            255 => Ok(f64::NEG_INFINITY),
            254 => Ok(f64::INFINITY),
            253 => score(f64::NAN),
            len => {
                let mut text = Vec::new();
                input.append_bytes(len.into(), &mut text)?;
                parse_score(&text)
            }
        },
    }
}

fn parse_score(text: &[u8]) -> Result<f64> {
    score(str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN))
}

fn score(number: f64) -> Result<f64> {
    require(!number.is_nan(), "a score is not a number").map(|()| number)
}

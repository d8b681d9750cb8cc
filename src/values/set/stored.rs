//! A set in an RDB file, and as commands.

use std::io::BufRead;
use std::sync::Arc;

use super::{Set, SetLimits};
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::packs::Pack;
use crate::rdb::{Output, Result, layout, require};
use crate::values::decoder::{REPEATED, take_string};
use crate::values::stepwise::{LargeForm, ScanProgress, Transfer};
use crate::values::{Decoder, StoredForm};

impl StoredForm for Set {
    fn encode(&self, out: &mut Output, _: &Config) {
        out.layout(layout::SET);
        out.count(self.len());
        match self.integers() {
            Some(integers) => integers.for_each(|integer| out.integer(integer)),
            None => self.iter().for_each(|member| out.string(&member)),
        }
    }

    fn begin_transfer(&mut self, out: &mut Output, _: &Config) -> Option<Arc<dyn Transfer>> {
        let Self::Hashed(hashed) = self else { return None };
        out.layout(layout::SET);
        out.count(hashed.len());
        Some(hashed.tap.open(ScanProgress::default(), out))
    }

    fn large_form(&self) -> Option<&dyn LargeForm> {
        if let Self::Hashed(hashed) = self { Some(&**hashed) } else { None }
    }

    fn recreate(&self, commands: &mut Recreation) {
        commands.batches("SADD", self.iter(), |command, member| command.word(member));
    }
}

impl Set {
    pub fn decode(decoder: &mut Decoder<impl BufRead>, layout: u8) -> Result<Self> {
        match layout {
            layout::SET_INTSET => packed_set(decoder, Pack::Intset),
            layout::SET_LISTPACK => packed_set(decoder, Pack::Listpack),
            _ => set(decoder),
        }
    }
}

fn set(decoder: &mut Decoder<impl BufRead>) -> Result<Set> {
    let (mut set, limits) = (Set::default(), SetLimits::new(decoder.config));
    decoder.in_batches(take_string, |bytes, members| {
        set.add_all(&Vec::from_iter(members.map(|member| &bytes[member])), limits)
    })?;
    Ok(set)
}

fn packed_set(decoder: &mut Decoder<impl BufRead>, pack: Pack) -> Result<Set> {
    let (mut set, limits, texts) =
        (Set::default(), SetLimits::new(decoder.config), decoder.texts(pack)?);
    require(set.add_all(&Vec::from_iter(texts.iter().map(AsRef::as_ref)), limits), REPEATED)?;
    Ok(set)
}

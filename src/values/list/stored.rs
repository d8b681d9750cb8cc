//! A list in an RDB file, and as commands.

use std::io::BufRead;
use std::sync::Arc;

use super::{BlockLimit, Blocks, End, Form, List};
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::packs::Pack;
use crate::rdb::{Output, Problem, Result, layout};
use crate::values::stepwise::{LargeForm, Transfer};
use crate::values::{Decoder, StoredForm};

/// The kinds of node in [`layout::LIST_OF_LISTPACKS`].
const ONE_ITEM: u64 = 1;
const LISTPACK: u64 = 2;

impl StoredForm for List {
    fn encode(&self, out: &mut Output, _: &Config) {
        out.layout(layout::LIST);
        out.count(self.len());
        self.items(End::Left).for_each(|item| out.string(&item));
    }

    fn begin_transfer(&mut self, out: &mut Output, _: &Config) -> Option<Arc<dyn Transfer>> {
        let len = self.len();
        let Form::Long(long) = &mut self.0 else { return None };
        let Blocks::Chain(chain) = &mut long.blocks else { return None };
        out.layout(layout::LIST);
        out.count(len);
        Some(chain.open_tap(out))
    }

    fn large_form(&self) -> Option<&dyn LargeForm> {
        let Form::Long(long) = &self.0 else { return None };
        if let Blocks::Chain(chain) = &long.blocks { Some(&**chain) } else { None }
    }

    fn recreate(&self, commands: &mut Recreation) {
        commands.batches("RPUSH", self.items(End::Left), |command, item| command.word(item));
    }
}

impl List {
    /// Every layout is a sequence of nodes, each of which is one item or a pack of them.
    pub fn decode(decoder: &mut Decoder<impl BufRead>, layout: u8) -> Result<Self> {
        let (mut list, limit) = (Self::default(), BlockLimit::new(decoder.config.list_block_size));
        let nodes = if layout == layout::LIST_ZIPLIST { 1 } else { decoder.input.length()? };
        for _ in 0..nodes {
            let pack = match layout {
                layout::LIST => None,
                layout::LIST_OF_LISTPACKS => match decoder.input.length()? {
                    ONE_ITEM => None,
                    LISTPACK => Some(Pack::Listpack),
                    _ => return Err(Problem::Damaged("a list has a node of an unknown kind")),
                },
                _ => Some(Pack::Ziplist),
            };
            match (pack, decoder.string()?) {
                (None, item) => list.push(End::Right, item, limit),
                (Some(pack), bytes) => {
                    for item in pack.items(bytes)? {
                        list.push(End::Right, &item.text(), limit);
                    }
                }
            }
        }
        Ok(list)
    }
}

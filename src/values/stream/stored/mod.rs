//! A stream in an RDB file, and as commands. Parts in brackets came with the layout of that number.
//!
//! ```text
//! stream     nodes, length, last id, [19: first id, last deleted id, entries added], groups,
//!            [26: window, producers, messages recorded, duplicates]
//! node       base id, and a listpack of: entries, deleted entries, names, 0, entry, entry, ...
//! entry      flags, id less the base, values or fields, the number of items in all that
//! group      name, last delivered id, [19: entries read], pending entries, consumers,
//!            [27: released ids]
//! consumer   name, time seen, [21: time active], pending ids
//! ```

mod decode;
mod encode;
mod recreate;

use std::sync::Arc;

use super::node::write_node;
use super::{Stream, Window};
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::Output;
use crate::values::StoredForm;
use crate::values::stepwise::{LargeForm, Transfer};

impl StoredForm for Stream {
    fn encode(&self, out: &mut Output, config: &Config) {
        let layout = encode::head(self, Window::of_new_stream(config), out);
        self.log.blocks().for_each(|entries| write_node(entries, out));
        encode::trailer(self, layout, out);
    }

    fn begin_transfer(&mut self, out: &mut Output, config: &Config) -> Option<Arc<dyn Transfer>> {
        let (layout, mut trailer) =
            (encode::head(self, Window::of_new_stream(config), out), Vec::new());
        encode::trailer(self, layout, &mut Output::new(&mut trailer, out.compresses()));
        Some(self.log.open_tap(trailer, out))
    }

    fn large_form(&self) -> Option<&dyn LargeForm> {
        Some(&self.log)
    }

    fn recreate(&self, commands: &mut Recreation) {
        recreate::stream(self, commands);
    }
}

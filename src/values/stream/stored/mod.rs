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

use super::{Stream, Window};
use crate::config::Config;
use crate::journal::Recreation;
use crate::rdb::Output;
use crate::values::StoredForm;

impl StoredForm for Stream {
    fn encode(&self, out: &mut Output, config: &Config) -> u8 {
        encode::stream(self, Window::of_new_stream(config), out)
    }

    fn recreate(&self, commands: &mut Recreation) {
        recreate::stream(self, commands);
    }
}

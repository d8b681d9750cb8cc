//! One block of entries as an RDB file has it: the id of the first, and a listpack.

use super::block::StreamEntry;
use crate::rdb::Output;
use crate::rdb::format::entry_flag;
use crate::rdb::packs::listpack::Listpack;

pub fn write_node<'a>(entries: impl Iterator<Item = StreamEntry<'a>>, out: &mut Output) {
    let (entries, mut node) = (Vec::from_iter(entries), Vec::new());
    out.string(&entries[0].id.to_be_bytes());
    pack_entries(&entries, &mut node);
    out.string(&node);
}

fn pack_entries(entries: &[StreamEntry], node: &mut Vec<u8>) {
    let (base, names) = (entries[0].id, entries[0].fields.clone().map(|(name, _)| name));
    let mut pack = Listpack::new(node);
    pack.integers([entries.len() as i64, 0, names.clone().count() as i64]);
    names.clone().for_each(|name| pack.string(&name));
    pack.integers([0]);

    for StreamEntry { id, fields } in entries {
        let start = pack.len();
        let has_names_of_node = fields.clone().map(|(name, _)| name).eq(names.clone());
        pack.integers([
            if has_names_of_node { entry_flag::HAS_NAMES_OF_NODE } else { 0 },
            id.millis.wrapping_sub(base.millis) as i64,
            id.sequence.wrapping_sub(base.sequence) as i64,
        ]);
        if !has_names_of_node {
            pack.integers([fields.clone().count() as i64]);
        }
        for (name, value) in fields.clone() {
            if !has_names_of_node {
                pack.string(&name);
            }
            pack.string(&value);
        }
        pack.integers([(pack.len() - start) as i64]);
    }
    pack.finish();
}

//! The list of modules, as MODULE LIST and HELLO give it.

use crate::engine::CommandTable;
use crate::resp::Reply;

/// They are built in, so none has a path or arguments.
pub fn write_modules(reply: &mut Reply, table: &CommandTable) {
    reply.array(table.modules.len());
    for module in &table.modules {
        reply.map(4);
        ["name", module.name, "ver"].iter().for_each(|word| reply.bulk(word));
        reply.integer(module.version);
        ["path", "", "args"].iter().for_each(|word| reply.bulk(word));
        reply.array(0);
    }
}

//! Ruddle's table of commands against Redis's.

use std::collections::BTreeMap;

use crate::rig::Rig;
use crate::support::wire::{Client, Value};

/// The groups of which Ruddle has every command.
const WHOLE_GROUPS: &[&str] = &[
    "string",
    "bitmap",
    "list",
    "hash",
    "set",
    "sorted-set",
    "stream",
    "array",
    "geo",
    "hyperloglog",
    "pubsub",
    "transactions",
    "generic",
    "connection",
    "module",
];
/// The commands that Redis lacks.
const OUR_OWN: &[&str] = &["delifeq", "delmatch", "clock"];

#[test]
fn each_row_says_what_redis_says() {
    let mut rig = Rig::new();
    let (ours, theirs) = (definitions(&mut rig.ruddle), definitions(&mut rig.redis));
    let differing = ours.iter().filter(|(name, definition)| {
        // A dot marks the command of a module, which the peer's package lacks.
        !name.contains('.')
            && !OUR_OWN.contains(&name.split('|').next().unwrap())
            && theirs.get(*name) != Some(definition)
    });
    let differences = Vec::from_iter(differing.map(|(name, definition)| {
        format!("Ruddle: {definition:?}\nRedis:  {:?}", theirs.get(name).unwrap_or(&Vec::new()))
    }));
    assert!(differences.is_empty(), "\n{}", differences.join("\n\n"));
}

#[test]
fn no_command_of_a_whole_group_is_missing() {
    let mut rig = Rig::new();
    let ours = definitions(&mut rig.ruddle);
    let mut missing = Vec::from_iter(
        definitions(&mut rig.redis).into_keys().filter(|name| !ours.contains_key(name)),
    );
    missing.retain(|name| {
        let docs = rig.redis.call(&["COMMAND", "DOCS", name]);
        WHOLE_GROUPS.contains(&&*docs.items()[1].field("group").unwrap().text())
    });
    assert_eq!(missing, [""; 0]);
}

/// Name, arity, flags, key positions, categories, tips and key specifications, by name.
fn definitions(client: &mut Client) -> BTreeMap<String, Vec<Value>> {
    let commands = client.ask("COMMAND");
    let with_subcommands = commands
        .items()
        .iter()
        .flat_map(|definition| std::iter::once(definition).chain(definition.items()[9].items()));
    let comparable = |definition: &Value| {
        let specs = definition.items()[8].items().iter().flat_map(|spec| {
            ["flags", "begin_search", "find_keys"].map(|name| spec.field(name).unwrap().clone())
        });
        (
            definition.items()[0].text(),
            definition.items()[..8].iter().cloned().chain(specs).collect(),
        )
    };
    with_subcommands.map(comparable).collect()
}

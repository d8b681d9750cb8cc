//! Commands that make, change and drop indexes and their aliases.

use super::{changing, journal_as, unknown_index};
use crate::acl::KeyAccess;
use crate::engine::Handler;
use crate::engine::prelude::*;
use crate::keyspace::INDEXED_DATABASE;
use crate::modules::search::arguments::unknown_argument;
use crate::modules::search::definition::Definition;
use crate::modules::search::indexing::{Listing, Search};
use crate::modules::search::text::lowercase;

const MOST_INDEXES: usize = 10_000;
const EXISTS: Error = Error::new("Index already exists");
const ALIAS_EXISTS: Error = Error::new("Alias already exists");
const NO_ALIAS: Error = Error::new("Alias does not exist");

/// What a Redis primary sends in place of some commands, before version 8.8 and since. Each is OK
/// even if its work is done already.
const REPLICATED: [([&str; 2], Handler); 6] = [
    (["ft._createifnx", "_ft._createifnx"], |call| forgiving(call, create)),
    (["ft._alterifnx", "_ft._alterifnx"], |call| forgiving(call, alter)),
    (["ft._dropindexifx", "_ft._dropindexifx"], |call| forgiving(call, drop_index)),
    (["ft._dropifx", "_ft._dropifx"], |call| forgiving(call, drop_with_documents)),
    (["ft._aliasaddifnx", "_ft._aliasaddifnx"], |call| forgiving(call, alias_add)),
    (["ft._aliasdelifx", "_ft._aliasdelifx"], |call| forgiving(call, alias_delete)),
];

pub fn commands() -> Vec<Command> {
    let replicated = REPLICATED.into_iter().flat_map(|(names, handler)| {
        names.map(|name| {
            changing(name, -2, handler)
                .also(ACL_DANGEROUS)
                .syntax("arg...")
                .summary("Is sent by a primary to its replicas.")
        })
    });
    let own = [
        changing("ft.create", -5, create)
            .also(DENYOOM)
            .syntax(
                "index [ON (HASH|JSON)] [PREFIX (count:int prefix...)] [FILTER filter] [LANGUAGE language] \
                 [LANGUAGE_FIELD field] [SCORE score:float] [SCORE_FIELD field] [PAYLOAD_FIELD field] \
                 [TEMPORARY seconds:int] [STOPWORDS (count:int [word...])] [SKIPINITIALSCAN] \
                 SCHEMA (field [AS name] TEXT|TAG|NUMERIC|GEO|VECTOR [option...])...",
            )
            .summary("Makes an index of the hashes or JSON documents under some prefixes."),
        changing("ft.alter", -5, alter)
            .also(DENYOOM)
            .syntax("index [SKIPINITIALSCAN] SCHEMA ADD field options...")
            .summary("Adds fields to an index."),
        changing("ft.dropindex", -2, drop_index)
            .also(ACL_DANGEROUS)
            .since("2.0.0")
            .syntax("index [DD]")
            .summary("Deletes an index, and with DD its documents."),
        changing("ft.drop", -2, drop_with_documents)
            .also(ACL_DANGEROUS)
            .syntax("index [KEEPDOCS]")
            .summary("Deletes an index, and without KEEPDOCS its documents."),
        changing("ft.aliasadd", 3, alias_add).syntax("alias index").summary("Gives an index another name."),
        changing("ft.aliasupdate", 3, alias_update)
            .syntax("alias index")
            .summary("Gives an index another name, and takes that from any other index."),
        changing("ft.aliasdel", 2, alias_delete).syntax("alias").summary("Removes an alias."),
        changing("ft.synupdate", -4, synupdate)
            .also(DENYOOM)
            .since("1.2.0")
            .syntax("index synonym_group_id [SKIPINITIALSCAN] term...")
            .summary("Adds words to a group of synonyms."),
    ];
    own.into_iter().chain(replicated).collect()
}

fn forgiving(call: &mut Call, handler: Handler) -> Result {
    let is_done = |error: &Error| {
        [EXISTS, ALIAS_EXISTS, NO_ALIAS, unknown_index(b"")].contains(error)
            || error.text().starts_with(b"Duplicate field")
    };
    match handler(call) {
        Err(error) if is_done(&error) => call.reply.ok(),
        outcome => outcome?,
    }
    Ok(())
}

/// Reads the name of an index that the user may read.
fn listing(call: &mut Call) -> Result<Listing> {
    let name = call.args.bytes()?;
    let listing =
        Search::of(call.txn).catalog().find(name).cloned().ok_or_else(|| unknown_index(name))?;
    listing.definition.check_access(call, KeyAccess::READ).map(|()| listing)
}

fn done(call: &mut Call, name: &str) -> Result {
    journal_as(call, name);
    call.reply.ok();
    Ok(())
}

fn create(call: &mut Call) -> Result {
    let (search, catalog) = (Search::of(call.txn), Search::of(call.txn).catalog());
    if call.session.database != INDEXED_DATABASE {
        return Err(Error::new("Cannot create index on db != 0"));
    }
    if call.args.clone().next().is_some_and(|name| catalog.find(name).is_some()) {
        return Err(EXISTS);
    }
    if catalog.indexes.len() >= MOST_INDEXES {
        return Err(format!("Maximum number of indexes ({MOST_INDEXES}) reached").into());
    }
    let definition = Definition::parse(&mut call.args)?;
    // It will delete its documents.
    if definition.idle_seconds.is_some() {
        definition.check_access(call, KeyAccess::WRITE)?;
    }
    search.create(call.txn, definition);
    done(call, "FT.CREATE")
}

fn alter(call: &mut Call) -> Result {
    let mut definition = Definition::clone(&listing(call)?.definition);
    let scans = !call.args.eat("SKIPINITIALSCAN");
    if !call.args.eat("SCHEMA") {
        return Err(Error::new("ALTER must be followed by SCHEMA"));
    }
    if !call.args.eat("ADD") {
        return Err(Error::new("Unknown action passed to ALTER SCHEMA"));
    }
    definition.parse_fields(&mut call.args)?;
    Search::of(call.txn).redefine(call.txn, definition, scans);
    done(call, "FT.ALTER")
}

fn synupdate(call: &mut Call) -> Result {
    let mut definition = Definition::clone(&listing(call)?.definition);
    let (group, scans) = (call.args.bytes()?, !call.args.eat("SKIPINITIALSCAN"));
    for word in call.args.rest() {
        let groups = definition.synonyms.entry(lowercase(word.into())).or_default();
        if !groups.iter().any(|it| it == group) {
            groups.push(group.into());
        }
    }
    Search::of(call.txn).redefine(call.txn, definition, scans);
    done(call, "FT.SYNUPDATE")
}

fn drop_index(call: &mut Call) -> Result {
    drop_as(call, false)
}

fn drop_with_documents(call: &mut Call) -> Result {
    drop_as(call, true)
}

fn drop_as(call: &mut Call, usually_deletes: bool) -> Result {
    let listing = listing(call)?;
    let deletes = match call.args.option().as_deref() {
        None | Some(b"") => usually_deletes,
        Some(b"DD") => true,
        Some(b"KEEPDOCS" | b"_FORCEKEEPDOCS") => false,
        Some(other) => return Err(unknown_argument(other)),
    };
    if !call.args.is_empty() {
        return Err(call.wrong_arity());
    }
    if deletes {
        listing.definition.check_access(call, KeyAccess::WRITE)?;
    }
    Search::of(call.txn).drop_index(call.txn, &listing, deletes);
    call.reply.ok();
    Ok(())
}

fn alias_add(call: &mut Call) -> Result {
    let alias = call.args.clone().bytes()?;
    if Search::of(call.txn).catalog().aliases.contains_key(alias) {
        return Err(ALIAS_EXISTS);
    }
    point_alias(call).and_then(|()| done(call, "FT.ALIASADD"))
}

fn alias_update(call: &mut Call) -> Result {
    point_alias(call).and_then(|()| done(call, "FT.ALIASUPDATE"))
}

fn point_alias(call: &mut Call) -> Result {
    let (alias, index, search) = (call.args.bytes()?, call.args.bytes()?, Search::of(call.txn));
    let catalog = search.catalog();
    let listing = catalog
        .indexes
        .get(index)
        .ok_or(Error::new("Unknown index name (or name is an alias itself)"))?;
    if catalog.indexes.contains_key(alias) {
        return Err(Error::new("Alias conflicts with an existing index name"));
    }
    [listing]
        .into_iter()
        .chain(catalog.find(alias))
        .try_for_each(|it| it.definition.check_access(call, KeyAccess::READ))?;
    search.set_alias(call.txn, alias, Some(index));
    Ok(())
}

fn alias_delete(call: &mut Call) -> Result {
    let (alias, search) = (call.args.clone().bytes()?, Search::of(call.txn));
    if !search.catalog().aliases.contains_key(alias) {
        return Err(NO_ALIAS);
    }
    listing(call)?;
    search.set_alias(call.txn, alias, None);
    done(call, "FT.ALIASDEL")
}

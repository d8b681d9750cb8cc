//! The definitions, aliases and dictionaries in a file. The indexes themselves are built again.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Catalog;
use crate::journal::write_select;
use crate::keyspace::INDEXED_DATABASE;
use crate::modules::search::definition::Definition;
use crate::modules::search::definition::stored::{
    self as definitions, read_text, read_texts, write_text, write_texts,
};
use crate::rdb::module::{FieldInput, ModuleRecord, Placement, TypeId, unsupported_record};
use crate::rdb::{Output, Result};
use crate::resp::Reply;

const DICTIONARIES: &str = "scdtype00";
const DICTIONARIES_VERSION: u16 = 1;

/// None is empty.
pub type Dictionaries = BTreeMap<Vec<u8>, BTreeSet<Vec<u8>>>;

pub enum Stored {
    /// Each with its aliases.
    Indexes(Vec<(Definition, Vec<Vec<u8>>)>),
    Dictionaries(Dictionaries),
}

pub fn save(catalog: &Catalog, dictionaries: &Dictionaries, out: &mut Output) {
    if !catalog.indexes.is_empty() {
        let id = TypeId::new(definitions::TYPE_NAME, definitions::VERSION);
        ModuleRecord::write(out, id, Placement::BeforeKeys, |out| {
            out.unsigned(catalog.indexes.len() as u64);
            for (name, listing) in &catalog.indexes {
                listing.definition.encode(out);
                write_texts(catalog.aliases_of(name).into_iter(), out);
            }
        });
    }
    if !dictionaries.is_empty() {
        let id = TypeId::new(DICTIONARIES, DICTIONARIES_VERSION);
        ModuleRecord::write(out, id, Placement::AfterKeys, |out| {
            out.unsigned(dictionaries.len() as u64);
            for (name, words) in dictionaries {
                write_text(name, out);
                out.unsigned(words.len() as u64);
                for word in words {
                    write_text(word, out);
                    // Its score, which nothing reads.
                    out.double(1.0);
                }
            }
        });
    }
}

pub fn decode(mut record: ModuleRecord) -> Result<Stored> {
    let (id, input) = (record.id, &mut record);
    let stored = match (&*id.name(), id.version()) {
        (definitions::TYPE_NAME, version) if definitions::READ_VERSIONS.contains(&version) => {
            let indexes = (0..input.unsigned()?)
                .map(|_| Ok((Definition::decode(input, version)?, read_texts(input)?)));
            Stored::Indexes(indexes.collect::<Result<_>>()?)
        }
        (DICTIONARIES, ..=DICTIONARIES_VERSION) => {
            let dictionaries =
                (0..input.unsigned()?).map(|_| Ok((read_text(input)?, read_words(input)?)));
            let mut dictionaries = dictionaries.collect::<Result<Dictionaries>>()?;
            dictionaries.retain(|_, words| !words.is_empty());
            Stored::Dictionaries(dictionaries)
        }
        _ => return Err(unsupported_record(id)),
    };
    record.end().map(|()| stored)
}

fn read_words(input: &mut dyn FieldInput) -> Result<BTreeSet<Vec<u8>>> {
    (0..input.unsigned()?)
        .map(|_| read_text(input).and_then(|word| input.double().map(|_| word)))
        .collect()
}

pub fn recreate(catalog: &Catalog, dictionaries: &Dictionaries, out: &mut Reply) {
    if !catalog.indexes.is_empty() {
        write_select(INDEXED_DATABASE, out.buffer());
    }
    catalog.indexes.values().for_each(|listing| listing.definition.recreate(out));
    for (alias, index) in &catalog.aliases {
        out.bulks([b"FT.ALIASADD", &**alias, index]);
    }
    for (name, words) in dictionaries {
        words.iter().for_each(|word| out.bulks([b"FT.DICTADD", &name[..], word]));
    }
}

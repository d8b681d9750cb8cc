//! A definition in an RDB file, as RediSearch has it. Most of its strings end with a NUL.

use std::ops::RangeInclusive;

use super::{
    Definition, Field, FieldFlags, FieldKind, GraphShape, IndexFlags, KeyFilter, VectorField,
};
use crate::modules::search::arguments::{name_of, named, shown};
use crate::modules::search::content::{KEY_TYPES, KeyType, Location};
use crate::modules::search::text::{Language, StopWords};
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};
use crate::resp::Error;

pub const TYPE_NAME: &str = "ft_index0";
/// Redis 8.2's. What later ones add is for indexes on disk.
pub const VERSION: u16 = 25;
/// From RediSearch 2.6 to Redis 8.8.
pub const READ_VERSIONS: RangeInclusive<u16> = 21..=26;

const BAD_INDEX: &str = "the definition of a search index is damaged";
const DAMAGED: Problem = Problem::Damaged(BAD_INDEX);

/// The bits that say what an index stores, each with the option that clears it.
const STORAGE_BITS: [(u64, IndexFlags); 4] = [
    (0x01, IndexFlags::NOOFFSETS),
    (0x02, IndexFlags::NOFIELDS),
    (0x10, IndexFlags::NOFREQS),
    (0x40, IndexFlags::NOHL),
];
const HAS_STOP_WORDS: u64 = 0x08;
const IS_WIDE: u64 = 0x80;
const HAS_SYNONYMS: u64 = 0x100;
const IS_TEMPORARY: u64 = 0x200;
const HAS_PHONETICS: u64 = 0x400;
const SKIPS_SCAN: u64 = 0x1000;
const HAS_ALIASED_FIELD: u64 = 0x4000;
const HAS_VECTORS: u64 = 0x8000;
const HAS_SUFFIX_TRIE: u64 = 0x1_0000;
const HAS_NEVER_EMPTY_FIELD: u64 = 0x8_0000;

const TEXT: u64 = 0x01;
const NUMERIC: u64 = 0x02;
const GEO: u64 = 0x04;
const TAG: u64 = 0x08;
const VECTOR: u64 = 0x10;
const GEOSHAPE: u64 = 0x20;

const TAG_IS_CASE_SENSITIVE: u64 = 0x01;
const TAG_USUAL_BITS: u64 = 0x06;

const FLAT: u64 = 0;
const HNSW: u64 = 1;
/// A wrapper around another algorithm.
const TIERED: u64 = 2;

pub fn write_text(text: &[u8], out: &mut FieldOutput) {
    out.string(&[text, b"\0"].concat());
}

pub fn read_text(input: &mut dyn FieldInput) -> Result<Vec<u8>> {
    let mut text = input.string()?;
    require(text.pop() == Some(0), "a string of search has no end").map(|()| text)
}

pub fn write_texts(texts: impl ExactSizeIterator<Item: AsRef<[u8]>>, out: &mut FieldOutput) {
    out.unsigned(texts.len() as u64);
    texts.for_each(|text| write_text(text.as_ref(), out));
}

pub fn read_texts(input: &mut dyn FieldInput) -> Result<Vec<Vec<u8>>> {
    (0..input.unsigned()?).map(|_| read_text(input)).collect()
}

/// One text or none is stored as a list.
fn read_optional(input: &mut dyn FieldInput) -> Result<Option<Vec<u8>>> {
    Ok(read_texts(input)?.pop())
}

impl Definition {
    /// All but its aliases, which follow.
    pub fn encode(&self, out: &mut FieldOutput) {
        write_text(&self.name, out);
        out.unsigned(self.stored_flags());
        out.unsigned(self.fields.len() as u64);
        let mut sortable = 0..;
        for field in &self.fields {
            let sort_index = field.has(FieldFlags::SORTABLE).then(|| sortable.next()).flatten();
            encode_field(field, sort_index.unwrap_or(u64::MAX), out);
        }
        write_text(name_of(self.key_type, &KEY_TYPES).as_bytes(), out);
        write_texts(self.prefixes.iter(), out);
        write_texts(self.filter.iter().map(|filter| &filter.text), out);
        for location in [&self.language_field, &self.score_field, &self.payload_field] {
            write_texts(location.iter().map(|location| &location.text), out);
        }
        out.double(self.score);
        out.unsigned(self.language.number());
        out.unsigned(self.flags.contains(IndexFlags::INDEXALL));
        if let Some(words) = &self.stop_words.0 {
            out.unsigned(words.len() as u64);
            words.iter().for_each(|word| out.string(word));
        }
        if !self.synonyms.is_empty() {
            out.unsigned(self.synonyms.len() as u64);
            for (word, groups) in &self.synonyms {
                write_text(word, out);
                write_texts(groups.iter(), out);
            }
        }
        out.unsigned(self.idle_seconds.map_or(-1000i64 as u64, |it| it.saturating_mul(1000)));
    }

    pub fn decode(input: &mut dyn FieldInput, version: u16) -> Result<Self> {
        let (name, bits) = (Box::from(read_text(input)?), input.unsigned()?);
        let refused = |error: Error| {
            let reason = shown(error.text()).replace("Ruddle does not support ", "");
            Problem::Unsupported(format!(
                "the search index '{}': {}",
                shown(&name).escape_debug(),
                reason.escape_debug()
            ))
        };
        let fields = (0..input.unsigned()?).map(|_| StoredField::decode(input, version));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let key_type = named(&read_text(input)?, &KEY_TYPES).ok_or(DAMAGED)?;
        let prefixes = Vec::from_iter(read_texts(input)?.into_iter().map(Box::from));
        require(!fields.is_empty() && !prefixes.is_empty(), BAD_INDEX)?;
        let filter = read_optional(input)?.map(|text| KeyFilter::parse(&text));
        let mut location = || {
            let location = read_optional(input)?.map(|text| Location::new(&text, key_type));
            location.transpose().map_err(refused)
        };
        let mut definition = Self {
            name: name.clone(),
            key_type,
            prefixes,
            filter: filter.transpose().map_err(refused)?,
            language_field: location()?,
            score_field: location()?,
            payload_field: location()?,
            score: Some(input.double()?).filter(|it| (0.0..=1.0).contains(it)).ok_or(DAMAGED)?,
            language: Language::numbered(input.unsigned()?).map_err(refused)?,
            flags: STORAGE_BITS.iter().filter(|(bit, _)| bits & bit == 0).map(|it| it.1).collect(),
            ..Self::default()
        };
        definition.flags.set(IndexFlags::MAXTEXTFIELDS, bits & IS_WIDE != 0);
        definition.flags.set(IndexFlags::SKIPINITIALSCAN, bits & SKIPS_SCAN != 0);
        definition.flags.set(IndexFlags::INDEXALL, version >= 24 && input.unsigned()? != 0);
        if bits & HAS_STOP_WORDS != 0 {
            let words = (0..input.unsigned()?).map(|_| input.string()).collect::<Result<_>>()?;
            definition.stop_words = StopWords(Some(words));
        }
        if bits & HAS_SYNONYMS != 0 {
            let entries =
                (0..input.unsigned()?).map(|_| Ok((read_text(input)?, read_texts(input)?)));
            definition.synonyms = entries.collect::<Result<_>>()?;
        }
        definition.idle_seconds =
            Some(input.unsigned()? / 1000).filter(|_| bits & IS_TEMPORARY != 0);
        for field in fields {
            field.on(key_type).and_then(|field| definition.add_field(field)).map_err(refused)?;
        }
        Ok(definition)
    }

    fn stored_flags(&self) -> u64 {
        let any_field = |holds: fn(&Field) -> bool| self.fields.iter().any(holds);
        let is_wide = self.text_fields_where(|_| true).count_ones() > 32;
        let facts = [
            (HAS_STOP_WORDS, self.stop_words.0.is_some()),
            (IS_WIDE, is_wide || self.flags.contains(IndexFlags::MAXTEXTFIELDS)),
            (HAS_SYNONYMS, !self.synonyms.is_empty()),
            (IS_TEMPORARY, self.idle_seconds.is_some()),
            (SKIPS_SCAN, self.flags.contains(IndexFlags::SKIPINITIALSCAN)),
            (HAS_PHONETICS, any_field(|it| it.has(FieldFlags::PHONETIC))),
            (HAS_ALIASED_FIELD, any_field(|it| it.name != it.location.text)),
            (HAS_VECTORS, any_field(|it| matches!(it.kind, FieldKind::Vector(_)))),
            (HAS_SUFFIX_TRIE, any_field(|it| it.has(FieldFlags::WITHSUFFIXTRIE))),
            (HAS_NEVER_EMPTY_FIELD, any_field(|it| !it.has(FieldFlags::INDEXEMPTY))),
        ];
        let storage = STORAGE_BITS.map(|(bit, option)| (bit, !self.flags.contains(option)));
        facts.into_iter().chain(storage).filter(|(_, holds)| *holds).map(|(bit, _)| bit).sum()
    }
}

fn encode_field(field: &Field, sort_index: u64, out: &mut FieldOutput) {
    write_text(&field.name, out);
    write_texts(Some(&field.location.text).filter(|&place| *place != field.name).into_iter(), out);
    out.unsigned(match field.kind {
        FieldKind::Text { .. } => TEXT,
        FieldKind::Tag { .. } => TAG,
        FieldKind::Numeric => NUMERIC,
        FieldKind::Geo => GEO,
        FieldKind::Vector(_) => VECTOR,
    });
    out.unsigned(field.flags.bits());
    out.unsigned(sort_index);
    match &field.kind {
        FieldKind::Text { weight, number } => {
            out.unsigned(*number);
            out.double(*weight);
        }
        FieldKind::Tag { separator, is_case_sensitive } => {
            out.unsigned(
                TAG_USUAL_BITS | if *is_case_sensitive { TAG_IS_CASE_SENSITIVE } else { 0 },
            );
            out.string(&[separator.unwrap_or(0)]);
        }
        FieldKind::Vector(vector) => encode_vector(vector, field.location.may_match_several(), out),
        FieldKind::Numeric | FieldKind::Geo => {}
    }
}

fn encode_vector(vector: &VectorField, is_multiple: bool, out: &mut FieldOutput) {
    const SWAP_THRESHOLD: u64 = 0;
    let component = VectorField::COMPONENTS.iter().position(|it| it.1 == vector.component);
    let shape =
        [component.expect("it is one of them"), vector.dimensions, vector.similarity as usize];
    out.unsigned(vector.blob_bytes() as u64);
    let algorithm: &[u64] =
        if vector.graph.is_some() { &[TIERED, HNSW, SWAP_THRESHOLD] } else { &[FLAT] };
    algorithm.iter().for_each(|&number| out.unsigned(number));
    shape.into_iter().for_each(|number| out.unsigned(number as u64));
    out.unsigned(is_multiple);
    if let Some(GraphShape { links, build_breadth, search_breadth, epsilon }) = vector.graph {
        [links, build_breadth, search_breadth].into_iter().for_each(|it| out.unsigned(it as u64));
        out.double(epsilon);
    }
}

/// A file gives the fields before the type of key, which decides how their places are read.
struct StoredField {
    name: Vec<u8>,
    place: Option<Vec<u8>>,
    kind: FieldKind,
    flags: FieldFlags,
}

impl StoredField {
    fn decode(input: &mut dyn FieldInput, version: u16) -> Result<Self> {
        let (name, place) = (read_text(input)?, read_optional(input)?);
        let (kind, flags, _sort_index) = (input.unsigned()?, input.unsigned()?, input.unsigned()?);
        let kind = match kind {
            TEXT => {
                let (_number, weight) = (input.unsigned()?, input.double()?);
                require(!weight.is_nan(), BAD_INDEX)
                    .map(|()| FieldKind::Text { weight, number: 0 })?
            }
            TAG => FieldKind::Tag {
                is_case_sensitive: input.unsigned()? & TAG_IS_CASE_SENSITIVE != 0,
                separator: input.string()?.pop().filter(|&byte| byte != 0),
            },
            NUMERIC => FieldKind::Numeric,
            GEO => FieldKind::Geo,
            VECTOR => FieldKind::Vector(decode_vector(input, version)?),
            GEOSHAPE => {
                return Err(Problem::Unsupported("GEOSHAPE fields in a search index".into()));
            }
            _ => return Err(DAMAGED),
        };
        let flags = FieldFlags::from_bits_truncate(flags) & (kind.admits() | FieldFlags::PHONETIC);
        Ok(Self { name, place, kind, flags })
    }

    fn on(self, key_type: KeyType) -> crate::resp::Result<Field> {
        let location = Location::new(self.place.as_ref().unwrap_or(&self.name), key_type)?;
        Ok(Field { name: self.name.into(), location, kind: self.kind, flags: self.flags })
    }
}

fn decode_vector(input: &mut dyn FieldInput, version: u16) -> Result<VectorField> {
    let (_blob_bytes, mut algorithm) = (input.unsigned()?, input.unsigned()?);
    if algorithm == TIERED {
        (algorithm, _) = (input.unsigned()?, input.unsigned()?);
    }
    if algorithm > HNSW {
        return Err(Problem::Unsupported("the algorithm SVS-VAMANA in a search index".into()));
    }
    let mut number = || input.unsigned().map(|number| number as usize);
    let (component, dimensions, similarity, _is_multiple) =
        (number()?, number()?, number()?, number()?);
    // Before version 25 come an initial capacity, and for FLAT a block size.
    let hints = if version >= 25 { 0 } else { 2 - algorithm };
    (0..hints).try_for_each(|_| number().map(drop))?;
    let mut graph = None;
    if algorithm == HNSW {
        let (links, build_breadth, search_breadth) = (number()?, number()?, number()?);
        let epsilon = if version >= 25 { input.double()? } else { GraphShape::default().epsilon };
        graph = Some(GraphShape { links, build_breadth, search_breadth, epsilon });
    }
    let component = VectorField::COMPONENTS.get(component).ok_or(DAMAGED)?.1;
    let similarity = VectorField::SIMILARITIES.get(similarity).ok_or(DAMAGED)?.1;
    VectorField { component, dimensions, similarity, graph }.checked().map_err(|_| DAMAGED)
}

//! The arguments of FT.CREATE and FT.ALTER.

use super::{Definition, Field, FieldKind, IndexFlags, KeyFilter, TextFields};
use crate::engine::Args;
use crate::modules::search::arguments::{Operands, unknown_argument};
use crate::modules::search::content::{KEY_TYPES, Location};
use crate::modules::search::text::{Language, StopWords, lowercase};
use crate::resp::{Error, Result};

const MOST_FIELDS: usize = 1024;

impl Definition {
    /// Reads all that follows `FT.CREATE`.
    pub fn parse(args: &mut Args) -> Result<Self> {
        let mut definition = Self { name: args.bytes()?.into(), score: 1.0, ..Self::default() };
        let [mut language_field, mut score_field, mut payload_field] = [None; 3];
        loop {
            let option = args.option().ok_or(Error::new("No schema found"))?;
            match &*option {
                b"SCHEMA" => break,
                b"ON" => definition.key_type = args.choice_of("ON", &KEY_TYPES)?,
                b"PREFIX" => definition.prefixes = args.list_of("PREFIX")?.map(Box::from).collect(),
                b"FILTER" => definition.filter = Some(KeyFilter::parse(args.word_of("FILTER")?)?),
                b"LANGUAGE" => definition.language = Language::named(args.word_of("LANGUAGE")?)?,
                b"LANGUAGE_FIELD" => language_field = Some(args.word_of("LANGUAGE_FIELD")?),
                b"SCORE" => {
                    let score = args.number_of("SCORE").ok().filter(|it| (0.0..=1.0).contains(it));
                    definition.score = score.ok_or(Error::new("Invalid score"))?;
                }
                b"SCORE_FIELD" => score_field = Some(args.word_of("SCORE_FIELD")?),
                b"PAYLOAD_FIELD" => payload_field = Some(args.word_of("PAYLOAD_FIELD")?),
                b"TEMPORARY" => definition.idle_seconds = Some(args.count_of("TEMPORARY")? as u64),
                b"STOPWORDS" => {
                    let words = args.list_of("STOPWORDS")?.map(|word| lowercase(word.into()));
                    definition.stop_words = StopWords(Some(words.collect()));
                }
                b"INDEXALL" => {
                    let is_on =
                        args.choice_of("INDEXALL", &[("ENABLE", true), ("DISABLE", false)])?;
                    definition.flags.set(IndexFlags::INDEXALL, is_on);
                }
                name => {
                    let flag = str::from_utf8(name).ok().and_then(IndexFlags::from_name);
                    definition.flags |= flag.ok_or_else(|| unknown_argument(option.original))?;
                }
            }
        }
        let key_type = definition.key_type;
        let locate = |place: Option<&[u8]>| place.map(|it| Location::new(it, key_type)).transpose();
        definition.language_field = locate(language_field)?;
        definition.score_field = locate(score_field)?;
        definition.payload_field = locate(payload_field)?;
        if definition.prefixes.is_empty() {
            definition.prefixes.push(Box::default());
        }
        definition.parse_fields(args)?;
        Ok(definition)
    }

    /// Adds the fields that the rest of a request gives.
    pub fn parse_fields(&mut self, args: &mut Args) -> Result {
        if Args::is_empty(args) {
            return Err(Error::new("Fields arguments are missing"));
        }
        while !Args::is_empty(args) {
            self.add_field(Field::parse(args, self.key_type)?)?;
        }
        Ok(())
    }

    pub(super) fn add_field(&mut self, mut field: Field) -> Result {
        if self.field_named(&field.name).is_some() {
            return Err(Error::quoting("Duplicate field in schema - ", &field.name, ""));
        }
        if self.fields.len() == MOST_FIELDS {
            return Err(format!("Schema is limited to {MOST_FIELDS} fields").into());
        }
        if let FieldKind::Text { number, .. } = &mut field.kind {
            let earlier = self.text_fields_where(|_| true).count_ones();
            if earlier == TextFields::BITS {
                return Err(format!("Schema is limited to {earlier} TEXT fields").into());
            }
            *number = earlier as u8;
        }
        self.fields.push(field);
        Ok(())
    }
}

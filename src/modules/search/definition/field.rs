//! One field of a schema.

use super::TextFields;
use super::vector::VectorField;
use crate::engine::Args;
use crate::modules::search::arguments::{Operands, shown, unsupported};
use crate::modules::search::content::{KeyType, Location};
use crate::resp::{Error, Result};

#[derive(Clone)]
pub struct Field {
    /// What queries call it.
    pub name: Box<[u8]>,
    pub location: Location,
    pub kind: FieldKind,
    pub flags: FieldFlags,
}

#[derive(Clone)]
pub enum FieldKind {
    /// `number` counts the text fields before it.
    Text {
        weight: f64,
        number: u8,
    },
    Tag {
        separator: Option<u8>,
        is_case_sensitive: bool,
    },
    Numeric,
    Geo,
    Vector(VectorField),
}

bitflags::bitflags! {
    /// Under their names in FT.CREATE, in the order of FT.INFO, and with their numbers in a file.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct FieldFlags: u64 {
        const SORTABLE = 0x01;
        /// It is sorted as it is, and not in lower case.
        const UNF = 0x20;
        const NOSTEM = 0x02;
        const NOINDEX = 0x04;
        /// It changes nothing: suffixes are found without one.
        const WITHSUFFIXTRIE = 0x40;
        const INDEXEMPTY = 0x100;
        const INDEXMISSING = 0x200;
        const PHONETIC = 0x08;
    }
}

impl FieldKind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Text { .. } => "TEXT",
            Self::Tag { .. } => "TAG",
            Self::Numeric => "NUMERIC",
            Self::Geo => "GEO",
            Self::Vector(_) => "VECTOR",
        }
    }

    /// The flags that may follow it.
    pub(super) fn admits(&self) -> FieldFlags {
        use FieldFlags as F;
        let of_words = F::WITHSUFFIXTRIE | F::INDEXEMPTY;
        let of_scalars = F::SORTABLE | F::UNF | F::NOINDEX | F::INDEXMISSING;
        match self {
            Self::Text { .. } => of_scalars | of_words | F::NOSTEM,
            Self::Tag { .. } => of_scalars | of_words,
            Self::Numeric | Self::Geo => of_scalars,
            Self::Vector(_) => F::INDEXMISSING,
        }
    }
}

impl Field {
    /// Reads `place [AS name] TYPE [option...]`. A text field gets its number when it is added.
    pub(super) fn parse(args: &mut Args, key_type: KeyType) -> Result<Self> {
        let place = args.bytes()?;
        let name = match args.eat("AS") {
            true => args.next().ok_or(Error::new("AS requires an argument"))?,
            false => place,
        };
        let kind = args
            .option()
            .ok_or_else(|| Error::quoting("Field `", name, "` does not have a type"))?;
        let kind = match &*kind {
            b"TEXT" => FieldKind::Text { weight: 1.0, number: 0 },
            b"TAG" => FieldKind::Tag {
                separator: (key_type == KeyType::Hash).then_some(b','),
                is_case_sensitive: false,
            },
            b"NUMERIC" => FieldKind::Numeric,
            b"GEO" => FieldKind::Geo,
            b"VECTOR" => FieldKind::Vector(VectorField::parse(args)?),
            b"GEOSHAPE" => return Err(unsupported("GEOSHAPE fields")),
            _ => return Err(Error::quoting("Invalid field type for field `", name, "`")),
        };
        let location = Location::new(place, key_type)?;
        let mut field = Self { name: name.into(), location, kind, flags: FieldFlags::empty() };
        while field.parse_option(args)? {}
        if field.flags.contains(FieldFlags::NOINDEX | FieldFlags::INDEXMISSING) {
            let start = "Field cannot be defined with both `NOINDEX` and `INDEXMISSING` `";
            return Err(Error::quoting(start, name, "`"));
        }
        let is_never_lowered = match field.kind {
            FieldKind::Tag { is_case_sensitive, .. } => is_case_sensitive,
            FieldKind::Numeric => true,
            _ => false,
        };
        if field.has(FieldFlags::SORTABLE) && (is_never_lowered || key_type == KeyType::Json) {
            field.flags |= FieldFlags::UNF;
        }
        Ok(field)
    }

    pub fn has(&self, flag: FieldFlags) -> bool {
        self.flags.contains(flag)
    }

    /// Whether the index has the value that it is sorted by.
    pub fn is_sorted_in_index(&self) -> bool {
        match self.kind {
            FieldKind::Numeric => true,
            FieldKind::Text { .. } | FieldKind::Tag { .. } => self.has(FieldFlags::SORTABLE),
            FieldKind::Geo | FieldKind::Vector(_) => false,
        }
    }

    /// Zero unless it is a text field.
    pub fn text_bit(&self) -> TextFields {
        if let FieldKind::Text { number, .. } = self.kind { 1 << number } else { 0 }
    }

    /// Says whether there was one. Any other word begins the next field.
    fn parse_option(&mut self, args: &mut Args) -> Result<bool> {
        if let Some((_, flag)) = self.kind.admits().iter_names().find(|(name, _)| args.eat(name)) {
            self.flags |= flag;
            return Ok(true);
        }
        match &mut self.kind {
            FieldKind::Text { weight, .. } if args.eat("WEIGHT") => {
                *weight = args.number_of("weight")?
            }
            FieldKind::Text { .. } if args.eat("PHONETIC") => {
                let matcher = args.next().ok_or(Error::new("PHONETIC requires an argument"))?;
                if !matches!(matcher, b"dm:en" | b"dm:fr" | b"dm:pt" | b"dm:es") {
                    return Err(Error::new(
                        "Matcher Format: <2 chars algorithm>:<2 chars language>. Support \
                         algorithms: double metaphone (dm). Supported languages: English (en), \
                         French (fr), Portuguese (pt) and Spanish (es)",
                    ));
                }
                self.flags |= FieldFlags::PHONETIC;
            }
            FieldKind::Tag { separator, .. } if args.eat("SEPARATOR") => {
                match args.next().ok_or(Error::new("SEPARATOR requires an argument"))? {
                    &[byte] => *separator = Some(byte).filter(|&byte| byte != 0),
                    other => {
                        let problem = "Tag separator must be a single character";
                        return Err(format!("{problem}. Got `{}`", shown(other)).into());
                    }
                }
            }
            FieldKind::Tag { is_case_sensitive, .. } if args.eat("CASESENSITIVE") => {
                *is_case_sensitive = true;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

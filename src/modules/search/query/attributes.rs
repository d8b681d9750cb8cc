//! The attributes of a clause, as in `=>{$weight: 2}`, and the options of a vector query.

use super::words::Context;
use super::{Clause, Kind, VectorQuery};
use crate::modules::search::arguments::{named, shown};
use crate::modules::search::definition::FieldFlags;
use crate::modules::search::text::Variant;
use crate::number::{parse_double, parse_integer};
use crate::resp::{Error, Result};

const TRUTHS: [(&str, bool); 4] = [("true", true), ("1", true), ("false", false), ("0", false)];

impl Clause {
    pub(super) fn set_attribute(&mut self, name: &[u8], value: &[u8], context: Context) -> Result {
        let invalid = || invalid_value(name, value);
        match (&*name.to_ascii_lowercase(), &mut self.kind) {
            (b"weight", _) => {
                self.weight = parse_double(value)
                    .filter(|it| (0.0..1e100).contains(it))
                    .ok_or_else(invalid)?
            }
            (b"slop", kind) => {
                let slop = parse_integer(value).filter(|&slop| slop >= -1).ok_or_else(invalid)?;
                if let Kind::All(_, proximity) = kind {
                    proximity.slop = slop.try_into().ok();
                }
            }
            (b"inorder", kind) => {
                let is_in_order = named(value, &TRUTHS).ok_or_else(invalid)?;
                if let Kind::All(_, proximity) = kind {
                    proximity.is_in_order = is_in_order;
                }
            }
            (b"phonetic", _) => {
                self.set_phonetic(named(value, &TRUTHS).ok_or_else(invalid)?, context)?
            }
            (_, Kind::Near(_, query)) => query.set_option(name, value)?,
            _ => return Err(invalid_attribute(name)),
        }
        Ok(())
    }

    /// The words of a PHONETIC field have their sounds already, and no others can get any.
    fn set_phonetic(&mut self, is_wanted: bool, context: Context) -> Result {
        let phonetic = context.definition.text_fields_where(|it| it.has(FieldFlags::PHONETIC));
        let mut has_sounds = false;
        self.walk(&mut |clause| {
            has_sounds |= matches!(clause.kind, Kind::Word { fields, .. } if fields & phonetic != 0)
        });
        // Redis refuses even `false` for a word that it would expand.
        let is_expanded = matches!(self.kind, Kind::Word { .. }) && !context.syntax.is_verbatim;
        if !has_sounds && (is_wanted || is_expanded) {
            return Err(Error::new("field does not support phonetics"));
        }
        if !is_wanted {
            self.forget_sounds();
        }
        Ok(())
    }

    fn forget_sounds(&mut self) {
        match &mut self.kind {
            Kind::Word { variants, .. } => {
                variants.retain(|it| Variant::of(it) != Some(Variant::Sound))
            }
            Kind::All(parts, _) | Kind::Any(parts) => {
                parts.iter_mut().for_each(Self::forget_sounds)
            }
            Kind::Not(part) | Kind::Optional(part) => part.forget_sounds(),
            _ => {}
        }
    }
}

impl VectorQuery {
    pub fn set_option(&mut self, name: &[u8], value: &[u8]) -> Result {
        let invalid = || invalid_value(name, value);
        let count =
            || parse_integer(value).filter(|&it| it > 0).map(|it| it as usize).ok_or_else(invalid);
        let share = || parse_double(value).filter(|&it| it > 0.0).ok_or_else(invalid);
        match &*name.to_ascii_uppercase() {
            b"AS" | b"YIELD_DISTANCE_AS" => {
                if let Some(earlier) = self.distance_name.replace(value.into()) {
                    let problem = "Distance field was specified twice for vector query";
                    return Err(
                        format!("{problem}: {} and {}", shown(&earlier), shown(value)).into()
                    );
                }
            }
            b"EF_RUNTIME" => self.breadth = Some(count()?),
            b"EPSILON" => self.epsilon = Some(share()?),
            b"HYBRID_POLICY" | b"POLICY" => {
                let policies = [("ADHOC_BF", true), ("ADHOC", true), ("BATCHES", false)];
                self.is_exact =
                    named(value, &policies).ok_or(Error::new("invalid hybrid policy was given"))?;
            }
            // Hints for work that is not done here: a filter is applied during the walk, by one node.
            b"BATCH_SIZE" => drop(count()?),
            b"SHARD_K_RATIO" => drop(share()?),
            _ => return Err(invalid_attribute(name)),
        }
        Ok(())
    }
}

fn invalid_value(name: &[u8], value: &[u8]) -> Error {
    format!("Invalid value ({}) for `{}`", shown(value), shown(name)).into()
}

fn invalid_attribute(name: &[u8]) -> Error {
    Error::quoting("Invalid attribute ", name, "")
}

//! What an index needs of one document, copied out while the writer still holds its key.
//!
//! Numbers, points and vectors are parsed here, so that applying an extract cannot fail.

use smallvec::SmallVec;

use super::arguments::shown;
use super::content::{Content, Location};
use super::definition::{Definition, Field, FieldId, FieldKind, VectorField};
use super::text::Language;
use crate::clock::UnixMillis;
use crate::keyspace::Entry;
use crate::modules::json::{self, Node};
use crate::number::parse_double;
use crate::values::geo::Point;

pub struct Extract {
    /// The key, and then each value. A small document needs no allocation.
    bytes: SmallVec<[u8; 48]>,
    key_len: usize,
    /// The field of each value, in rising order, and where the value ends.
    ends: SmallVec<[(FieldId, usize); 3]>,
    pub verdict: Verdict,
    pub deadline: Option<UnixMillis>,
    pub overrides: Option<Box<Overrides>>,
}

pub enum Verdict {
    Index,
    /// It does not exist, or the index does not cover it.
    Remove,
    /// One bad value keeps the whole document out.
    Refuse(Box<str>),
}

/// What a document says of itself, where its definition names fields for that.
#[derive(Default)]
pub struct Overrides {
    pub language: Option<Language>,
    pub score: Option<f64>,
    pub payload: Option<Box<[u8]>>,
}

type Checked = Result<(), String>;

impl Extract {
    /// The key must have one of the definition's prefixes.
    pub fn of(definition: &Definition, key: &[u8], entry: Option<&Entry>) -> Self {
        let mut extract = Self {
            bytes: SmallVec::from_slice(key),
            key_len: key.len(),
            ends: SmallVec::new(),
            verdict: Verdict::Remove,
            deadline: entry.and_then(Entry::deadline),
            overrides: None,
        };
        // An expired field stays indexed until its removal comes down the write path.
        let content = entry.and_then(|entry| Content::of(entry, UnixMillis::MIN));
        if let Some(content) = content.filter(|&content| definition.admits(key, content)) {
            let mut fields = definition.fields.iter().enumerate();
            let outcome = fields.try_for_each(|(id, field)| extract.add_field(id, field, content));
            extract.verdict =
                outcome.map_or_else(|why| Verdict::Refuse(why.into()), |()| Verdict::Index);
            extract.overrides = overrides(definition, content);
        }
        extract
    }

    pub fn key(&self) -> &[u8] {
        &self.bytes[..self.key_len]
    }

    /// Text as it is, a number or a point's score as eight bytes, a vector in its index's form.
    pub fn values(&self, field: FieldId) -> impl Iterator<Item = &[u8]> + Clone {
        let first = self.ends.partition_point(|&(owner, _)| owner < field);
        let start = first.checked_sub(1).map_or(self.key_len, |before| self.ends[before].1);
        let ends = self.ends[first..].iter().take_while(move |&&(owner, _)| owner == field);
        ends.scan(start, |start, &(_, end)| Some(&self.bytes[std::mem::replace(start, end)..end]))
    }

    pub fn numbers(&self, field: FieldId) -> impl Iterator<Item = f64> {
        self.values(field)
            .map(|bytes| f64::from_ne_bytes(bytes.try_into().expect("it is a number")))
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }

    fn add_field(&mut self, id: FieldId, field: &Field, content: Content) -> Checked {
        match content {
            Content::Hash(hash, _) => match hash.get(&field.location.text) {
                Some(found) => self.add_text(id, field, &found.value),
                None => Ok(()),
            },
            Content::Json(document) => {
                let mut matches = field.location.select(document).into_iter();
                matches.try_for_each(|node| match (node.as_array(), &field.kind) {
                    (Some(items), FieldKind::Vector(vector)) => {
                        self.add_text(id, field, &blob(vector, items.iter().map(|it| it.node))?)
                    }
                    (Some(items), _) => {
                        items.iter().try_for_each(|it| self.add_json(id, field, it.node))
                    }
                    (None, _) => self.add_json(id, field, node),
                })
            }
        }
    }

    fn add_json(&mut self, id: FieldId, field: &Field, node: Node) -> Checked {
        use FieldKind::{Geo, Numeric, Tag, Text};
        match (node.value(), &field.kind) {
            (json::Value::Null, _) => {}
            (json::Value::String(text), Text { .. } | Tag { .. } | Geo) => {
                self.add_text(id, field, text.bytes)?
            }
            (json::Value::Number(number), Numeric) => self.push_number(id, number.as_f64()),
            (json::Value::Boolean(_) | json::Value::Number(_), Tag { .. }) => {
                self.push(id, &json::to_text(node))
            }
            (_, kind) => {
                return Err(format!(
                    "Invalid JSON type for the {} field `{}`",
                    kind.name(),
                    shown(&field.name)
                ));
            }
        }
        Ok(())
    }

    fn add_text(&mut self, id: FieldId, field: &Field, text: &[u8]) -> Checked {
        let quoted = || shown(&text[..text.len().min(128)]);
        match &field.kind {
            FieldKind::Text { .. } | FieldKind::Tag { .. } => self.push(id, text),
            FieldKind::Numeric => {
                let number = parse_double(text);
                self.push_number(
                    id,
                    number.ok_or_else(|| format!("Invalid numeric value: '{}'", quoted()))?,
                );
            }
            FieldKind::Geo => {
                let point = Point::parse(text).filter(|point| point.is_valid());
                self.push_number(
                    id,
                    point.ok_or_else(|| format!("Invalid geo string: '{}'", quoted()))?.score(),
                );
            }
            FieldKind::Vector(vector) => {
                let (given, wanted) = (text.len(), vector.blob_bytes());
                let problem = || match given == wanted {
                    true => "Could not add vector with a component that is not finite".into(),
                    false => format!(
                        "Could not add vector with blob size {given} (expected size {wanted})"
                    ),
                };
                self.push(id, &vector.prepare(text).ok_or_else(problem)?);
            }
        }
        Ok(())
    }

    fn push_number(&mut self, id: FieldId, number: f64) {
        // Adding zero turns -0 into 0.
        self.push(id, &(number + 0.0).to_ne_bytes());
    }

    fn push(&mut self, id: FieldId, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.ends.push((id, self.bytes.len()));
    }
}

fn blob<'a>(
    vector: &VectorField,
    items: impl Iterator<Item = Node<'a>>,
) -> Result<Vec<u8>, String> {
    let mut blob = Vec::with_capacity(vector.blob_bytes());
    for item in items.take(vector.dimensions + 1) {
        let json::Value::Number(number) = item.value() else {
            return Err("Invalid vector element: it is not a number".into());
        };
        if !vector.can_hold(number.as_f64()) {
            return Err(format!("Invalid vector element: it is no {}", vector.component_name()));
        }
        vector.write(number.as_f64(), &mut blob);
    }
    Ok(blob)
}

fn overrides(definition: &Definition, content: Content) -> Option<Box<Overrides>> {
    let Definition { language_field, score_field, payload_field, .. } = definition;
    let read = |location: &Option<Location>| Some(content.first_value(location.as_ref()?));
    (language_field.is_some() || score_field.is_some() || payload_field.is_some()).then(|| {
        Box::new(Overrides {
            language: read(language_field).and_then(|it| Language::named(it.as_text()?).ok()),
            score: read(score_field).and_then(|it| it.to_number()),
            payload: read(payload_field).and_then(|it| it.as_text().map(Box::from)),
        })
    })
}

//! Reads JSON text straight into a document. The grammar, the limit on nesting and the words of the
//! errors are serde_json's, as they are in Redis.

use std::fmt;

use serde_core::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::modules::json::document::{Builder, Document, Node, Open, Shape, Text};
use crate::modules::json::number::{Number, Precision};

/// With a precision, the numbers that an array begins with become floats, and are rounded to it.
pub fn parse(text: &str, precision: Option<Precision>) -> serde_json::Result<Document> {
    let (mut source, mut builder) =
        (serde_json::Deserializer::from_str(text), Builder::new(text.len()));
    ValueReader { builder: &mut builder, precision, rounds: false }.deserialize(&mut source)?;
    source.end().map(|()| builder.finish())
}

struct ValueReader<'a> {
    builder: &'a mut Builder,
    precision: Option<Precision>,
    /// Whether the precision holds for this value itself, and not just for arrays inside it.
    rounds: bool,
}

enum Outcome {
    Rounded,
    OutOfRange(Precision),
    AsGiven,
}

impl ValueReader<'_> {
    fn inner(&mut self, rounds: bool) -> ValueReader<'_> {
        ValueReader { builder: self.builder, precision: self.precision, rounds }
    }

    #[inline]
    fn number<E>(self, number: Number) -> Result<Outcome, E> {
        let Some(precision) = self.precision.filter(|_| self.rounds) else {
            return self.plain(|builder| builder.number(number));
        };
        Ok(precision.round(number.as_f64()).map_or(Outcome::OutOfRange(precision), |rounded| {
            self.builder.number(rounded);
            Outcome::Rounded
        }))
    }

    #[inline]
    fn plain<E>(self, add: impl FnOnce(&mut Builder)) -> Result<Outcome, E> {
        add(self.builder);
        Ok(Outcome::AsGiven)
    }
}

impl<'de> DeserializeSeed<'de> for ValueReader<'_> {
    type Value = Outcome;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Outcome, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueReader<'_> {
    type Value = Outcome;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Outcome, E> {
        self.plain(|builder| builder.node(Node::NULL))
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Outcome, E> {
        self.plain(|builder| builder.node(Node::boolean(truth)))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Outcome, E> {
        self.number(Number::Integer(integer))
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Outcome, E> {
        self.number(integer.into())
    }

    fn visit_f64<E>(self, float: f64) -> Result<Outcome, E> {
        self.number(Number::Float(float))
    }

    fn visit_borrowed_str<E>(self, text: &str) -> Result<Outcome, E> {
        self.plain(|builder| builder.string(borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Outcome, E> {
        self.plain(|builder| builder.string(Text::new(text.as_bytes())))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Outcome, A::Error> {
        let (mut open, mut rounds) = (self.builder.open(Shape::Array), true);
        while let Some(outcome) = elements.next_element_seed(self.inner(rounds))? {
            match outcome {
                Outcome::Rounded => {}
                Outcome::AsGiven => rounds = false,
                Outcome::OutOfRange(precision) => {
                    return Err(de::Error::custom(format!("value out of range for {precision:?}")));
                }
            }
            self.builder.end_entry(&mut open);
        }
        self.plain(|builder| builder.close(open))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Outcome, A::Error> {
        let mut open = self.builder.open(Shape::Object);
        while members.next_key_seed(NameReader(self.builder, &mut open))?.is_some() {
            members.next_value_seed(self.inner(false))?;
            self.builder.end_entry(&mut open);
        }
        self.plain(|builder| builder.close(open))
    }
}

struct NameReader<'a>(&'a mut Builder, &'a mut Open);

impl<'de> DeserializeSeed<'de> for NameReader<'_> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_str(self)
    }
}

impl Visitor<'_> for NameReader<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a name")
    }

    fn visit_borrowed_str<E>(self, name: &str) -> Result<(), E> {
        self.0.name(self.1, borrowed(name));
        Ok(())
    }

    fn visit_str<E>(self, name: &str) -> Result<(), E> {
        self.0.name(self.1, Text::new(name.as_bytes()));
        Ok(())
    }
}

/// A string that can be borrowed from the source had no escapes there.
#[inline]
fn borrowed(text: &str) -> Text<'_> {
    Text { bytes: text.as_bytes(), is_plain: true }
}

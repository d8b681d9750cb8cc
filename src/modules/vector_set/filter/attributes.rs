//! Picks the attributes that a filter reads out of an element's JSON, and skips the rest.

use std::fmt;

use serde_core::Deserializer;
use serde_core::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use smallvec::{SmallVec, smallvec};

type Attributes = SmallVec<[Option<Value>; 4]>;

/// The value for each of some sorted names. `None` unless the text begins with an object.
pub fn read(json: &[u8], names: &[Box<[u8]>]) -> Option<Attributes> {
    if names.is_empty() {
        return Some(Attributes::new());
    }
    serde_json::Deserializer::from_slice(json).deserialize_map(Object(names)).ok()
}

struct Object<'a>(&'a [Box<[u8]>]);

impl<'de> Visitor<'de> for Object<'_> {
    type Value = Attributes;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Attributes, A::Error> {
        let mut attributes: Attributes = smallvec![None; self.0.len()];
        while let Some(place) = members.next_key_seed(PlaceAmong(self.0))? {
            match place.map(|place| &mut attributes[place]) {
                Some(unset @ None) => *unset = Some(members.next_value()?),
                _ => drop(members.next_value::<IgnoredAny>()?),
            }
        }
        Ok(attributes)
    }
}

/// Reads a member's name as its place among the wanted ones, which allocates nothing.
struct PlaceAmong<'a>(&'a [Box<[u8]>]);

impl<'de> DeserializeSeed<'de> for PlaceAmong<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, name: D) -> Result<Self::Value, D::Error> {
        name.deserialize_bytes(self)
    }
}

impl Visitor<'_> for PlaceAmong<'_> {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_bytes<E>(self, name: &[u8]) -> Result<Self::Value, E> {
        Ok(self.0.binary_search_by(|wanted| (**wanted).cmp(name)).ok())
    }
}

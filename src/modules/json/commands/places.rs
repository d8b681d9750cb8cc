//! Where JSON.SET and its relatives put a value.

use crate::engine::prelude::*;
use crate::modules::json::document::{DEEPEST, Location, Text};
use crate::modules::json::path::Matches;
use crate::modules::json::{Budget, Document, Node, Path};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Always,
    IfMissing,
    IfPresent,
}

#[derive(Default)]
pub struct Places {
    pub locations: Matches<Location>,
    /// If there is one, the value goes under this name into what is at the location.
    pub new_name: Option<Vec<u8>>,
}

impl Places {
    /// The matches of a path. Failing that, a definite path may name a new member.
    pub fn find(root: Node, path: &str, condition: Condition, budget: &mut Budget) -> Result<Self> {
        let mut path = Path::parse(path)?;
        let mut locate = |path: &Path| -> Result<Matches<Location>> {
            Ok(path.locate(root, budget)?.into_iter().map(|(location, _)| location).collect())
        };
        if condition != Condition::IfMissing {
            let locations = locate(&path)?;
            if !locations.is_empty() || condition == Condition::IfPresent {
                return Ok(Self { locations, new_name: None });
            }
        }
        if !path.is_definite() {
            return Err(Error::new("Err wrong static path"));
        }
        let (new_name, locations) = (path.pop_name(), locate(&path)?);
        match new_name {
            Some(_) => Ok(Self { locations, new_name }),
            None if locations.is_empty() => Err(Error::new("ERR array index out of range")),
            None => Ok(Self::default()),
        }
    }

    /// Drops those where a value of that depth would nest too deeply. Says whether all had room.
    pub fn keep_those_with_room(&mut self, depth: usize) -> bool {
        let (count, depth) = (self.locations.len(), depth + usize::from(self.new_name.is_some()));
        self.locations.retain(|location| location.len() + depth <= DEEPEST);
        self.locations.len() == count
    }

    /// Says whether any took it.
    pub fn put_in_all(&self, document: &mut Document, value: Node) -> bool {
        self.locations.iter().filter(|location| self.put(document, location, value)).count() > 0
    }

    /// Says whether it could: only an object that lacks the name takes a new member.
    pub fn put(&self, document: &mut Document, location: &[usize], value: Node) -> bool {
        let Some(name) = &self.new_name else {
            document.replace(location, value);
            return true;
        };
        let object = document.root().at(location).as_object();
        let is_free = object.is_some_and(|members| members.find(name).is_none());
        if is_free {
            document.add_member(location, Text::new(name), value);
        }
        is_free
    }

    /// For a command whose first changes may move or remove its later places.
    pub fn trails(&self, root: Node, budget: &mut Budget) -> Result<Vec<Trail>> {
        self.locations.iter().map(|location| Trail::new(root, location, budget)).collect()
    }
}

/// A location that has names for the members on its way.
pub struct Trail(Vec<Turn>);

enum Turn {
    Member(Box<[u8]>),
    Element(usize),
}

impl Trail {
    fn new(mut node: Node, location: &[usize], budget: &mut Budget) -> Result<Self> {
        let turns = location.iter().map(|&position| {
            let member = node.as_object().and_then(|members| members.get(position));
            node = member.map_or_else(|| node.at(&[position]), |member| member.node);
            let name = member.map(|member| member.name().bytes);
            budget.spend(size_of::<Turn>() / 2 + name.map_or(0, <[u8]>::len))?;
            Ok(name.map_or(Turn::Element(position), |name| Turn::Member(name.into())))
        });
        turns.collect::<Result<_>>().map(Self)
    }

    /// Where it leads now, if anywhere.
    pub fn follow(&self, document: &Document) -> Option<Location> {
        let mut node = document.root();
        let positions = self.0.iter().map(|turn| {
            let position;
            (position, node) = match *turn {
                Turn::Member(ref name) => node.as_object()?.find(name)?,
                Turn::Element(position) => (position, node.as_array()?.get(position)?.node),
            };
            Some(position)
        });
        positions.collect()
    }
}

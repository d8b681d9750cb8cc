//! The texts of INFO and CLIENT LIST.

use std::collections::BTreeMap;

use crate::tools::text::escaped;

/// Names and values, such as `keys=3,expires=0`.
#[derive(Default)]
pub struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn parse(text: &str, separator: char) -> Self {
        text.split(separator).filter_map(|field| field.split_once('=')).collect()
    }

    /// Empty if there is no such field.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Zero if there is no such field. A fraction is dropped.
    pub fn number(&self, name: &str) -> u64 {
        self.text(name).split('.').next().and_then(|whole| whole.parse().ok()).unwrap_or(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }
}

impl<S: Into<String>> FromIterator<(S, S)> for Fields {
    fn from_iter<I: IntoIterator<Item = (S, S)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

pub struct Info(Fields);

impl Info {
    pub fn parse(text: &[u8]) -> Self {
        Self(String::from_utf8_lossy(text).lines().filter_map(|it| it.split_once(':')).collect())
    }

    /// The lines whose names begin with `prefix`, by the rest of their names.
    pub fn rows(&self, prefix: &str) -> impl Iterator<Item = (&str, Fields)> {
        self.iter().filter_map(move |(name, value)| {
            Some((name.strip_prefix(prefix)?, Fields::parse(value, ',')))
        })
    }

    /// The databases that hold keys, and how many.
    pub fn databases(&self) -> Vec<(u64, u64)> {
        let database = |(name, row): (&str, Fields)| Some((name.parse().ok()?, row.number("keys")));
        self.rows("db").filter_map(database).collect()
    }

    pub fn keys(&self) -> u64 {
        self.databases().iter().map(|(_, keys)| keys).sum()
    }

    pub fn replicas(&self) -> impl Iterator<Item = Fields> {
        self.rows("slave").map(|(_, row)| row).filter(|row| !row.text("state").is_empty())
    }

    pub fn is_replica(&self) -> bool {
        self.text("role") == "slave"
    }

    /// Whether this is a replica in the other's stream of writes.
    pub fn follows(&self, other: &Self) -> bool {
        self.is_replica() && self.text("master_replid") == other.text("master_replid")
    }

    /// Such as `Valkey 9.1.0`.
    pub fn product(&self) -> String {
        let version = |name: &str| self.text(&format!("{}_version", name.to_lowercase()));
        let name = ["Ruddle", "Valkey"].into_iter().find(|name| !version(name).is_empty());
        let name = name.unwrap_or("Redis");
        format!("{name} {}", escaped(version(name)))
    }
}

impl std::ops::Deref for Info {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.0
    }
}

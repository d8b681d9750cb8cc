//! Names with values, by which a query can find a key.

use std::sync::Arc;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Label {
    pub name: Box<[u8]>,
    pub value: Box<[u8]>,
}

/// They are replaced, never changed, so that their address tells whether they are still the same.
pub type Labels = Arc<[Label]>;

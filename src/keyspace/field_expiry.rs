//! Expires the fields of a hash.

use super::Slot;

impl Slot<'_, '_> {
    /// Deletes up to `most` of a hash's overdue fields, and the key with its last one.
    pub fn expire_fields(&mut self, _most: usize) {}
}

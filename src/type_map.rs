//! Values that are found by their types. It lets a lower layer hold what only a higher one can name.

use std::any::{Any, TypeId};
use std::sync::Arc;

/// It holds a handful of values, so a search is a few comparisons.
#[derive(Clone, Default)]
pub struct TypeMap(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

impl TypeMap {
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find(|(id, _)| *id == TypeId::of::<T>())?.1.downcast_ref()
    }

    /// Adds a value, in place of any other of its type.
    pub fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.retain(|(id, _)| *id != TypeId::of::<T>());
        self.0.push((TypeId::of::<T>(), Arc::new(value)));
    }

    /// The value of this type, or its default, to change. Clones of the map keep the old one.
    pub fn make_mut<T: Any + Clone + Default + Send + Sync>(&mut self) -> &mut T {
        self.insert(self.get::<T>().cloned().unwrap_or_default());
        let newest = self.0.last_mut().and_then(|(_, value)| Arc::get_mut(value));
        newest.and_then(|value| value.downcast_mut()).expect("it was just inserted")
    }
}

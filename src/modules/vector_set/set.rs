//! A vector set: an [`Index`], and the name, length and attributes of the element in each slot.

use std::collections::BTreeMap;
use std::ops::{Bound, Deref, DerefMut, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{ArcRwLockReadGuard, RawRwLock, RwLock};

use super::projection::Projection;
use super::quantization::Quantization;
use crate::collections::{Compactor, Rows, size_class};
use crate::vectors::{Index, Slot};

/// How broadly an element's neighbours are looked for, unless VADD says.
pub const USUAL_BUILD_BREADTH: usize = 200;

/// What a key holds. A search goes on reading the set after it has let go of the key's shard, so
/// that searches run in parallel and hold up only writes to this very set.
pub struct SharedSet(Arc<RwLock<VectorSet>>);

impl SharedSet {
    pub fn new(set: VectorSet) -> Self {
        Self(Arc::new(RwLock::new(set)))
    }

    pub fn read(&self) -> impl Deref<Target = VectorSet> {
        self.0.read()
    }

    pub fn share(&self) -> ArcRwLockReadGuard<RawRwLock, VectorSet> {
        self.0.read_arc()
    }

    pub fn write(&mut self) -> impl DerefMut<Target = VectorSet> {
        self.0.write()
    }

    /// `None` while a search is running.
    pub fn unshared(&mut self) -> Option<&mut VectorSet> {
        Arc::get_mut(&mut self.0).map(RwLock::get_mut)
    }
}

/// What the first VADD fixes.
#[derive(Clone, Copy)]
pub struct Shape {
    pub quantization: Quantization,
    /// After any projection.
    pub dimensions: usize,
    /// HNSW's `M`.
    pub links: usize,
}

impl Shape {
    pub const LINKS: RangeInclusive<usize> = 4..=4096;
}

pub struct Element {
    pub name: Arc<[u8]>,
    /// Of its vector, which is stored with a length of one.
    pub length: f32,
    pub attributes: Option<Box<[u8]>>,
}

pub struct VectorSet {
    pub shape: Shape,
    pub projection: Option<Projection>,
    index: Index,
    elements: Rows<Element>,
    slots: BTreeMap<Arc<[u8]>, Slot>,
    with_attributes: usize,
    element_bytes: usize,
    /// For VINFO: which set of this process it is, and how many vectors it has been given.
    pub serial: u64,
    pub additions: u64,
}

impl VectorSet {
    pub fn new(shape: Shape, projection: Option<Projection>) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self {
            shape,
            projection,
            index: Index::new(shape.quantization.space(shape.dimensions), Some(shape.links)),
            elements: Rows::new(1),
            slots: BTreeMap::new(),
            with_attributes: 0,
            element_bytes: 0,
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            additions: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn with_attributes(&self) -> usize {
        self.with_attributes
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    pub fn slot_of(&self, name: &[u8]) -> Option<Slot> {
        self.slots.get(name).copied()
    }

    pub fn element(&self, slot: Slot) -> &Element {
        &self.elements[slot][0]
    }

    pub fn vector(&self, slot: Slot) -> Vec<f32> {
        let Shape { quantization, dimensions, .. } = self.shape;
        quantization.decode(self.index.vector(slot), dimensions, self.element(slot).length)
    }

    /// In order.
    pub fn names_from(&self, start: Bound<&[u8]>) -> impl Iterator<Item = &[u8]> {
        self.slots.range::<[u8], _>((start, Bound::Unbounded)).map(|(name, _)| &**name)
    }

    /// Adds an element, or gives one a new vector, and says whether it is new.
    pub fn add(&mut self, name: &[u8], vector: Vec<f32>, breadth: usize) -> bool {
        let (stored, length) = self.shape.quantization.encode(vector);
        let old = self.remove(name);
        self.index.push(&stored, name, breadth);
        let is_new = old.is_none();
        self.enrol(Element { name: name.into(), length, attributes: old.flatten() });
        is_new
    }

    /// Adds an element from a file. [`Self::mend`] must follow the last.
    pub fn add_stored(&mut self, element: Element, vector: &[u8], levels: &[Vec<Slot>]) {
        self.index.push_stored(vector, levels);
        self.enrol(element);
    }

    pub fn mend(&mut self, slot_of: impl Fn(Slot) -> Option<Slot>) {
        self.index.mend(USUAL_BUILD_BREADTH, slot_of);
    }

    /// Returns the element's attributes, if there was one.
    pub fn remove(&mut self, name: &[u8]) -> Option<Option<Box<[u8]>>> {
        let slot = self.slots.remove(name)?;
        let attributes = self.set_attributes(slot, None);
        self.element_bytes -= name_bytes(name);
        self.index.swap_remove(slot);
        self.elements.swap_remove(slot);
        if (slot as usize) < self.len() {
            self.slots.insert(self.element(slot).name.clone(), slot);
        }
        Some(attributes)
    }

    /// Returns the old ones.
    pub fn set_attributes(&mut self, slot: Slot, new: Option<Box<[u8]>>) -> Option<Box<[u8]>> {
        let bytes = |text: &Option<Box<[u8]>>| text.as_ref().map_or(0, |it| size_class(it.len()));
        let attributes = &mut self.elements[slot][0].attributes;
        let old = std::mem::replace(attributes, new);
        self.element_bytes = self.element_bytes + bytes(attributes) - bytes(&old);
        self.with_attributes += usize::from(attributes.is_some());
        self.with_attributes -= usize::from(old.is_some());
        old
    }

    pub fn heap_bytes(&self) -> usize {
        let matrix = self.projection.as_ref().map_or(0, |it| size_of_val(&*it.matrix));
        size_of::<Self>()
            + matrix
            + self.index.heap_bytes()
            + self.elements.heap_bytes()
            + self.element_bytes
    }

    /// See [`ModuleValue::defragment`](crate::values::ModuleValue::defragment).
    pub fn defragment(&mut self, cursor: u64, compactor: &mut Compactor) -> Option<u64> {
        const STEP: u64 = 256;
        if cursor == 0 {
            self.index.defragment(compactor);
            self.elements.defragment(compactor);
        }
        let end = (cursor + STEP).min(self.len() as u64);
        for slot in cursor..end {
            let attributes = &mut self.elements[slot as Slot][0].attributes;
            attributes.iter_mut().for_each(|text| compactor.slice(text));
        }
        (end < self.len() as u64).then_some(end)
    }

    fn enrol(&mut self, Element { name, length, attributes }: Element) {
        let slot = self.elements.len() as Slot;
        self.element_bytes += name_bytes(&name);
        self.slots.insert(name.clone(), slot);
        self.elements.push([Element { name, length, attributes: None }]);
        self.set_attributes(slot, attributes);
        self.additions += 1;
    }
}

/// With its counts of references, and its share of a B-tree that is about half full.
fn name_bytes(name: &[u8]) -> usize {
    size_class(2 * size_of::<usize>() + name.len()) + 2 * size_of::<(Arc<[u8]>, Slot)>()
}

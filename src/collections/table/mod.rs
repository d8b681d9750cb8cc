//! The hash table behind the keyspace and behind large hashes, sets and sorted sets.
//!
//! An item's 32-bit hash is its [`Position`]. The table keeps items in order of position, as far as
//! buckets go, so a scan's cursor is a position too and survives any resizing.
//!
//! The range of positions is split again and again into [zones](zone) (extendible hashing). Each has
//! a *segment*, a small table of its own that grows by about a quarter at a time, which keeps memory
//! per item steady, and splits at its largest size. No step moves more than one segment's items.
//!
//! The directory has a cell for each segment that the deepest split would give. A shallower segment
//! lives in the first cell of its range, and the others stay vacant:
//!
//! ```text
//! cell        0         1          2         3
//! directory [ depth 1 | (vacant) | depth 2 | depth 2 ]
//! ```

mod bucket;
mod probe;
mod segment;
#[cfg(test)]
mod tests;
mod zone;

use std::hash::{BuildHasher, Hasher};
use std::iter::repeat_with;
use std::ops::RangeInclusive;
use std::ptr;
use std::sync::LazyLock;

use smallvec::SmallVec;

use super::Compactor;
use super::prefetch::{Lines, prefetch_lines};
use crate::sys::cpu::prefetch;
pub use probe::{Hint, Probe};
use segment::{Segment, Spot};
use zone::{Zone, cell_of};

/// Where an item belongs in a table.
pub type Position = u32;

/// What a table holds: a word that owns a key, such as a [`Record`](super::Record), or a short key.
pub trait Item {
    fn key(&self) -> &[u8];

    /// An item whose key is a shorter form of what clients send has the position of the longer one.
    #[inline]
    fn position(&self) -> Position {
        position(self.key())
    }

    /// Where the key is in memory, unless it is in the item.
    fn lines(&self) -> Lines;

    #[inline]
    fn prefetch(&self) {
        prefetch_lines(self.lines());
    }
}

/// Hashes with a seed chosen at start-up, so that clients cannot aim their keys at one bucket.
#[inline(always)]
pub fn hash(key: &[u8]) -> u64 {
    static SEED: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);
    let mut hasher = SEED.build_hasher();
    hasher.write(key);
    hasher.finish()
}

/// The low half of the key's [`hash`]. The keyspace picks a shard by the other half.
#[inline]
pub fn position(key: &[u8]) -> Position {
    hash(key) as Position
}

/// `a == b`, reading nothing past either end. The C library's `memcmp` loads a whole vector, which
/// for a short key often reaches into a cache line that was not prefetched.
#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    fn ends_match<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    a.len() == b.len()
        && match a.len() {
            4..8 => ends_match::<4>(a, b),
            8..16 => ends_match::<8>(a, b),
            16..32 => ends_match::<16>(a, b),
            _ => a == b,
        }
}

/// Where [`Table::find`] saw an item. It holds until the table next gains or loses one.
#[derive(Clone, Copy)]
pub struct Place {
    cell: usize,
    spot: Spot,
}

#[derive(Clone)]
pub struct Table<T> {
    directory: Box<[Segment<T>]>,
    len: usize,
    bytes: usize,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { directory: Box::default(), len: 0, bytes: 0 }
    }
}

impl<T: Item> Table<T> {
    /// A table that takes about this many items with little or no resizing.
    pub fn with_room(count: usize) -> Self {
        if count == 0 {
            return Self::default();
        }
        // The widest zone is less than half as wide again as the average.
        let fullest = if count > segment::MOST_ITEMS { count + count / 2 } else { count };
        let cells = fullest.div_ceil(segment::MOST_ITEMS).next_power_of_two();
        let mut table = Self::default();
        table.set_directory((0..cells).map(|cell| {
            let zone = Zone::of(cell, cells, cells.ilog2());
            let share = (count as u128 * u128::from(zone.width())) >> Position::BITS;
            Segment::with_room(zone, cells.ilog2(), share as usize)
        }));
        table.bytes += table.directory.iter().map(Segment::heap_bytes).sum::<usize>();
        table
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The table's own memory, without what its items point to.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&T> {
        self.find(position(key), key).map(|place| self.at(place))
    }

    /// Adds, changes or removes the item with this key: `change` finds it in its argument, if there
    /// is one, and leaves there what the table is to hold. That must have the same key.
    #[inline]
    pub fn update<R>(&mut self, key: &[u8], change: impl FnOnce(&mut Option<T>) -> R) -> R {
        self.update_at(position(key), key, change)
    }

    /// [`Self::update`], for a caller that knows the key's position.
    #[inline(always)]
    pub fn update_at<R>(
        &mut self,
        position: Position,
        key: &[u8],
        change: impl FnOnce(&mut Option<T>) -> R,
    ) -> R {
        self.update_found(position, self.find(position, key), change)
    }

    /// [`Self::update`], for a caller that has just searched for the key.
    #[inline(always)]
    pub fn update_found<R>(
        &mut self,
        position: Position,
        found: Option<Place>,
        change: impl FnOnce(&mut Option<T>) -> R,
    ) -> R {
        let mut newcomer = None;
        let item = match found {
            Some(place) => self.directory[place.cell].slot_mut(place.spot),
            None => &mut newcomer,
        };
        let result = change(item);
        match found {
            Some(place) if item.is_none() => self.vacate(position, place),
            _ => newcomer.into_iter().for_each(|item| self.insert_new(position, item)),
        }
        result
    }

    #[inline(always)]
    pub fn find(&self, position: Position, key: &[u8]) -> Option<Place> {
        let (cell, segment) = self.segment(position)?;
        segment.find(position, |item| are_equal(item.key(), key)).map(|spot| Place { cell, spot })
    }

    #[inline]
    pub fn at(&self, place: Place) -> &T {
        self.directory[place.cell].item(place.spot)
    }

    /// The item at a place. Its key must stay as it is.
    #[inline(always)]
    pub fn at_mut(&mut self, place: Place) -> &mut T {
        self.directory[place.cell].slot_mut(place.spot).as_mut().expect("a place holds an item")
    }

    /// Visits every item at exactly this position: almost always one at most.
    pub fn for_each_at<'a>(&'a self, wanted: Position, mut visit: impl FnMut(&'a T)) {
        if let Some((_, segment)) = self.segment(wanted) {
            segment.find(wanted, |item| {
                if item.position() == wanted {
                    visit(item);
                }
                false
            });
        }
    }

    /// Visits the items of one bucket from `cursor` on, and returns the cursor to go on from.
    ///
    /// A scan from 0 to `None` visits each item that was there throughout exactly once.
    pub fn scan<'a>(&'a self, cursor: Position, visit: impl FnMut(&'a T)) -> Option<Position> {
        self.segment(cursor)?.1.scan(cursor, visit)
    }

    /// Visits the items at these positions, until `visit` returns true.
    #[inline]
    pub fn visit_until<'a>(
        &'a self,
        positions: RangeInclusive<Position>,
        mut visit: impl FnMut(&'a T) -> bool,
    ) {
        let mut next = Some(*positions.start());
        while let Some((first, (_, segment))) = next.and_then(|at| Some(at).zip(self.segment(at))) {
            next = segment.scan_until(first..=*positions.end(), &mut visit);
        }
    }

    /// As [`Self::scan`], but it may visit an item more than once, and so need not hash any key.
    pub fn sweep(&mut self, cursor: Position, visit: impl FnMut(&mut T)) -> Option<Position> {
        let (cell, _) = self.segment(cursor)?;
        self.directory[cell].sweep(cursor, visit)
    }

    /// Shows a compactor the table's own memory, and `visit` its items, a bucket at a time. Unless the
    /// table is resized meanwhile, a walk from 0 to `None` shows everything exactly once.
    pub fn defragment(
        &mut self,
        cursor: Position,
        compactor: &mut Compactor,
        visit: impl FnMut(&mut T, &mut Compactor),
    ) -> Option<Position> {
        if cursor == 0 {
            compactor.slice(&mut self.directory);
        }
        let (cell, _) = self.segment(cursor)?;
        self.directory[cell].defragment(cursor, compactor, visit)
    }

    /// Visits about `count` items from a client's cursor on, and returns the next, or 0 at the end.
    pub fn scan_page<'a>(&'a self, cursor: u64, count: usize, mut visit: impl FnMut(&'a T)) -> u64 {
        let (mut next, mut seen) = (Position::try_from(cursor).ok(), 0);
        while let Some(position) = next.filter(|_| seen < count) {
            next = self.scan(position, |item| {
                seen += 1;
                visit(item);
            });
        }
        next.unwrap_or(0).into()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.directory.iter().flat_map(Segment::iter)
    }

    /// Any item, each as likely as the next.
    pub fn random(&self) -> Option<&T> {
        if self.len == 0 {
            return None;
        }
        repeat_with(|| self.random_slot()).find_map(Option::as_ref)
    }

    /// So many draws of [`Self::random`], whose cache misses overlap. The items are prefetched too.
    pub fn random_several(&self, count: usize) -> SmallVec<[&T; 8]> {
        let mut items = SmallVec::new();
        while items.len() < count && self.len > 0 {
            let missing = count - items.len();
            // A slot or two more, since some will be empty.
            let slots = repeat_with(|| self.random_slot()).take(missing + missing / 2);
            let slots: SmallVec<[_; 12]> =
                slots.inspect(|&slot| prefetch(ptr::from_ref(slot))).collect();
            items.extend(slots.into_iter().flatten().take(missing).inspect(|item| item.prefetch()));
        }
        items
    }

    /// Any slot of a table that is not empty, each as likely as the next.
    #[inline]
    fn random_slot(&self) -> &Option<T> {
        // Draw from a grid that has a point for every slot, until one is there.
        let columns = match &self.directory[..] {
            [only] => only.slots(),
            _ => segment::MOST_SLOTS,
        };
        loop {
            let segment = &self.directory[fastrand::usize(..self.directory.len())];
            if let Some(slot) = segment.nth_slot(fastrand::usize(..columns)) {
                return slot;
            }
        }
    }

    /// The segment whose range holds `position`, and its cell. An empty table has none.
    #[inline(always)]
    fn segment(&self, position: Position) -> Option<(usize, &Segment<T>)> {
        let mut cell = cell_of(position, self.directory.len());
        // The first step back is common and would be mispredicted, so it takes no branch.
        cell &= cell.wrapping_sub(self.directory.get(cell)?.is_vacant().into());
        loop {
            let segment = self.directory.get(cell)?;
            if !segment.is_vacant() {
                return Some((cell, segment));
            }
            cell &= cell - 1;
        }
    }

    fn insert_new(&mut self, position: Position, item: T) {
        if self.directory.is_empty() {
            self.set_directory([Segment::vacant()]);
            self.fill(0, 0, 0, []);
        }
        loop {
            let (cell, segment) = self.segment(position).expect("the directory is not empty");
            if !segment.is_full() {
                self.directory[cell].insert(position, item);
                self.len += 1;
                return;
            }
            if segment.is_largest() { self.split(cell) } else { self.resize(cell) }
        }
    }

    fn vacate(&mut self, position: Position, place: Place) {
        self.len -= 1;
        if self.len == 0 {
            *self = Self::default();
            return;
        }
        let segment = &mut self.directory[place.cell];
        segment.vacate(position, place.spot);
        if segment.is_sparse() {
            self.resize(place.cell);
        }
        self.merge_if_small(place.cell);
    }

    /// Gives a segment the size that suits its items.
    #[cold]
    fn resize(&mut self, cell: usize) {
        let depth = self.directory[cell].depth();
        let items = self.drain(cell);
        self.fill(cell, depth, items.len(), items);
    }

    #[cold]
    fn split(&mut self, mut cell: usize) {
        let depth = self.directory[cell].depth() + 1;
        if self.directory.len() < 1 << depth {
            let cells = self.take_directory();
            self.set_directory(cells.flat_map(|segment| [segment, Segment::vacant()]));
            cell *= 2;
        }
        let in_lower_half =
            |&(position, _): &(Position, T)| cell_of(position, 1 << depth).is_multiple_of(2);
        let mut items = self.drain(cell);
        let lower = items.iter().filter(|item| in_lower_half(item)).count();
        self.fill(cell, depth, lower, items.extract_if(.., |item| in_lower_half(item)));
        self.fill(cell + (self.directory.len() >> depth), depth, items.len(), items);
    }

    /// Joins a segment and the other half of its range, for as long as both are nearly empty.
    fn merge_if_small(&mut self, mut cell: usize) {
        while let depth @ 1.. = self.directory[cell].depth() {
            let sibling = cell ^ (self.directory.len() >> depth);
            if !self.directory[cell].can_merge_with(&self.directory[sibling]) {
                return;
            }
            let mut items = self.drain(cell);
            items.append(&mut self.drain(sibling));
            cell = cell.min(sibling);
            self.fill(cell, depth - 1, items.len(), items);
            if self.directory.iter().skip(1).step_by(2).all(Segment::is_vacant) {
                let cells = self.take_directory();
                self.set_directory(cells.step_by(2));
                cell /= 2;
            }
        }
    }

    /// Leaves a cell vacant, and returns its items with their positions.
    fn drain(&mut self, cell: usize) -> Vec<(Position, T)> {
        let segment = std::mem::replace(&mut self.directory[cell], Segment::vacant());
        self.bytes -= segment.heap_bytes();
        segment.into_positioned_items()
    }

    fn fill(
        &mut self,
        cell: usize,
        depth: u32,
        count: usize,
        items: impl IntoIterator<Item = (Position, T)>,
    ) {
        let zone = Zone::of(cell, self.directory.len(), depth);
        let mut segment = Segment::with_room(zone, depth, count);
        items.into_iter().for_each(|(position, item)| segment.insert(position, item));
        self.bytes += segment.heap_bytes();
        self.directory[cell] = segment;
    }

    fn take_directory(&mut self) -> std::vec::IntoIter<Segment<T>> {
        self.bytes -= size_of_val(&*self.directory);
        std::mem::take(&mut self.directory).into_iter()
    }

    /// There must be none yet.
    fn set_directory(&mut self, cells: impl IntoIterator<Item = Segment<T>>) {
        self.directory = Box::from_iter(cells);
        self.bytes += size_of_val(&*self.directory);
    }
}

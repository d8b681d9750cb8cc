//! The documents that have one term, in order of their numbers, in blocks that are edited in place.

use smallvec::SmallVec;

use super::documents::DocId;

const BLOCK_POSTINGS: usize = 128;

#[derive(Clone, Copy)]
pub struct Posting {
    pub doc: DocId,
    /// How often it is there, each time counting as its field's weight.
    pub frequency: u16,
    /// A bit for each text field that has it. The last stands for all further fields too.
    pub fields: u16,
}

impl Posting {
    pub const FURTHER_FIELDS: u16 = 1 << 15;

    pub fn bit_of(text_field: u32) -> u16 {
        1u16.checked_shl(text_field).unwrap_or(Self::FURTHER_FIELDS)
    }
}

#[derive(Default)]
pub struct Postings {
    /// None is empty.
    blocks: SmallVec<[Vec<Posting>; 1]>,
    len: usize,
    capacity: usize,
}

impl Postings {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &Posting> {
        self.blocks.iter().flatten()
    }

    /// Visits the postings of some documents, which are in order, each with its document's place.
    /// It takes time in proportion to the shorter of the two lists.
    #[inline]
    pub fn for_each_among(&self, docs: &[DocId], mut visit: impl FnMut(usize, &Posting)) {
        let (mut place, mut blocks) = (0, &self.blocks[..]);
        while let Some(&doc) = docs.get(place) {
            blocks = &blocks[gallop(blocks, |block| last_doc(block) < doc)..];
            let Some(mut block) = blocks.split_off_first().map(Vec::as_slice) else { return };
            while let (Some(posting), Some(&doc)) = (block.first(), docs.get(place)) {
                if posting.doc == doc {
                    visit(place, posting);
                    (block, place) = (&block[1..], place + 1);
                } else if posting.doc < doc {
                    block = &block[gallop(block, |it| it.doc < doc)..];
                } else {
                    place += gallop(&docs[place..], |&it| it < posting.doc);
                }
            }
        }
    }

    /// Its document must not be there.
    pub fn insert(&mut self, posting: Posting) {
        let index = self.block_for(posting.doc);
        let is_full = |block: &Vec<_>| block.len() == BLOCK_POSTINGS;
        self.len += 1;
        if index == self.blocks.len() {
            if self.blocks.last().is_none_or(is_full) {
                self.blocks.push(Vec::new());
            }
            return self.edit(self.blocks.len() - 1, |block| block.push(posting));
        }
        if is_full(&self.blocks[index]) {
            let later = self.edit(index, |block| block.split_off(BLOCK_POSTINGS / 2));
            self.capacity += later.capacity();
            self.blocks.insert(index + 1, later);
        }
        let index = index + usize::from(last_doc(&self.blocks[index]) < posting.doc);
        self.edit(index, |block| {
            block.insert(block.partition_point(|it| it.doc < posting.doc), posting)
        });
    }

    /// It must be there.
    pub fn remove(&mut self, doc: DocId) {
        let index = self.block_for(doc);
        self.len -= 1;
        self.edit(index, |block| {
            block.remove(block.partition_point(|it| it.doc < doc));
            if block.len() <= block.capacity() / 4 {
                block.shrink_to(2 * block.len());
            }
        });
        if self.blocks[index].is_empty() {
            self.blocks.remove(index);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.capacity * size_of::<Posting>()
            + self.blocks.len().saturating_sub(1) * size_of::<Vec<Posting>>()
    }

    /// The first that reaches as far as a document.
    fn block_for(&self, doc: DocId) -> usize {
        // New documents mostly come last.
        if self.blocks.last().is_none_or(|block| last_doc(block) < doc) {
            return self.blocks.len();
        }
        self.blocks.partition_point(|block| last_doc(block) < doc)
    }

    fn edit<R>(&mut self, index: usize, change: impl FnOnce(&mut Vec<Posting>) -> R) -> R {
        let block = &mut self.blocks[index];
        self.capacity -= block.capacity();
        let result = change(block);
        self.capacity += block.capacity();
        result
    }
}

#[inline]
fn last_doc(block: &[Posting]) -> DocId {
    block[block.len() - 1].doc
}

/// `partition_point`, in time that depends on the answer and not on the length.
#[inline]
fn gallop<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut end = 1;
    while items.get(end - 1).is_some_and(&is_before) {
        end *= 2;
    }
    end / 2 + items[end / 2..(end - 1).min(items.len())].partition_point(is_before)
}

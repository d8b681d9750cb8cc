//! A box that can lie at any address, so that a value which holds one needs no padding after its key.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::Compactor;

#[repr(C, packed)]
pub struct UnalignedBox<T>(*mut T, PhantomData<Box<T>>);

// SAFETY: it owns its value and lends it out as a `Box` does.
unsafe impl<T: Send> Send for UnalignedBox<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for UnalignedBox<T> {}

impl<T> UnalignedBox<T> {
    pub fn new(value: T) -> Self {
        Self(Box::into_raw(Box::new(value)), PhantomData)
    }

    /// Of the box alone, and not of what its value owns.
    pub fn defragment_box(&mut self, compactor: &mut Compactor) {
        // SAFETY: it is the only pointer to a box's allocation, and any value may be moved.
        self.0 = unsafe { compactor.allocation(self.0.cast(), Layout::new::<T>()) }.cast();
    }
}

impl<T> Deref for UnalignedBox<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the pointer is that of a box which this owns.
        unsafe { &*self.0 }
    }
}

impl<T> DerefMut for UnalignedBox<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and `&mut self` makes the access exclusive.
        unsafe { &mut *self.0 }
    }
}

impl<T: Clone> Clone for UnalignedBox<T> {
    fn clone(&self) -> Self {
        Self::new(T::clone(self))
    }
}

impl<T> Drop for UnalignedBox<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box, and nothing uses it after this.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

//! What each family of commands answers. [`crate::script`] explains the notation.

mod bitmaps;
mod bloom;
mod hashes;
mod hyperloglogs;
mod lists;
mod sets;
mod sorted_sets;
mod strings;

//! One test for each group of commands.

mod arrays;
mod bitmaps;
mod geo;
mod hashes;
mod hyperloglogs;
mod lists;
mod lua_libraries;
mod sets;
mod sort;
mod sorted_sets;
mod streams;
mod strings;
mod vector_sets;

#[test]
fn keys() {
    crate::Family::of("generic").compare();
}

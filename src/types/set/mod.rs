//! Not built yet: no command makes this type.

#[derive(Clone, Default)]
pub struct Set;

impl super::Value for Set {
    fn is_exhausted(&self) -> bool {
        true
    }

    fn heap_bytes(&self) -> usize {
        0
    }

    fn encoding(&self) -> &'static str {
        "listpack"
    }
}

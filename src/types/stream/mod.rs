//! Not built yet: no command makes this type.

#[derive(Clone, Default)]
pub struct Stream;

impl super::Value for Stream {
    fn is_exhausted(&self) -> bool {
        false
    }

    fn heap_bytes(&self) -> usize {
        0
    }

    fn encoding(&self) -> &'static str {
        "stream"
    }
}

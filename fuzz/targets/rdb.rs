//! Whatever the RDB reader accepts can be turned into commands, written, and read again.

#![no_main]

use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use ruddle::fuzzing::records::{Encoder, RdbRecord, Reader, recreate};
use ruddle::fuzzing::{Config, Writer};
use ruddle::internals::{directives, module_types};

const NOW: i64 = 1_800_000_000_000;

/// Without checksums, which no mutation would get past.
static CONFIG: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let mut config = Config::new(directives());
    config.persistence.checksums = false;
    Arc::new(config)
});

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let (keys, copy) = copy_of(file);
    assert_eq!(copy_of(&copy).0, keys);
});

/// The number of keys before any damage, and a file of them.
fn copy_of(file: &[u8]) -> (usize, Vec<u8>) {
    let (encoder, mut keys, mut records) = (Encoder::new(CONFIG.clone()), 0, Vec::new());
    if let Ok(mut reader) = Reader::new(file, &CONFIG, &module_types(), NOW) {
        while let Ok(Some(record)) = reader.next() {
            let RdbRecord::Key { entry, .. } = record else { continue };
            recreate(&entry, &mut Vec::new());
            encoder.entry(&entry, NOW, &mut records, None);
            keys += 1;
        }
    }
    let mut writer = Writer::new(Cursor::new(Vec::new())).unwrap();
    writer.write(&records).unwrap();
    (keys, encoder.finish(writer).unwrap().into_inner())
}

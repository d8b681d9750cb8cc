//! No configuration file makes its reader panic, and each value that CONFIG GET would then show
//! is accepted again.

#![no_main]

use std::sync::LazyLock;

use ruddle::fuzzing::{Config, ConfigReader, Directive};
use ruddle::internals::directives;

static READER: LazyLock<ConfigReader> = LazyLock::new(|| ConfigReader::new(directives()));
static DEFAULTS: LazyLock<Config> = LazyLock::new(|| Config::new(directives()));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Two bytes choose the first directive, so that few runs end at a misspelled name.
    let [high, low, rest @ ..] = data else { return };
    let index = usize::from(u16::from_be_bytes([*high, *low])) % (directives().all().len() + 1);
    let name = directives().all().get(index).map_or("", Directive::name);
    let (text, mut reader) = ([name.as_bytes(), b" ", rest].concat(), READER.clone());
    if may_include_files(&text) || reader.read_text("the input", &text).is_err() {
        return;
    }
    let mut config = reader.finish();
    for directive in directives().all() {
        let shown = config.get(directive).to_vec();
        if shown != DEFAULTS.get(directive) {
            config.set(directive, &shown).unwrap();
            assert_eq!(config.get(directive), shown);
        }
    }
});

/// The fuzzer must not read the machine's files. Quotes could spell `include` another way.
fn may_include_files(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    text.split(['\n', '\r']).any(|line| {
        let name = line.trim_start_matches(|letter: char| !letter.is_ascii_graphic());
        let name = name.split(' ').next().unwrap_or_default();
        name.contains("include") || name.contains(['"', '\''])
    })
}

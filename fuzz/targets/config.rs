//! No configuration file makes its reader panic, and each value that CONFIG GET would then show
//! is accepted again.

#![no_main]

use std::sync::LazyLock;

use ruddle::fuzzing::{ConfigReader, Directive};

static DEFAULTS: LazyLock<ConfigReader> = LazyLock::new(ConfigReader::default);

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut reader = DEFAULTS.clone();
    if may_include_files(text) || reader.read_text("the input", text).is_err() {
        return;
    }
    let (mut config, defaults) = (reader.finish(), DEFAULTS.clone().finish());
    for directive in Directive::all() {
        let shown = config.get(directive).to_vec();
        if shown != defaults.get(directive) {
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

//! No text, stored form or path makes the JSON module panic, and whatever it reads as a document
//! can be written and read again.

#![no_main]

use std::sync::LazyLock;

use ruddle::fuzzing::json::{Budget, Document, Path, bson, cbor, parse, to_text};

/// With values of every type, packed and large.
static SAMPLE: LazyLock<Document> = LazyLock::new(|| {
    let small = r#"{"a":[1,-2.5,"a\n",[[]]],"b":{"a":null,"b":true},"c":"^a"}"#;
    let text =
        format!(r#"{{"a":{small},"b":[{}],"c":"{}"}}"#, [small; 60].join(","), "a".repeat(3000));
    parse(&text, None).unwrap()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, input @ ..] = data else { return };
    let document = match (choice % 4, str::from_utf8(input)) {
        (0, Ok(text)) => parse(text, None).ok(),
        (1, Ok(text)) => return follow(text),
        (2, _) => cbor::decode(input),
        _ => bson::decode(input),
    };
    if let Some(document) = document {
        let text = String::from_utf8(to_text(document.root())).unwrap();
        assert_eq!(to_text(parse(&text, None).unwrap().root()), text.as_bytes());
    }
});

/// Each match is where its location says.
fn follow(text: &str) {
    let (Ok(path), mut budget) = (Path::parse(text), Budget::for_bytes(0)) else { return };
    for (location, node) in path.locate(SAMPLE.root(), &mut budget).iter().flatten().take(16) {
        assert_eq!(to_text(SAMPLE.root().at(location)), to_text(*node));
    }
}

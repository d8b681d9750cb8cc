//! The notation in which a definition gives its arguments. COMMAND DOCS serves it as a tree, from which
//! redis-cli draws its hints.
//!
//! ```text
//! key value [NX|XX] [EX seconds:int|KEEPTTL] (field value)... [(GET pattern:pattern)...]
//! ```
//!
//! Capitals are a keyword, and belong to the argument after them. `[ ]` is optional, `( )` groups,
//! `|` parts choices and `...` repeats. A type follows a colon: `int`, `float`, `key`, `pattern` or
//! `time`. Without one an argument is a string, unless it is called `key`.

use std::iter::Peekable;

#[derive(Default)]
pub struct Argument {
    pub name: String,
    /// The type, in the words of COMMAND DOCS.
    pub kind: &'static str,
    pub token: Option<&'static str>,
    pub is_optional: bool,
    pub is_multiple: bool,
    /// Whether the token comes again with each repetition.
    pub repeats_token: bool,
    pub parts: Vec<Argument>,
}

const KEYWORD: &str = "pure-token";
const TYPES: [(&str, &str); 5] = [
    ("int", "integer"),
    ("float", "double"),
    ("key", "key"),
    ("pattern", "pattern"),
    ("time", "unix-time"),
];

/// # Panics
/// If the notation is broken, which a test rules out for every command.
pub fn parse(syntax: &'static str) -> Vec<Argument> {
    let mut symbols = symbols(syntax).peekable();
    let arguments = sequence(&mut symbols);
    assert_eq!(symbols.next(), None, "in {syntax}");
    arguments
}

/// The notation without its types, for people.
pub fn plain(syntax: &str) -> String {
    TYPES.iter().fold(syntax.into(), |text, (suffix, _)| text.replace(&format!(":{suffix}"), ""))
}

fn symbols(mut text: &'static str) -> impl Iterator<Item = &'static str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let length = match text.bytes().next()? {
            b'.' => "...".len(),
            _ => text.find([' ', '[', ']', '(', ')', '|', '.']).unwrap_or(text.len()).max(1),
        };
        let (symbol, rest) = text.split_at(length);
        text = rest;
        Some(symbol)
    })
}

fn sequence(symbols: &mut Peekable<impl Iterator<Item = &'static str>>) -> Vec<Argument> {
    let mut arguments: Vec<Argument> = Vec::new();
    while let Some(symbol) = symbols.next_if(|symbol| !["]", ")", "|"].contains(symbol)) {
        let mut argument = match symbol {
            "[" => Argument { is_optional: true, ..choices(symbols, "]") },
            "(" => choices(symbols, ")"),
            word => single(word),
        };
        if symbols.next_if_eq(&"...").is_some() {
            (argument.is_multiple, argument.repeats_token) = (true, argument.token.is_some());
        }
        if argument.token.is_none() && !argument.is_optional {
            argument.token = arguments
                .pop_if(|last| last.kind == KEYWORD && !last.is_optional)
                .and_then(|last| last.token);
        }
        arguments.push(argument);
    }
    arguments
}

fn choices(symbols: &mut Peekable<impl Iterator<Item = &'static str>>, closing: &str) -> Argument {
    let mut choices = vec![combined("block", sequence(symbols))];
    while symbols.next_if_eq(&"|").is_some() {
        choices.push(combined("block", sequence(symbols)));
    }
    assert_eq!(symbols.next(), Some(closing));
    combined("oneof", choices)
}

fn combined(kind: &'static str, mut parts: Vec<Argument>) -> Argument {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let name = Vec::from_iter(parts.iter().map(|part| &*part.name)).join("-");
    Argument { name, kind, parts, ..Argument::default() }
}

fn single(word: &'static str) -> Argument {
    if !word.contains(|letter: char| letter.is_ascii_lowercase()) {
        return Argument {
            name: word.to_lowercase(),
            kind: KEYWORD,
            token: Some(word),
            ..Argument::default()
        };
    }
    let (name, kind) = match word.split_once(':') {
        Some((name, suffix)) => {
            (name, TYPES.iter().find(|(known, _)| *known == suffix).expect("a known type").1)
        }
        None => (word, if word == "key" { "key" } else { "string" }),
    };
    Argument { name: name.into(), kind, ..Argument::default() }
}

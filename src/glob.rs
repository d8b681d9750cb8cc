//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and `\` escapes, over bytes.

/// Whether all of `text` matches `pattern`, in at most `pattern.len() * text.len()` steps.
pub fn matches(pattern: &[u8], text: &[u8]) -> bool {
    // Every token but `*` takes one byte, so only the latest star ever needs to take more.
    let mut latest_star = None;
    let (mut tokens, mut rest) = (pattern, text);
    while let Some((&byte, after_byte)) = rest.split_first() {
        if let [b'*', after_star @ ..] = tokens {
            if after_star.is_empty() {
                return true;
            }
            latest_star = Some((after_star, after_byte));
            tokens = after_star;
        } else if let Some(after_token) = take_token(tokens, byte) {
            (tokens, rest) = (after_token, after_byte);
        } else if let Some((after_star, resume)) = latest_star {
            (tokens, rest) = (after_star, resume);
            latest_star = resume.get(1..).map(|next| (after_star, next));
        } else {
            return false;
        }
    }
    tokens.iter().all(|&token| token == b'*')
}

/// The rest of the pattern, if its first token matches `byte`.
fn take_token(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (matched, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = search_class(class, byte);
            (!found, rest)
        }
        [b'[', class @ ..] => search_class(class, byte),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte, rest),
    };
    matched.then_some(rest)
}

/// Whether a class holds `byte`, and what follows the class. An unclosed one runs to the end.
fn search_class(mut class: &[u8], byte: u8) -> (bool, &[u8]) {
    let mut found = false;
    loop {
        let (low, high, rest) = match class {
            [] => return (found, class),
            [b']', rest @ ..] => return (found, rest),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [from, b'-', to, rest @ ..] => (from.min(to), from.max(to), rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        found |= (*low..=*high).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn tokens() {
        for (pattern, text, expected) in [
            ("", "", true),
            ("*", "", true),
            ("?", "", false),
            ("h?llo", "hello", true),
            ("h*llo", "hllo", true),
            ("*llo", "hellollo", true),
            ("*ab*c", "aababd", false),
            ("*a", "b", false),
            ("h[ae]llo", "hallo", true),
            ("h[^e]llo", "hello", false),
            ("[c-a]", "b", true),
            ("[a", "a", true),
            ("[]", "]", false),
            (r"[\]]", "]", true),
            (r"\*", "a", false),
            (r"a\", r"a\", true),
        ] {
            assert_eq!(matches(pattern.as_bytes(), text.as_bytes()), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn many_stars_neither_recurse_nor_explode() {
        let pattern = "a*".repeat(50_000) + "b";
        assert!(!matches(pattern.as_bytes(), "a".repeat(100_000).as_bytes()));
    }
}

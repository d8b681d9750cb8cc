//! Reading replies only as far as it takes to count them, and the failures among them.

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Failures {
    pub errors: usize,
    pub misses: usize,
}

impl Failures {
    /// Counts the first value of `input`, if it is one.
    fn count(&mut self, input: &[u8], is_zero_a_miss: bool) {
        match input[..2] {
            [b'-', _] => self.errors += 1,
            [b'$' | b'*', b'-'] | [b'*', b'0'] => self.misses += 1,
            [b':', b'0'] if is_zero_a_miss => self.misses += 1,
            _ => {}
        }
    }
}

impl std::ops::AddAssign for Failures {
    fn add_assign(&mut self, more: Self) {
        self.errors += more.errors;
        self.misses += more.misses;
    }
}

pub fn failures_in(mut replies: &[u8]) -> Failures {
    let mut failures = Failures::default();
    while let Some((bytes, _)) = skim(replies) {
        failures.count(replies, false);
        replies = &replies[bytes..];
    }
    failures
}

/// Waits for this many replies. `input` is only a buffer.
pub async fn receive(
    stream: &mut TcpStream,
    input: &mut Vec<u8>,
    mut missing_values: usize,
    is_zero_a_miss: bool,
) -> Failures {
    let (mut skimmed, mut failures) = (0, Failures::default());
    input.clear();
    while missing_values > 0 {
        assert!(stream.read_buf(input).await.unwrap() > 0, "the server closed the connection");
        while let Some((bytes, inner_values)) = skim(&input[skimmed..]) {
            failures.count(&input[skimmed..], is_zero_a_miss);
            skimmed += bytes;
            missing_values = missing_values - 1 + inner_values;
        }
    }
    failures
}

/// The length of the first value, or of its header and the number of its items.
fn skim(input: &[u8]) -> Option<(usize, usize)> {
    let line = input.iter().position(|&byte| byte == b'\n')? + 1;
    let number =
        || input[1..line - 2].iter().fold(0, |sum, digit| sum * 10 + usize::from(digit - b'0'));
    match input[..2] {
        [b'$', b'0'..=b'9'] => {
            Some((line + number() + 2, 0)).filter(|&(bytes, _)| bytes <= input.len())
        }
        [b'*', b'0'..=b'9'] => Some((line, number())),
        _ => Some((line, 0)),
    }
}

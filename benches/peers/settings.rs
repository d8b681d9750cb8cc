//! Which rows to run, and at what size. The crate's documentation lists the variables.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use std::{env, fmt};

use crate::support::process::RUDDLE;

pub struct Settings {
    pub ruddle: PathBuf,
    pub rounds: usize,
    pub round: Duration,
    pub scale: f64,
    pub only_depth: Option<usize>,
    /// In lower case.
    words: Vec<String>,
}

impl Settings {
    pub fn from_environment() -> Self {
        let words = env::args().skip(1).filter(|word| !word.starts_with("--"));
        let ruddle: PathBuf = variable("BENCH_RUDDLE").unwrap_or(RUDDLE.into());
        Self {
            // Each server runs in a directory of its own.
            ruddle: ruddle.canonicalize().expect("BENCH_RUDDLE names no file"),
            rounds: variable("BENCH_ROUNDS").unwrap_or(5).max(1),
            round: Duration::from_secs_f64(variable("BENCH_SECONDS").unwrap_or(0.6)),
            scale: variable("BENCH_SCALE").unwrap_or(1.0),
            only_depth: variable("BENCH_DEPTH"),
            words: words.map(|word| word.to_lowercase()).collect(),
        }
    }

    pub fn chooses(&self, section: &str, row: &str) -> bool {
        let names = [format!("{row}$"), format!("{section}: {row}$")];
        let begins_a_name = |word| names.iter().any(|name| name.to_lowercase().starts_with(word));
        self.words.is_empty() || self.words.iter().any(begins_a_name)
    }

    pub fn scaled(&self, count: usize) -> usize {
        (count as f64 * self.scale).ceil() as usize
    }

    /// Gives a server time to finish resizing its tables, or to give memory back: 3 s by default.
    pub fn let_settle(&self) {
        std::thread::sleep(self.round * 5);
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rounds, round, scale, .. } = self;
        write!(
            f,
            "Rounds: {rounds} of {round:?}. Scale: {scale} times the sizes in the rows' names."
        )
    }
}

fn variable<T: FromStr>(name: &str) -> Option<T> {
    let text = env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} cannot be {text:?}")))
}

//! SQLite and hnswlib, which `libraries.py` runs on the server's core.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::system::Cores;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/search/libraries.py");

pub struct Libraries {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Libraries {
    pub fn are_installed() -> bool {
        python().args(["-c", "import hnswlib"]).output().is_ok_and(|it| it.status.success())
    }

    pub fn start() -> Self {
        Cores::Server.enter();
        let mut process =
            python().arg(SCRIPT).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Cores::Load.enter();
        Self { answers: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// The CPU seconds that a function of the script took, and its result.
    pub fn call(&mut self, call: Value) -> (f64, Value) {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{call}\n").as_bytes()).unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub fn define(&mut self, statement: &str) {
        self.call(json!(["sql", statement, [[]]]));
    }
}

impl Drop for Libraries {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.process.wait();
    }
}

fn python() -> Command {
    Command::new(std::env::var_os("BENCH_PYTHON").unwrap_or("python3".into()))
}

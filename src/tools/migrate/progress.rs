//! A progress bar, on a terminal only.

use std::io::{self, IsTerminal, Write};

const WIDTH: usize = 30;

/// Dropping it clears its line.
pub struct Progress;

impl Progress {
    pub fn show(&self, step: &str, done: u64, total: u64) {
        let share = (done as f64 / total.max(1) as f64).min(1.0);
        let bar = "#".repeat((share * WIDTH as f64) as usize);
        draw(&format!("[{bar:WIDTH$}] {:3.0}% {step}", share * 100.0));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        draw("");
    }
}

fn draw(line: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r{line}\x1b[K");
    }
}

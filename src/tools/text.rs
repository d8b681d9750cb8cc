//! Printing for people.

use std::fmt::Display;
use std::io::{self, Write};

/// Longer names are cut, so that a row stays a line.
const LONGEST_NAME: usize = 60;

/// Prints a line. Unlike `println!`, it does not panic halfway through a job if nobody reads on.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// Bytes from a server as printable ASCII, so that they cannot steer a terminal.
pub fn escaped(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().escape_ascii().to_string()
}

pub fn shortened(name: &[u8]) -> String {
    match name.split_at_checked(LONGEST_NAME) {
        Some((start, [_, ..])) => escaped(start) + "...",
        _ => escaped(name),
    }
}

pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["B", "KB", "MB", "GB", "TB"][power as usize];
    let decimals = usize::from(power > 0);
    format!("{:.decimals$} {unit}", bytes as f64 / 1024_f64.powi(power as i32))
}

//! The text of INFO, to which each part of the server adds its own section.

use std::fmt::{Display, Write};
use std::path::Path;

#[derive(Default)]
pub struct Report(pub String);

impl Report {
    pub fn field(&mut self, name: impl Display, value: impl Display) {
        let _ = write!(self.0, "{name}:{value}\r\n");
    }

    pub fn flag(&mut self, name: &str, is_set: bool) {
        self.field(name, u8::from(is_set));
    }

    /// Figures of Redis's that are always 0 in Ruddle.
    pub fn zeros(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.field(name, 0));
    }

    pub fn begin_section(&mut self, name: &str) {
        let gap = if self.0.is_empty() { "" } else { "\r\n" };
        let _ = write!(self.0, "{gap}# {name}\r\n");
    }

    pub fn path(&mut self, name: &str, path: Option<&Path>) {
        self.text(name, &path.unwrap_or(Path::new("")).to_string_lossy());
    }

    /// A line break in the text would begin another field.
    pub fn text(&mut self, name: impl Display, text: &str) {
        self.field(name, text.replace(['\r', '\n'], " "));
    }

    /// A size, and the same again for people.
    pub fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        let power = bytes.max(1).ilog(1024).min(4);
        let scaled = bytes as f64 / 1024f64.powi(power as i32);
        let (unit, decimals) =
            (["B", "K", "M", "G", "T"][power as usize], if power == 0 { 0 } else { 2 });
        self.field(format_args!("{name}_human"), format_args!("{scaled:.decimals$}{unit}"));
    }
}

//! The text of INFO, to which each part of the server adds its own section.

use std::fmt::{Arguments, Write};
use std::path::Path;
use std::slice::EscapeAscii;
use std::str::EscapeDebug;

pub struct Report(pub String);

impl Default for Report {
    fn default() -> Self {
        Self(String::with_capacity(8 * 1024))
    }
}

/// A field's name or value. INFO has hundreds, and most need none of the work of `format!`.
pub trait Text {
    fn append_to(&self, out: &mut String);
}

macro_rules! texts {
    ($($type:ty),* => |$value:ident, $out:ident| $append:expr) => {
        $(impl Text for $type {
            #[inline]
            fn append_to(&self, $out: &mut String) {
                let $value = self;
                $append;
            }
        })*
    };
}

texts!(str, String => |text, out| out.push_str(text));
texts!(u8, u16, u32, u64, u128, usize, i32, i64 => |number, out| out.push_str(itoa::Buffer::new().format(*number)));
texts!(f64, Arguments<'_>, EscapeAscii<'_>, EscapeDebug<'_> => |value, out| _ = write!(out, "{value}"));

impl<T: Text + ?Sized> Text for &T {
    #[inline]
    fn append_to(&self, out: &mut String) {
        T::append_to(self, out);
    }
}

impl Report {
    #[inline]
    pub fn field(&mut self, name: impl Text, value: impl Text) {
        name.append_to(&mut self.0);
        self.0.push(':');
        value.append_to(&mut self.0);
        self.0.push_str("\r\n");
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
    pub fn text(&mut self, name: impl Text, text: &str) {
        self.field(name, text.replace(['\r', '\n'], " "));
    }

    /// A size, and the same again for people.
    pub fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        let power = bytes.max(1).ilog(1024).min(4);
        self.0.push_str(name);
        if power == 0 {
            return self.field("_human", format_args!("{bytes}B"));
        }
        let hundredths =
            (bytes as f64 * 100.0 / 1024f64.powi(power as i32)).round_ties_even() as u64;
        let unit = ["K", "M", "G", "T"][power as usize - 1];
        self.field("_human", format_args!("{}.{:02}{unit}", hundredths / 100, hundredths % 100));
    }
}

//! The format strings of `struct`.
//!
//! | Option | Meaning |
//! |---|---|
//! | `b` `h` `l` `in` | A signed integer of 1, 2, 8 or n (4) bytes. Capitals are unsigned, as is `T` (8) |
//! | `f` `d` | A float of 4 or 8 bytes |
//! | `cn` | A string of n (1) bytes. `c0` packs it whole, and unpacks by the number before it |
//! | `s` | A string that ends in a zero byte |
//! | `x` | A byte of padding |
//! | `<` `>` | Little-endian or big-endian from here on |
//! | `!n` | Align to at most n (8) bytes from here on |

use crate::script::stack::Result;

pub const WIDEST_INTEGER: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Signed,
    Unsigned,
    Float,
    Chars,
    /// `c0`.
    Counted,
    Terminated,
    /// `x`, or with no size, a space or a setting.
    Padding,
    Unknown(char),
}

pub struct FormatItem {
    pub kind: ItemKind,
    /// In bytes, if the format fixes it, and else 0.
    pub size: usize,
    alignment: usize,
    is_big_endian: bool,
}

impl FormatItem {
    /// The bytes to skip if the last field ended at this offset.
    pub fn gap_after(&self, offset: usize) -> usize {
        let mask = self.alignment - 1;
        (self.alignment - (offset & mask)) & mask
    }

    /// Turns little-endian bytes into the field's order, or back.
    pub fn reorder(&self, bytes: &mut [u8]) {
        if self.is_big_endian {
            bytes.reverse();
        }
    }
}

pub struct Format<'a> {
    rest: &'a [u8],
    widest_alignment: usize,
    is_big_endian: bool,
}

impl<'a> Format<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, widest_alignment: 1, is_big_endian: false }
    }

    pub fn next_field(&mut self) -> Result<Option<FormatItem>> {
        let Some(&option @ 1..) = self.rest.split_off_first() else { return Ok(None) };
        let integer =
            if option.is_ascii_lowercase() { ItemKind::Signed } else { ItemKind::Unsigned };
        let (kind, size) = match option {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'l' | b'L' | b'T' => (integer, 8),
            b'i' | b'I' => (integer, self.integer_size()?),
            b'f' => (ItemKind::Float, 4),
            b'd' => (ItemKind::Float, 8),
            b'c' => match self.number_or(1)? {
                0 => (ItemKind::Counted, 0),
                size => (ItemKind::Chars, size),
            },
            b's' => (ItemKind::Terminated, 0),
            b'x' => (ItemKind::Padding, 1),
            _ => (self.setting(option)?, 0),
        };
        let alignment =
            if kind == ItemKind::Chars { 1 } else { size.clamp(1, self.widest_alignment) };
        Ok(Some(FormatItem { kind, size, alignment, is_big_endian: self.is_big_endian }))
    }

    fn setting(&mut self, option: u8) -> Result<ItemKind> {
        match option {
            b' ' => {}
            b'<' | b'>' => self.is_big_endian = option == b'>',
            b'!' => match self.number_or(8)? {
                bytes if bytes.is_power_of_two() => self.widest_alignment = bytes,
                bytes => return Err(format!("alignment {bytes} is not a power of 2").into()),
            },
            _ => return Ok(ItemKind::Unknown(option.into())),
        }
        Ok(ItemKind::Padding)
    }

    fn integer_size(&mut self) -> Result<usize> {
        match self.number_or(4)? {
            size @ ..=WIDEST_INTEGER => Ok(size),
            size => {
                Err(format!("integral size {size} is larger than limit of {WIDEST_INTEGER}").into())
            }
        }
    }

    fn number_or(&mut self, default: usize) -> Result<usize> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let Some(digits @ [_, ..]) = self.rest.split_off(..length) else { return Ok(default) };
        let number: i32 =
            String::from_utf8_lossy(digits).parse().map_err(|_| "integral size overflow")?;
        Ok(number as usize)
    }
}

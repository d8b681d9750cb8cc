//! The `FIELDS numfields field...` clause, and the options around it.

use crate::clock::UnixMillis;
use crate::commands::common::lifetime::{Condition, TimeForm, invalid_expire_time};
use crate::engine::prelude::*;
use crate::values::hash::LATEST_DEADLINE;

/// Reads the clause of a command that has no options.
pub fn only_fields<'a>(args: &mut Args<'a>) -> Result<Args<'a>> {
    if !args.eat("FIELDS") {
        return Err(Error::new(
            "ERR Mandatory argument FIELDS is missing or not at the right position",
        ));
    }
    let count = args.count_or(1, Error::new("ERR Number of fields must be a positive integer"))?;
    if count != args.len() {
        return Err(Error::new("ERR The `numfields` parameter must match the number of arguments"));
    }
    Ok(args.rest())
}

/// Reads a lifetime or a Unix time. Unlike a key's, it may be zero.
pub fn deadline(
    args: &mut Args,
    form: TimeForm,
    command: &Command,
    now: UnixMillis,
) -> Result<UnixMillis> {
    let amount = args.integer()?;
    if amount < 0 {
        return Err(Error::new("ERR invalid expire time, must be >= 0"));
    }
    let deadline = form.deadline(amount, now).filter(|&deadline| deadline <= LATEST_DEADLINE);
    deadline.ok_or_else(|| invalid_expire_time(command))
}

/// Which options a command knows, and how it words its errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grammar {
    Hexpire,
    Hgetex,
    Hsetex,
}

#[derive(Clone, Copy)]
pub enum Expiry {
    Set(UnixMillis),
    /// HGETEX's PERSIST, or HSETEX's KEEPTTL.
    Keyword,
}

pub struct FieldOptions<'a> {
    /// The names. For HSETEX, each is followed by its value.
    pub fields: Args<'a>,
    pub expiry: Option<Expiry>,
    pub condition: Option<Condition>,
    /// FXX or FNX: whether all of the fields must exist, or none.
    pub must_exist: Option<bool>,
}

impl<'a> FieldOptions<'a> {
    /// The options may come before the clause or after it.
    pub fn parse(
        args: &mut Args<'a>,
        dialect: Grammar,
        command: &Command,
        now: UnixMillis,
    ) -> Result<Self> {
        let (mut fields, mut expiry, mut condition, mut must_exist) = (None, None, None, None);
        let mut has_conflict = false;
        while let Some(option) = args.option() {
            match (&*option, dialect) {
                (b"FIELDS", _) if fields.is_some() => {
                    return Err(Error::new("ERR FIELDS keyword specified multiple times"));
                }
                (b"FIELDS", _) => fields = Some(dialect.fields(args, command)?),
                (word, Grammar::Hexpire) if let Some(new) = Condition::of_option(word) => {
                    has_conflict |= condition.replace(new).is_some_and(|old| old != new);
                }
                (b"FNX" | b"FXX", Grammar::Hsetex) => {
                    if must_exist.replace(&*option == b"FXX").is_some() {
                        return Err(Error::new(
                            "ERR Only one of FXX or FNX arguments can be specified",
                        ));
                    }
                }
                (b"PERSIST", Grammar::Hgetex) | (b"KEEPTTL", Grammar::Hsetex) => {
                    dialect.refuse_second(expiry.replace(Expiry::Keyword))?;
                }
                (word, Grammar::Hgetex | Grammar::Hsetex)
                    if let Some(form) = TimeForm::of_option(word) =>
                {
                    dialect.refuse_second(expiry)?;
                    if Args::is_empty(args) {
                        return Err(Error::new("ERR missing expire time"));
                    }
                    expiry = Some(Expiry::Set(deadline(args, form, command, now)?));
                }
                _ => return Err(Error::quoting("ERR unknown argument: ", option.original, "")),
            }
        }
        let fields = fields.ok_or(Error::new("ERR missing FIELDS argument"))?;
        if has_conflict {
            return Err(Error::new("ERR Multiple condition flags specified"));
        }
        Ok(Self { fields, expiry, condition, must_exist })
    }
}

impl Grammar {
    /// Reads the clause, after its keyword.
    fn fields<'a>(self, args: &mut Args<'a>, command: &Command) -> Result<Args<'a>> {
        let invalid_count = match self {
            Self::Hexpire if args.len() < 2 => {
                return Err(Error::new(
                    "ERR FIELDS requires at least numfields and one field argument",
                ));
            }
            Self::Hexpire => Error::new("ERR Parameter `numFields` should be greater than 0"),
            _ if Args::is_empty(args) => return Err(command.wrong_arity()),
            _ => Error::new("ERR invalid number of fields"),
        };
        let count = args.count_or(1, invalid_count.clone())?;
        if count > i32::MAX as usize {
            return Err(invalid_count);
        }
        let words = if self == Self::Hsetex { 2 * count } else { count };
        args.split_off(words).ok_or(Error::new("ERR wrong number of arguments"))
    }

    fn refuse_second(self, first: Option<Expiry>) -> Result {
        let keyword = if self == Self::Hsetex { "KEEPTTL" } else { "PERSIST" };
        first.map_or(Ok(()), |_| {
            Err(format!(
                "ERR Only one of EX, PX, EXAT, PXAT or {keyword} arguments can be specified"
            )
            .into())
        })
    }
}

//! The functions that an expression can call. Times are Unix seconds, in UTC.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use memchr::memmem;

use super::Value;
use crate::modules::search::arguments::unsupported;
use crate::resp::{Error, Result};
use crate::values::geo::Point;

/// Of what `format` makes. Steps that each double a string would soon fill the memory.
const LONGEST_TEXT: usize = 16 << 20;

pub struct Function {
    name: &'static str,
    pub(super) arity: RangeInclusive<usize>,
    pub(super) apply: fn(&[Value]) -> Result<Value>,
}

const fn function(
    name: &'static str,
    arity: RangeInclusive<usize>,
    apply: fn(&[Value]) -> Result<Value>,
) -> Function {
    Function { name, arity, apply }
}

static FUNCTIONS: [Function; 29] = [
    function("abs", 1..=1, |it| math(it, f64::abs)),
    function("ceil", 1..=1, |it| math(it, f64::ceil)),
    function("exp", 1..=1, |it| math(it, f64::exp)),
    function("floor", 1..=1, |it| math(it, f64::floor)),
    function("log", 1..=1, |it| math(it, f64::ln)),
    function("log2", 1..=1, |it| math(it, f64::log2)),
    function("sqrt", 1..=1, |it| math(it, f64::sqrt)),
    function("lower", 1..=1, |it| recased(it, str::to_lowercase)),
    function("upper", 1..=1, |it| recased(it, str::to_uppercase)),
    function("strlen", 1..=1, |it| Ok(Value::Number(text(&it[0])?.len() as f64))),
    function("startswith", 2..=2, |it| Ok(text(&it[0])?.starts_with(text(&it[1])?).into())),
    function("contains", 2..=2, |it| {
        Ok(Value::Number(memmem::find_iter(text(&it[0])?, text(&it[1])?).count() as f64))
    }),
    function("substr", 3..=3, substr),
    function("format", 1..=usize::MAX, format),
    function("split", 1..=3, split),
    function("to_number", 1..=1, |it| number(&it[0]).map(Value::Number)),
    function("to_str", 1..=1, |it| Ok(Value::text(&it[0].to_text()))),
    function("minute", 1..=1, |it| {
        calendar(it, |time| start_of(time.date(), time.hour(), time.minute()))
    }),
    function("hour", 1..=1, |it| calendar(it, |time| start_of(time.date(), time.hour(), 0))),
    function("day", 1..=1, |it| calendar(it, |time| start_of(time.date(), 0, 0))),
    function("month", 1..=1, |it| {
        calendar(it, |time| start_of(time.date().first_of_month(), 0, 0))
    }),
    function("year", 1..=1, |it| calendar(it, |time| time.year().into())),
    function("monthofyear", 1..=1, |it| calendar(it, |time| (time.month() - 1).into())),
    function("dayofmonth", 1..=1, |it| calendar(it, |time| time.day().into())),
    function("dayofweek", 1..=1, |it| {
        calendar(it, |time| time.weekday().to_sunday_zero_offset().into())
    }),
    function("dayofyear", 1..=1, |it| calendar(it, |time| (time.day_of_year() - 1).into())),
    function("timefmt", 1..=2, |it| Ok(timefmt(it).unwrap_or(Value::Null))),
    function("parsetime", 2..=2, |it| {
        Ok(parsetime(text(&it[0])?, text(&it[1])?).map_or(Value::Null, Value::Number))
    }),
    function("geodistance", 2..=4, |it| Ok(Value::Number(geodistance(it).unwrap_or(f64::NAN)))),
];

pub fn named(name: &[u8]) -> Result<&'static Function> {
    FUNCTIONS.iter().find(|it| it.name.as_bytes() == name).ok_or_else(|| match name {
        b"matched_terms" => unsupported("the function matched_terms"),
        _ => Error::quoting("Unknown function name '", name, "'"),
    })
}

fn text(value: &Value) -> Result<&[u8]> {
    value.as_text().ok_or(Error::new("Invalid type for a function's argument: expected a string"))
}

fn number(value: &Value) -> Result<f64> {
    value.to_number().ok_or(Error::new("Invalid type for a function's argument: expected a number"))
}

fn math(arguments: &[Value], work: fn(f64) -> f64) -> Result<Value> {
    Ok(Value::Number(arguments[0].to_number().map_or(f64::NAN, work)))
}

fn recased(arguments: &[Value], change: fn(&str) -> String) -> Result<Value> {
    let changed = arguments[0].as_text().map(|text| change(&String::from_utf8_lossy(text)));
    Ok(changed.map_or(Value::Null, |text| Value::text(text.as_bytes())))
}

/// A negative offset counts from the end, and a negative length leaves off all but one of so many.
fn substr(arguments: &[Value]) -> Result<Value> {
    let (text, offset, length) =
        (text(&arguments[0])?, number(&arguments[1])?, number(&arguments[2])?);
    let size = text.len() as f64;
    let rest =
        &text[(if offset < 0.0 { size + offset } else { offset }).clamp(0.0, size) as usize..];
    let length = if length < 0.0 { rest.len() as f64 + length + 1.0 } else { length };
    Ok(Value::text(&rest[..rest.len().min(length as usize)]))
}

fn format(arguments: &[Value]) -> Result<Value> {
    let (mut pattern, mut arguments, mut out) =
        (text(&arguments[0])?, arguments[1..].iter(), Vec::new());
    while let Some(&byte) = pattern.split_off_first() {
        match (byte, (byte == b'%').then(|| pattern.split_off_first()).flatten()) {
            (b'%', Some(b's')) => {
                match arguments
                    .next()
                    .ok_or(Error::new("Not enough arguments for format"))?
                    .operand()
                {
                    Value::Null => out.extend(b"(null)"),
                    value => out.extend_from_slice(&value.to_text()),
                }
            }
            (b'%', Some(b'%')) => out.push(b'%'),
            (b'%', _) => return Err(Error::new("Unknown format specifier passed")),
            _ => out.push(byte),
        }
        if out.len() > LONGEST_TEXT {
            return Err(Error::new("The result of format is too long"));
        }
    }
    Ok(Value::text(&out))
}

/// At any of some separators, and with any of some bytes taken off the ends of each part.
fn split(arguments: &[Value]) -> Result<Value> {
    let set = |place: usize, usual: &'static [u8]| -> Result<[bool; 256]> {
        let bytes = arguments.get(place).map_or(Ok(usual), text)?;
        Ok(std::array::from_fn(|byte| bytes.contains(&(byte as u8))))
    };
    let (separators, stripped) = (set(1, b",")?, set(2, b" ")?);
    let is_kept = |&byte: &u8| !stripped[usize::from(byte)];
    let parts = text(&arguments[0])?.split(|&byte| separators[usize::from(byte)]);
    let parts = parts.filter_map(|part| {
        Some(&part[part.iter().position(is_kept)?..=part.iter().rposition(is_kept)?])
    });
    Ok(Value::List(parts.map(Value::text).collect()))
}

fn timestamp(value: &Value) -> Option<Timestamp> {
    Timestamp::from_second(value.to_number().filter(|it| *it >= 0.0)? as i64).ok()
}

fn calendar(arguments: &[Value], part: fn(DateTime) -> i64) -> Result<Value> {
    let time = timestamp(&arguments[0]).map(|time| Offset::UTC.to_datetime(time));
    Ok(time.map_or(Value::Null, |time| Value::Number(part(time) as f64)))
}

fn start_of(date: Date, hour: i8, minute: i8) -> i64 {
    Offset::UTC.to_timestamp(date.at(hour, minute, 0, 0)).map_or(0, Timestamp::as_second)
}

fn timefmt(arguments: &[Value]) -> Option<Value> {
    let pattern = arguments
        .get(1)
        .map_or(Some(&b"%FT%TZ"[..]), Value::as_text)
        .filter(|it| it.len() <= 1024)?;
    Some(Value::text(strtime::format(pattern, timestamp(&arguments[0])?).ok()?.as_bytes()))
}

fn parsetime(text: &[u8], pattern: &[u8]) -> Option<f64> {
    let parts = strtime::parse(pattern, text).ok()?;
    let time = parts.to_timestamp().or_else(|_| Offset::UTC.to_timestamp(parts.to_datetime()?));
    Some(time.ok()?.as_second() as f64)
}

/// In meters. Each of the two points is one text, or two numbers.
fn geodistance(mut arguments: &[Value]) -> Option<f64> {
    let mut point = || {
        let first = arguments.split_off_first()?;
        match first.to_number() {
            Some(longitude) => {
                Some(Point { longitude, latitude: arguments.split_off_first()?.to_number()? })
            }
            None => Point::parse(first.as_text()?),
        }
    };
    Some((point()?.meters_to(point()?) * 100.0).round() / 100.0)
}

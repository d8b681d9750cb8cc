//! Samples and labels in replies.

use std::io::Write;

use crate::engine::prelude::*;
use crate::modules::timeseries::query::{Excerpt, Query};
use crate::modules::timeseries::samples::{Sample, Timestamp};
use crate::values::Label;

/// An array of the query's rows. `allowance` is as for [`Query::run`].
pub fn write_rows(
    reply: &mut Reply,
    query: &Query,
    excerpt: &Excerpt,
    allowance: &mut usize,
) -> Result {
    let start = reply.len();
    let rows = query.run(excerpt, allowance, &mut |time, values| write_row(reply, time, values))?;
    reply.insert_header(start, Reply::array, rows);
    Ok(())
}

pub fn write_sample(reply: &mut Reply, sample: Option<Sample>) {
    match sample {
        Some(Sample { time, value }) => write_row(reply, time, &[value]),
        None => reply.array(0),
    }
}

fn write_row(reply: &mut Reply, time: Timestamp, values: &[f64]) {
    if reply.has_overflowed() {
        return;
    }
    reply.array(1 + values.len());
    reply.integer(time);
    for &value in values {
        if reply.is_resp3() {
            reply.double(value)
        } else {
            reply.simple(value_text(value, &mut [0; 32]))
        }
    }
}

/// The shortest digits that read back the same. RedisTimeSeries gives them an exponent if the number
/// is below 1, or if it is so large that they may stop short of the units.
fn value_text(value: f64, buffer: &mut [u8; 32]) -> &str {
    const ALWAYS_PLAIN_BELOW: f64 = (1u64 << 52) as f64;
    const NEVER_PLAIN_FROM: f64 = (1u64 << 56) as f64;
    let is_plain = match value.abs() {
        0.0 | 1.0..ALWAYS_PLAIN_BELOW => true,
        ALWAYS_PLAIN_BELOW..NEVER_PLAIN_FROM => !value.to_string().ends_with('0'),
        f64::INFINITY => return if value > 0.0 { "Infinity" } else { "-Infinity" },
        _ => false,
    };
    let mut room = &mut buffer[..];
    let written = match value as i64 {
        whole if is_plain && whole != 0 && whole as f64 == value => {
            room.write_all(itoa::Buffer::new().format(whole).as_bytes())
        }
        _ if is_plain => write!(room, "{value}"),
        _ => write!(room, "{value:E}"),
    };
    let unused = written.map(|()| room.len()).expect("24 bytes hold any double");
    str::from_utf8(&buffer[..buffer.len() - unused]).expect("it is ASCII")
}

/// A map in RESP3. In RESP2 an array, whose items are each an array that begins with the key.
pub fn begin_table(reply: &mut Reply, rows: usize) {
    if reply.is_resp3() { reply.map(rows) } else { reply.array(rows) }
}

/// Begins a row of such a table, in which so many fields follow the key.
pub fn begin_entry(reply: &mut Reply, key: &[u8], fields: usize) {
    if reply.is_resp3() {
        reply.bulk(key);
        reply.array(fields);
    } else {
        reply.array(1 + fields);
        reply.bulk(key);
    }
}

pub fn write_labels(reply: &mut Reply, labels: &[Label]) {
    begin_table(reply, labels.len());
    labels.iter().for_each(|label| write_label(reply, &label.name, Some(&label.value)));
}

pub fn write_label(reply: &mut Reply, name: &[u8], value: Option<&[u8]>) {
    if !reply.is_resp3() {
        reply.array(2);
    }
    reply.bulk(name);
    reply.bulk_or_null(value);
}

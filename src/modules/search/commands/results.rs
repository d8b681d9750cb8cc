//! The replies of FT.SEARCH and FT.AGGREGATE, which RESP3 gives as maps.

use crate::modules::search::expression::Record;
use crate::modules::search::timer::TIMED_OUT;
use crate::resp::Reply;

/// Writes what lies around the results. `width` is how many items each takes in RESP2.
pub fn write_results<T>(
    reply: &mut Reply,
    results: Option<(usize, &[T])>,
    width: usize,
    mut write: impl FnMut(&mut Reply, &T),
) {
    let (total, items) = results.unwrap_or_default();
    if !reply.is_resp3() {
        reply.array(1 + width * items.len());
        reply.count(total);
        return items.iter().for_each(|item| write(reply, item));
    }
    reply.map(5);
    reply.simple("attributes");
    reply.array(0);
    ["format", "STRING", "results"].into_iter().for_each(|word| reply.simple(word));
    reply.array(items.len());
    items.iter().for_each(|item| write(reply, item));
    reply.simple("total_results");
    reply.count(total);
    reply.simple("warning");
    write_warnings(reply, results.is_none());
}

pub fn write_warnings(reply: &mut Reply, has_timed_out: bool) {
    reply.array(has_timed_out.into());
    if has_timed_out {
        reply.line_of_text(b'+', TIMED_OUT.text());
    }
}

/// Begins one result that has so many parts. Each is preceded by its [label].
pub fn begin_result(reply: &mut Reply, parts: usize) {
    if reply.is_resp3() {
        reply.map(parts + 1);
    }
}

pub fn label(reply: &mut Reply, name: &str) {
    if reply.is_resp3() {
        reply.simple(name);
    }
}

pub fn end_result(reply: &mut Reply) {
    if reply.is_resp3() {
        reply.simple("values");
        reply.array(0);
    }
}

pub fn write_record(reply: &mut Reply, record: &Record) {
    reply.map(record.len());
    for (name, value) in record {
        reply.bulk(name);
        value.write(reply);
    }
}

/// A name as a simple string, as RediSearch gives it, unless it could not be one.
pub fn write_name(reply: &mut Reply, name: &[u8]) {
    if name.iter().any(u8::is_ascii_control) {
        reply.bulk(name)
    } else {
        reply.line_of_text(b'+', name)
    }
}

//! SORT's arguments.

use std::ops::Range;

use super::pattern::Pattern;
use crate::commands::cluster;
use crate::engine::access;
use crate::engine::prelude::*;
use crate::resp::Request;
use crate::values::sorted_set::Order;

pub struct SortOptions<'a> {
    /// False after a BY without a `*`, such as `BY nosort`.
    pub sorts: bool,
    pub by: Pattern<'a>,
    pub is_alphabetic: bool,
    pub order: Order,
    /// From LIMIT.
    pub positions: Range<usize>,
    /// What is returned for each item. Never empty.
    pub gets: Vec<Pattern<'a>>,
    pub destination: Option<&'a [u8]>,
}

impl<'a> SortOptions<'a> {
    pub fn read(call: &mut Call<'a, '_>) -> Result<Self> {
        let mut options = Self {
            sorts: true,
            by: Pattern::Item,
            is_alphabetic: false,
            order: Order::Ascending,
            positions: 0..usize::MAX,
            gets: Vec::new(),
            destination: None,
        };
        while let Some(option) = call.args.option() {
            match &*option {
                b"ASC" => options.order = Order::Ascending,
                b"DESC" => options.order = Order::Descending,
                b"ALPHA" => options.is_alphabetic = true,
                b"LIMIT" => options.positions = limit(&mut call.args)?,
                b"STORE" if call.command.flags.contains(WRITE) => {
                    options.destination = Some(call.args.key()?)
                }
                b"BY" => match call.args.bytes()? {
                    text if text.contains(&b'*') => options.by = permitted(call, text, "BY")?,
                    _ => options.sorts = false,
                },
                b"GET" => {
                    let text = call.args.bytes()?;
                    options.gets.push(permitted(call, text, "GET")?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        if options.gets.is_empty() {
            options.gets.push(Pattern::Item);
        }
        Ok(options)
    }
}

/// A negative offset is 0, and a negative count is no limit.
fn limit(args: &mut Args) -> Result<Range<usize>> {
    let mut operands = args.split_off(2).ok_or(Error::SYNTAX)?;
    let offset = usize::try_from(operands.integer()?).unwrap_or(0);
    let count = usize::try_from(operands.integer()?).unwrap_or(usize::MAX);
    Ok(offset..offset.saturating_add(count))
}

fn permitted<'a>(call: &Call, text: &'a [u8], option: &str) -> Result<Pattern<'a>> {
    cluster::check_sort_pattern(call, option, text)?;
    let denial = || {
        format!("ERR {option} option of SORT denied due to insufficient ACL permissions.").into()
    };
    access::may_read_any_key(call).then_some(Pattern::new(text)).ok_or_else(denial)
}

/// The argument after the last STORE that is not another option's operand.
pub fn locate_destination(request: Request) -> Option<usize> {
    let (mut args, mut destination) = (Args::starting_at(request, 2), None);
    while let Some(option) = args.option() {
        let operands = match &*option {
            b"LIMIT" => 2,
            b"BY" | b"GET" => 1,
            b"STORE" if !args.is_empty() => {
                destination = Some(request.len() - args.len());
                1
            }
            _ => 0,
        };
        args.by_ref().take(operands).for_each(drop);
    }
    destination
}

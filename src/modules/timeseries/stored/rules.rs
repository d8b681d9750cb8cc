//! A rule in a file, with the state of its open bucket.

use super::{DAMAGED, flag, since, time};
use crate::modules::timeseries::Named;
use crate::modules::timeseries::aggregate::{Aggregator, Grid, State};
use crate::modules::timeseries::rule::Rule;
use crate::modules::timeseries::samples::Sample;
use crate::rdb::module::{FieldInput, FieldOutput};
use crate::rdb::{Problem, Result, require};

pub fn encode(Rule { target, grid, open, accumulator }: &Rule, fields: &mut FieldOutput) {
    fields.string(target);
    fields.unsigned(grid.duration as u64);
    fields.unsigned(grid.alignment as u64);
    fields.unsigned(accumulator.aggregator.number());
    fields.unsigned(open.unwrap_or(-1) as u64);
    fields.unsigned(accumulator.has_samples);
    match accumulator.state {
        State::Total(value) | State::Last(value) => fields.double(value),
        State::First(value) => {
            fields.double(value);
            fields.unsigned(!accumulator.has_samples);
        }
        State::Extremes { min, max } => {
            fields.double(max);
            fields.double(min);
        }
        State::Mean { total, count, has_overflowed } => {
            fields.double(total);
            fields.double(count);
            fields.unsigned(has_overflowed);
        }
        State::Moments { sum, squares, count } => {
            fields.double(sum);
            fields.double(squares);
            fields.unsigned(count);
        }
        State::Weighted(weighted) => {
            fields.double(weighted.area);
            fields.unsigned(weighted.last.time as u64);
            fields.double(weighted.last.value);
            for time in [weighted.edges.0, weighted.edges.1, weighted.start, weighted.last.time] {
                fields.unsigned(time as u64);
            }
            fields.unsigned(!weighted.has_previous);
            fields.unsigned(weighted.count);
            let is_reversed = false;
            fields.unsigned(is_reversed);
        }
    }
}

pub fn decode(fields: &mut dyn FieldInput, version: u16) -> Result<Rule> {
    let (target, duration) = (fields.string()?.into(), time(fields)?);
    let alignment = if version >= since::ALIGNMENT { time(fields)? } else { 0 };
    let aggregator = Aggregator::numbered(fields.unsigned()?).ok_or(Problem::Damaged(DAMAGED))?;
    require(duration > 0, DAMAGED)?;
    let mut rule = Rule::new(target, aggregator, Grid { duration, alignment });
    rule.open = fields.unsigned()?.try_into().ok();
    let has_samples = &mut rule.accumulator.has_samples;
    *has_samples = if version >= since::NAN { flag(fields)? } else { rule.open.is_some() };

    match &mut rule.accumulator.state {
        State::Total(value) | State::Last(value) => {
            *value = fields.double()?;
            if (since::EMPTY_FLAGS..since::NO_FLAG_OF_TOTALS).contains(&version) {
                flag(fields)?;
            }
        }
        State::First(value) => {
            *value = fields.double()?;
            if version >= since::EMPTY_FLAGS {
                *has_samples = !flag(fields)?;
            }
        }
        State::Extremes { min, max } => {
            (*max, *min) = (fields.double()?, fields.double()?);
            if version < since::NO_FLAG_OF_EXTREMES {
                fields.string()?;
            }
        }
        State::Mean { total, count, has_overflowed } => {
            (*total, *count) = (fields.double()?, fields.double()?);
            *has_overflowed = version >= since::OVERFLOW_FLAG && flag(fields)?;
        }
        State::Moments { sum, squares, count } => {
            (*sum, *squares, *count) = (fields.double()?, fields.double()?, fields.unsigned()?);
        }
        State::Weighted(weighted) => {
            weighted.area = fields.double()?;
            weighted.last = Sample { time: time(fields)?, value: fields.double()? };
            // The last bucket ends after time does.
            weighted.edges = (time(fields)?, fields.unsigned()?.try_into().unwrap_or(i64::MAX));
            (weighted.start, _) = (time(fields)?, fields.unsigned()?);
            weighted.has_previous = !flag(fields)?;
            (weighted.count, _) = (fields.unsigned()?, flag(fields)?);
        }
    }
    Ok(rule)
}

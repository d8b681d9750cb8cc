//! The value of a key: samples, the options that govern them, labels, and links to other series.
//!
//! A rule names its target, and the target names its source. Either key may since have gone, or
//! hold something else, so a link counts only while each end names the other.

use super::Named;
use super::rule::{Edit, Key, Rule};
use super::samples::{Direction, Encoding, Period, Retained, Sample, Samples, Timestamp};
use crate::collections::size_class;
use crate::values::{Label, Labels};

/// What becomes of a sample for a time that has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DuplicatePolicy {
    #[default]
    Block,
    Last,
    First,
    Min,
    Max,
    Sum,
}

impl Named for DuplicatePolicy {
    const ALL: &[(Self, &str)] = &[
        (Self::Block, "block"),
        (Self::Last, "last"),
        (Self::First, "first"),
        (Self::Min, "min"),
        (Self::Max, "max"),
        (Self::Sum, "sum"),
    ];
}

impl DuplicatePolicy {
    /// The value to keep, or `None` if the new one is refused.
    fn resolve(self, old: Option<f64>, new: f64) -> Option<f64> {
        let Some(old) = old else { return Some(new) };
        match self {
            Self::Block => None,
            Self::Min | Self::Max | Self::Sum if old.is_nan() != new.is_nan() => None,
            _ if new.is_nan() => Some(old),
            Self::First if !old.is_nan() => Some(old),
            Self::Min if old < new => Some(old),
            Self::Max if old > new => Some(old),
            Self::Sum => Some(old + new),
            _ => Some(new),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// How much older than the newest a sample may be. Zero has no limit.
    pub retention: i64,
    pub chunk_size: u32,
    /// Old files have none, and then the directive decides.
    pub duplicate_policy: Option<DuplicatePolicy>,
    /// Under the policy `last`, a sample that is this near the newest in both is ignored.
    pub ignored_time: i64,
    pub ignored_change: f64,
}

impl Options {
    pub const LEAST_CHUNK_SIZE: u32 = 48;
    pub const MOST_CHUNK_SIZE: u32 = 1 << 20;

    pub fn usable_chunk_size(bytes: i64) -> Option<u32> {
        let sizes = Self::LEAST_CHUNK_SIZE..=Self::MOST_CHUNK_SIZE;
        u32::try_from(bytes).ok().filter(|bytes| sizes.contains(bytes) && bytes.is_multiple_of(8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    TooOld,
    Duplicate,
}

/// Where a sample went.
#[derive(Clone, Copy)]
pub enum Placement {
    /// After all others, of which the last was at this time.
    After(Option<Timestamp>),
    Among,
    Ignored,
}

/// The links of a series whose other end does not name it.
#[derive(Default)]
pub struct BrokenLinks {
    pub source: bool,
    /// Sorted.
    pub targets: Vec<Key>,
}

impl BrokenLinks {
    pub fn has_target(&self, target: &Key) -> bool {
        self.targets.binary_search(target).is_ok()
    }
}

#[derive(Clone)]
pub struct Series {
    pub options: Options,
    pub samples: Samples,
    /// What TS.GET returns and retention counts from, or zeros if there are no samples. It is the
    /// last sample, except that, as in Redis, a rule's revision never moves it to a later time.
    pub newest: Sample,
    labels: Option<Labels>,
    source: Option<Key>,
    rules: Vec<Rule>,
    /// Of the three above.
    described_bytes: usize,
}

impl Series {
    pub fn new(options: Options, encoding: Encoding, labels: Vec<Label>) -> Self {
        let mut series = Self {
            options,
            samples: Samples::new(encoding, options.chunk_size),
            newest: Sample::default(),
            labels: None,
            source: None,
            rules: Vec::new(),
            described_bytes: 0,
        };
        series.set_labels(labels);
        series
    }

    pub fn heap_bytes(&self) -> usize {
        self.samples.heap_bytes() + self.described_bytes
    }

    pub fn newest(&self) -> Option<Sample> {
        (self.samples.len() > 0).then_some(self.newest)
    }

    pub fn retained(&self) -> Retained<'_> {
        Retained { samples: &self.samples, since: self.retained_since() }
    }

    pub fn retained_since(&self) -> Timestamp {
        match self.options.retention {
            0 => 0,
            retention => (self.newest.time - retention).max(0),
        }
    }

    /// The rules must then [follow](Self::compact).
    #[inline]
    pub fn insert(
        &mut self,
        sample: Sample,
        policy: DuplicatePolicy,
    ) -> Result<Placement, Refusal> {
        let (Sample { time, value }, since) = (sample, self.retained_since());
        if time < since {
            return Err(Refusal::TooOld);
        }
        if policy == DuplicatePolicy::Last && self.ignores(sample) {
            return Ok(Placement::Ignored);
        }
        let (last, chunk_size) = (self.samples.last().map(|it| it.time), self.options.chunk_size);
        if last < Some(time) {
            if self.samples.push(sample, chunk_size) {
                self.samples.trim(since);
            }
            self.newest = sample;
            return Ok(Placement::After(last));
        }
        let kept = self.samples.upsert(time, chunk_size, |old| policy.resolve(old, value));
        let value = kept.ok_or(Refusal::Duplicate)?;
        if time >= self.newest.time {
            self.newest = Sample { time, value };
        }
        Ok(Placement::Among)
    }

    fn ignores(&self, sample: Sample) -> bool {
        self.newest().is_some_and(|newest| {
            (0..=self.options.ignored_time).contains(&(sample.time - newest.time))
                && (sample.value - newest.value).abs() <= self.options.ignored_change
        })
    }

    /// For the target of a rule. It heeds neither the retention nor what is ignored.
    pub fn revise(&mut self, Sample { time, value }: Sample) {
        let is_newest = self.newest().is_none_or(|newest| newest.time == time);
        let resolve = |old| DuplicatePolicy::Last.resolve(old, value);
        let kept = self.samples.upsert(time, self.options.chunk_size, resolve);
        if let Some(value) = kept.filter(|_| is_newest) {
            self.newest = Sample { time, value };
        }
    }

    /// Returns how many samples there were in the period.
    pub fn delete(&mut self, period: &Period) -> usize {
        let count = self.samples.delete(period);
        if period.contains(&self.newest.time) || self.samples.len() == 0 {
            self.newest = self.samples.last().unwrap_or_default();
        }
        count
    }

    /// Deletes the last sample before a time, and returns its own.
    pub fn delete_last_before(&mut self, time: Timestamp) -> Option<Timestamp> {
        let last = self.samples.walk(0..=time - 1, Direction::Backward).next()?.time;
        self.delete(&(last..=last));
        Some(last)
    }

    /// Whether a sample at this time could change a target. Most only add to the open buckets.
    #[inline]
    pub fn may_reach_targets(&self, time: Timestamp) -> bool {
        let is_among = || self.samples.last().is_some_and(|last| time <= last.time);
        self.rules.iter().any(|rule| is_among() || rule.is_closed_by(time))
    }

    /// Lets the rules follow a sample that was inserted.
    #[inline]
    pub fn compact(&mut self, sample: Sample, placement: Placement) -> Vec<(Key, Edit)> {
        let newest = self.newest.time;
        self.edit_targets(|rule, source| match placement {
            Placement::After(previous) => rule.append(sample, previous),
            Placement::Among => rule.revise(source, sample.time, newest),
            Placement::Ignored => None,
        })
    }

    /// Gives each rule the samples, and collects what they want done to their targets.
    #[inline]
    pub fn edit_targets<Edits: IntoIterator<Item = Edit>>(
        &mut self,
        mut follow: impl FnMut(&mut Rule, Retained) -> Edits,
    ) -> Vec<(Key, Edit)> {
        let source = Retained { samples: &self.samples, since: self.retained_since() };
        let mut edits = Vec::new();
        for rule in &mut self.rules {
            edits.extend(follow(rule, source).into_iter().map(|edit| (rule.target.clone(), edit)));
        }
        edits
    }

    pub fn reopen(&mut self, target: &[u8], given_back: Option<Timestamp>) {
        let source = Retained { samples: &self.samples, since: self.retained_since() };
        let rules = self.rules.iter_mut().filter(|rule| *rule.target == *target);
        rules.for_each(|rule| rule.reopen(source, given_back));
    }

    pub fn shared_labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    pub fn labels(&self) -> &[Label] {
        self.labels.as_deref().unwrap_or_default()
    }

    pub fn set_labels(&mut self, labels: Vec<Label>) {
        self.labels = (!labels.is_empty()).then(|| labels.into());
        self.recount();
    }

    pub fn source(&self) -> Option<&[u8]> {
        self.source.as_deref()
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn rule_for(&self, target: &[u8]) -> Option<&Rule> {
        self.rules.iter().find(|rule| *rule.target == *target)
    }

    /// The keys that it names.
    pub fn partners(&self) -> impl Iterator<Item = &Key> {
        self.source.iter().chain(self.rules.iter().map(|rule| &rule.target))
    }

    /// Lends `change` the source and the rules.
    pub fn relink(&mut self, change: impl FnOnce(&mut Option<Key>, &mut Vec<Rule>)) {
        change(&mut self.source, &mut self.rules);
        self.rules.shrink_to_fit();
        self.recount();
    }

    #[inline]
    pub fn forget(&mut self, broken: &BrokenLinks) {
        if broken.source || !broken.targets.is_empty() {
            self.relink(|source, rules| {
                source.take_if(|_| broken.source);
                rules.retain(|rule| !broken.has_target(&rule.target));
            });
        }
    }

    fn recount(&mut self) {
        let texts = self.labels().iter().flat_map(|label| [&label.name, &label.value]);
        let texts: usize = texts.chain(self.partners()).map(|text| size_class(text.len())).sum();
        let counts = self.labels.as_ref().map_or(0, |_| 2 * size_of::<usize>());
        self.described_bytes = texts
            + size_class(counts + size_of_val(self.labels()))
            + size_class(size_of_val(self.rules()));
    }
}

//! Sorted sets.

pub(super) mod add;
mod algebra;
mod bounds;
mod pop;
mod ranges;
mod read;
mod remove;
mod scan;

use crate::engine::prelude::*;
use crate::values::sorted_set::Scored;

pub fn commands() -> Vec<Command> {
    [
        add::commands(),
        read::commands(),
        ranges::commands(),
        remove::commands(),
        pop::commands(),
        algebra::commands(),
        scan::commands(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// How a reply lists members.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    Members,
    /// Each member, then its score, all in one array.
    Alternating,
    /// An array of two for each member.
    Pairs,
}

impl Listing {
    /// With scores, RESP3 has pairs where RESP2 alternates.
    #[inline]
    fn usual(with_scores: bool, reply: &Reply) -> Self {
        match (with_scores, reply.is_resp3()) {
            (false, _) => Self::Members,
            (true, false) => Self::Alternating,
            (true, true) => Self::Pairs,
        }
    }

    #[inline]
    fn begin(self, reply: &mut Reply, members: usize) {
        reply.array(if self == Self::Alternating { members * 2 } else { members });
    }

    #[inline]
    fn add(self, reply: &mut Reply, (member, score): Scored) {
        if self == Self::Pairs {
            reply.array(2);
        }
        reply.bulk(member);
        if self != Self::Members {
            reply.double(score);
        }
    }
}

fn reply_with_score(reply: &mut Reply, score: Option<f64>) {
    match score {
        Some(score) => reply.double(score),
        None => reply.null(),
    }
}

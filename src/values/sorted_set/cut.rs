//! Places between the members of a sorted set, which bound its ranges.

/// Members sort by score, and those of one score by their bytes.
#[derive(Clone, Copy, Debug)]
pub enum Cut<'a> {
    Start,
    End,
    BelowScore(f64),
    AboveScore(f64),
    /// This and the next ignore scores, so they mean something only if all scores are the same.
    BeforeMember(&'a [u8]),
    AfterMember(&'a [u8]),
    /// Just after where a member with this score is, or would be.
    After(f64, &'a [u8]),
}

impl Cut<'_> {
    /// Whether a member comes before the cut. Its bytes may cost a cache miss, so they are asked
    /// for only if the score does not decide.
    #[inline]
    pub(super) fn is_past<M: AsRef<[u8]>>(self, score: f64, member: impl FnOnce() -> M) -> bool {
        match self {
            Self::Start => false,
            Self::End => true,
            Self::BelowScore(bound) => score < bound,
            Self::AboveScore(bound) => score <= bound,
            Self::BeforeMember(bound) => member().as_ref() < bound,
            Self::AfterMember(bound) => member().as_ref() <= bound,
            Self::After(own, bound) => score < own || (score == own && member().as_ref() <= bound),
        }
    }

    /// A score such that all lower ones come before the cut, and all higher ones after it.
    #[inline]
    pub(super) fn score(self) -> Option<f64> {
        match self {
            Self::BelowScore(score) | Self::AboveScore(score) | Self::After(score, _) => {
                Some(score)
            }
            _ => None,
        }
    }
}

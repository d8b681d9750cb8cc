//! The value of `client-output-buffer-limit`.

use std::fmt;

use super::syntax::parse_memory;

#[derive(Clone, Copy, Default)]
pub struct OutputLimits {
    pub normal: OutputLimit,
    pub replica: OutputLimit,
    pub pubsub: OutputLimit,
}

/// How many bytes of unread replies a client may have. Zero means any number.
#[derive(Clone, Copy, Default)]
pub struct OutputLimit {
    pub hard: usize,
    /// A limit that may be passed for `soft_seconds`.
    pub soft: usize,
    pub soft_seconds: u64,
}

impl OutputLimits {
    /// Changes the classes that `words` name, four words to a class.
    pub(super) fn with(mut self, words: &[impl AsRef<str>]) -> Result<Self, &'static str> {
        let (classes, []) = words.as_chunks() else {
            return Err("Wrong number of arguments in buffer limit configuration.");
        };
        for [class, hard, soft, seconds] in classes {
            let limit = match &*class.as_ref().to_ascii_lowercase() {
                "normal" => &mut self.normal,
                "replica" | "slave" => &mut self.replica,
                "pubsub" => &mut self.pubsub,
                _ => return Err("Invalid client class specified in buffer limit configuration."),
            };
            *limit = OutputLimit::parse(hard.as_ref(), soft.as_ref(), seconds.as_ref()).ok_or(
                "Error in hard, soft or soft_seconds setting in buffer limit configuration.",
            )?;
        }
        Ok(self)
    }

    pub(super) fn canonicalize(words: &[&str], current: &str) -> Result<String, String> {
        let current: Vec<_> = current.split_ascii_whitespace().collect();
        let Self { normal, replica, pubsub } = Self::default().with(&current)?.with(words)?;
        Ok(format!("normal {normal} slave {replica} pubsub {pubsub}"))
    }
}

impl OutputLimit {
    fn parse(hard: &str, soft: &str, seconds: &str) -> Option<Self> {
        let (hard, soft) = (parse_memory(hard)? as usize, parse_memory(soft)? as usize);
        Some(Self { hard, soft, soft_seconds: seconds.parse().ok()? })
    }
}

impl fmt::Display for OutputLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.hard, self.soft, self.soft_seconds)
    }
}

//! How many workers should be active.
//!
//! More are tried only when the active ones are saturated and a core is idle. Even then they may not
//! help: they may all want one key, or take the clients' cores. So every change is a trial, which
//! stands only if the rate of commands bears it out, and fewer workers are tried from time to time.

/// A worker that is busy for more of its time than this is saturated.
const SATURATED: f64 = 0.85;
/// Workers are let go at once if the rest would be no busier than this.
const COMFORTABLE: f64 = 0.7;
/// A core counts as free if this much of one is idle.
const FREE: f64 = 0.5;
/// Each further worker must add this share of what one of the others does.
const LEAST_GAIN: f64 = 0.15;
/// How many measurements pass after a trial that failed. It doubles with each failure in a row.
const PAUSES: std::ops::RangeInclusive<u32> = 8..=128;

/// One measurement, over a tenth of a second or so.
#[derive(Clone, Copy)]
pub struct Load {
    pub commands_per_second: f64,
    /// How many cores the server has kept busy.
    pub busy_cores: f64,
    /// How many that it may use were idle.
    pub idle_cores: f64,
}

pub struct Governor {
    most: usize,
    workers: usize,
    /// The workers and their rate before the trial that is under way.
    before_trial: Option<(usize, f64)>,
    growing: Pause,
    shrinking: Pause,
}

struct Pause {
    left: u32,
    next: u32,
}

impl Pause {
    const NONE: Self = Self { left: 0, next: *PAUSES.start() };

    fn is_over(&mut self) -> bool {
        self.left = self.left.saturating_sub(1);
        self.left == 0
    }

    fn begin(&mut self) {
        (self.left, self.next) = (self.next, (self.next * 2).min(*PAUSES.end()));
    }
}

impl Governor {
    pub fn new(most: usize) -> Self {
        Self { most, workers: 1, before_trial: None, growing: Pause::NONE, shrinking: Pause::NONE }
    }

    /// Whether [`Load::idle_cores`] may soon matter. It is costly to measure.
    pub fn is_near_saturation(&self, busy_cores: f64) -> bool {
        self.workers < self.most && busy_cores > self.workers as f64 * COMFORTABLE
    }

    /// How many workers should be active from now on.
    pub fn decide(&mut self, load: Load) -> usize {
        let needed = ((load.busy_cores / COMFORTABLE).ceil() as usize).max(1);
        if let Some(before) = self.before_trial.take() {
            self.judge(before, load.commands_per_second);
        } else if needed < self.workers || load.busy_cores < COMFORTABLE / 2.0 {
            // The next load may be of another kind, so failed trials are forgotten.
            (self.workers, self.growing) = (needed, Pause::NONE);
        } else if let Some(workers) = self.worth_trying(load) {
            self.before_trial = Some((self.workers, load.commands_per_second));
            self.workers = workers;
        }
        self.workers
    }

    fn worth_trying(&mut self, load: Load) -> Option<usize> {
        let workers = self.workers;
        let is_saturated = load.busy_cores > workers as f64 * SATURATED;
        let free_cores = ((load.idle_cores + 1.0 - FREE) as usize).min(self.most - workers);
        let (may_grow, may_shrink) = (self.growing.is_over(), self.shrinking.is_over());
        if may_grow && is_saturated && free_cores > 0 {
            Some(workers + free_cores.min(workers))
        } else {
            (may_shrink && workers > 1).then(|| workers - workers.div_ceil(4))
        }
    }

    fn judge(&mut self, before: (usize, f64), rate: f64) {
        let (now, has_grown) = ((self.workers, rate), self.workers > before.0);
        let ((fewer, rate_of_fewer), (more, rate_of_more)) =
            if has_grown { (before, now) } else { (now, before) };
        let least_gain = LEAST_GAIN * (more - fewer) as f64 / fewer as f64;
        if rate_of_more > rate_of_fewer * (1.0 + least_gain) {
            self.workers = more;
            if has_grown {
                self.shrinking = Pause::NONE;
            }
            self.shrinking.begin();
        } else {
            self.workers = fewer;
            self.growing.begin();
        }
    }
}

//! What each thread of the pool is doing, and whether another may join in.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    Parked,
    /// It runs tasks and asks the reactor. Only these count toward the limit.
    Active,
    /// It has been in one task for so long that it no longer counts toward the limit.
    Stuck,
    /// Its task has said that it will be long, so it is not even one of the workers.
    HandedOver,
    Gone,
}

struct Thread {
    duty: Duty,
    /// Goes up as a task begins and again as it ends, so it is odd while one runs.
    steps: u64,
    steps_at_last_look: u64,
}

/// A thread's place in the [`Roster`].
#[derive(Clone, Copy)]
pub struct ThreadId(usize);

pub struct Roster {
    threads: Vec<Thread>,
    /// How many threads have each duty.
    counts: [usize; 5],
    /// Of active and stuck workers together.
    most: usize,
    /// Of active workers.
    pub limit: usize,
}

impl Roster {
    pub fn new(most: usize, limit: usize) -> Self {
        Self { threads: Vec::new(), counts: [0; 5], most, limit }
    }

    /// Adds a parked thread.
    pub fn enrol(&mut self) -> ThreadId {
        let vacancy = self.threads.iter().position(|thread| thread.duty == Duty::Gone);
        let id = ThreadId(vacancy.unwrap_or_else(|| {
            self.threads.push(Thread { duty: Duty::Gone, steps: 0, steps_at_last_look: 0 });
            self.counts[Duty::Gone as usize] += 1;
            self.threads.len() - 1
        }));
        self.assign(id, Duty::Parked);
        id
    }

    pub fn dismiss(&mut self, id: ThreadId) {
        self.assign(id, Duty::Gone);
    }

    pub fn is_empty(&self) -> bool {
        self.count(Duty::Gone) == self.threads.len()
    }

    pub fn has_parked(&self) -> bool {
        self.count(Duty::Parked) > 0
    }

    /// Whether there are more threads than workers, as there are after a hand-over.
    pub fn has_too_many(&self) -> bool {
        self.count(Duty::Parked) > self.most
    }

    /// Whether a thread could step in if a worker were stuck.
    pub fn has_room_for_stand_in(&self) -> bool {
        self.count(Duty::Active) + self.count(Duty::Stuck) < self.most
    }

    pub fn has_vacancy(&self) -> bool {
        self.count(Duty::Active) < self.limit && self.has_room_for_stand_in()
    }

    /// Makes a thread an active worker, unless there are enough. Says whether it is one.
    pub fn activate(&mut self, id: ThreadId) -> bool {
        self.park(id);
        let has_vacancy = self.has_vacancy();
        if has_vacancy {
            self.assign(id, Duty::Active);
        }
        has_vacancy
    }

    pub fn park(&mut self, id: ThreadId) {
        self.assign(id, Duty::Parked);
    }

    /// Says whether the thread was a worker until now.
    pub fn hand_over(&mut self, id: ThreadId) -> bool {
        self.assign(id, Duty::HandedOver) != Duty::HandedOver
    }

    /// Notes that a task begins, or ends.
    pub fn step(&mut self, id: ThreadId) {
        self.threads[id.0].steps += 1;
    }

    /// Finds the workers that have been in one task since the last look. Says whether any is stuck.
    pub fn look_for_stuck(&mut self) -> bool {
        for id in (0..self.threads.len()).map(ThreadId) {
            let Thread { duty, steps, steps_at_last_look } = &mut self.threads[id.0];
            let has_moved = std::mem::replace(steps_at_last_look, *steps) != *steps;
            if *duty == Duty::Active && *steps % 2 == 1 && !has_moved {
                self.assign(id, Duty::Stuck);
            }
        }
        self.count(Duty::Stuck) > 0
    }

    fn count(&self, duty: Duty) -> usize {
        self.counts[duty as usize]
    }

    /// Returns the duty that it had.
    fn assign(&mut self, id: ThreadId, duty: Duty) -> Duty {
        let old = std::mem::replace(&mut self.threads[id.0].duty, duty);
        self.counts[old as usize] -= 1;
        self.counts[duty as usize] += 1;
        old
    }
}

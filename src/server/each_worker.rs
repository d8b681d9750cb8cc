//! Work that only a thread can do for itself.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::{JoinSet, yield_now};

/// Runs `job` once on each worker, but for any that stays busy for longer than `patience`.
///
/// Tokio cannot aim a task at a thread. It does spread ready tasks among its idle workers, so there
/// is one for each, and they stay ready until all have been reached.
pub async fn on_each_worker(patience: Duration, job: impl Fn() + Clone + Send + 'static) {
    let (workers, started) = (Handle::current().metrics().num_workers(), Instant::now());
    let reached = Arc::new(Mutex::new(HashSet::new()));
    let wander = |_| {
        let (reached, job) = (reached.clone(), job.clone());
        async move {
            loop {
                let is_first_here = reached.lock().insert(std::thread::current().id());
                if is_first_here {
                    job();
                }
                if reached.lock().len() == workers || started.elapsed() > patience {
                    return;
                }
                yield_now().await;
            }
        }
    };
    JoinSet::from_iter((0..workers).map(wander)).join_all().await;
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use tokio::runtime::{Builder, Runtime};

    use super::*;

    fn runtime(workers: usize) -> Runtime {
        Builder::new_multi_thread().worker_threads(workers).build().unwrap()
    }

    /// How often the job ran, and on how many threads.
    fn runs_and_threads(runtime: &Runtime, patience: Duration) -> (usize, usize) {
        let (sender, receiver) = mpsc::channel();
        let job = move || sender.send(std::thread::current().id()).unwrap();
        runtime.block_on(runtime.spawn(on_each_worker(patience, job))).unwrap();
        let threads = Vec::from_iter(receiver.try_iter());
        (threads.len(), HashSet::<_>::from_iter(threads).len())
    }

    #[test]
    fn every_idle_worker_runs_the_job_once() {
        for workers in [1, 2, 8] {
            let patience = Duration::from_secs(60);
            assert_eq!(runs_and_threads(&runtime(workers), patience), (workers, workers));
        }
    }

    #[test]
    fn a_worker_that_stays_busy_is_left_out() {
        let (runtime, meeting) = (runtime(2), Arc::new(std::sync::Barrier::new(2)));
        let its_meeting = meeting.clone();
        runtime.spawn(async move { [its_meeting.wait(), its_meeting.wait()] });
        meeting.wait();
        let outcome = runs_and_threads(&runtime, Duration::from_millis(10));
        meeting.wait();
        assert_eq!(outcome, (1, 1));
    }
}

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Barrier, mpsc};

use super::*;

const PATIENCE: Duration = Duration::from_secs(30);

/// The workers in each of 400 measurements, on a machine where `rate` is what so many workers do.
fn governed(cores: usize, free_cores: usize, rate: fn(usize) -> f64) -> Vec<usize> {
    let (mut governor, mut workers) = (Governor::new(cores), 1);
    let measure = |_| {
        let busy_cores = workers.min(free_cores) as f64;
        let idle_cores = free_cores as f64 - busy_cores;
        workers =
            governor.decide(Load { commands_per_second: rate(workers), busy_cores, idle_cores });
        workers
    };
    (0..400).map(measure).collect()
}

fn share_with(workers: usize, history: &[usize]) -> f64 {
    history.iter().filter(|&&count| count == workers).count() as f64 / history.len() as f64
}

#[test]
fn idle_cores_are_soon_all_in_use_if_that_helps() {
    let history = governed(16, 16, |workers| workers as f64);
    assert_eq!(history[8], 16);
    assert!(share_with(16, &history) > 0.95);
}

#[test]
fn no_worker_is_added_without_a_free_core() {
    assert_eq!(share_with(1, &governed(2, 1, |workers| workers as f64)), 1.0);
}

#[test]
fn workers_that_do_not_help_are_seldom_tried() {
    assert!(share_with(1, &governed(8, 8, |_| 1.0)) > 0.97);
    assert!(share_with(4, &governed(16, 16, |workers| workers.min(4) as f64)) > 0.9);
}

#[test]
fn workers_are_let_go_when_the_load_ends() {
    let mut governor = Governor::new(4);
    let load = |rate, busy_cores| Load { commands_per_second: rate, busy_cores, idle_cores: 2.0 };
    let steps = [load(1.0, 1.0), load(2.0, 2.0), load(0.1, 0.1)];
    assert_eq!(steps.map(|load| governor.decide(load)), [2, 2, 1]);
}

/// Whether two tasks can each keep a thread until the other has begun.
fn meet(workers: &Workers, before_waiting: fn()) {
    let (meeting, (sender, done)) = (Arc::new(Barrier::new(2)), mpsc::channel());
    for (meeting, sender) in [(meeting.clone(), sender.clone()), (meeting, sender)] {
        workers.spawn(Work::Client, async move {
            before_waiting();
            meeting.wait();
            // Timers work on whichever thread is left to ask the reactor.
            tokio::time::sleep(Duration::from_millis(1)).await;
            sender.send(())
        });
    }
    (0..2).for_each(|_| done.recv_timeout(PATIENCE).unwrap());
}

#[test]
fn a_stuck_worker_gets_a_stand_in() {
    meet(&Workers::start(2, 1).unwrap(), || ());
}

#[test]
fn the_only_worker_can_hand_over() {
    meet(&Workers::start(1, 1).unwrap(), hand_over);
}

#[test]
fn a_thread_that_is_called_during_its_errand_can_be_called_again() {
    let (workers, (sender, done)) = (Workers::start(1, 1).unwrap(), mpsc::channel());
    meet(&workers, hand_over);
    workers.spawn(Work::Client, async move {
        tell_each(|| std::thread::sleep(Duration::from_millis(100)));
        std::thread::sleep(Duration::from_millis(30));
        hand_over();
        std::thread::sleep(Duration::from_millis(200));
        sender.send(())
    });
    done.recv_timeout(PATIENCE).unwrap();
    meet(&workers, hand_over);
}

#[test]
fn no_more_tasks_run_at_once_than_there_are_workers() {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    let (workers, (sender, seen)) = (Workers::start(3, 3).unwrap(), mpsc::channel());
    for sender in std::iter::repeat_n(sender, 20) {
        workers.spawn(Work::Client, async move {
            for _ in 0..5 {
                sender.send(RUNNING.fetch_add(1, Ordering::SeqCst) + 1).unwrap();
                std::thread::sleep(Duration::from_millis(3));
                RUNNING.fetch_sub(1, Ordering::SeqCst);
                tokio::task::yield_now().await;
            }
        });
    }
    assert_eq!(seen.iter().max(), Some(3));
}

#[test]
fn a_task_that_never_waits_does_not_keep_timers_from_firing() {
    static HAS_FIRED: AtomicBool = AtomicBool::new(false);
    let (workers, (sender, done)) = (Workers::start(1, 1).unwrap(), mpsc::channel());
    workers.spawn(Work::Chore, async {
        tokio::time::sleep(Duration::from_millis(5)).await;
        HAS_FIRED.store(true, Ordering::Relaxed);
    });
    workers.spawn(Work::Client, async move {
        // Only tokio's budget ends a poll of this loop.
        let mutex = tokio::sync::Mutex::new(());
        while !HAS_FIRED.load(Ordering::Relaxed) {
            drop(mutex.lock().await);
        }
        sender.send(())
    });
    done.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn a_panic_costs_only_its_task() {
    let (workers, (sender, done)) = (Workers::start(1, 1).unwrap(), mpsc::channel());
    workers.spawn(Work::Client, async { panic!("on purpose") });
    workers.spawn(Work::Client, async move { sender.send(()) });
    done.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn every_worker_runs_an_errand() {
    static THREADS: parking_lot::Mutex<Vec<std::thread::ThreadId>> =
        parking_lot::Mutex::new(Vec::new());
    let workers = Workers::start(2, 2).unwrap();
    meet(&workers, || ());
    workers.spawn(Work::Chore, async {
        tell_each(|| THREADS.lock().push(std::thread::current().id()))
    });
    let started = std::time::Instant::now();
    while THREADS.lock().len() < 2 {
        assert!(started.elapsed() < PATIENCE);
        std::thread::yield_now();
    }
    assert_eq!(HashSet::<_>::from_iter(THREADS.lock().clone()).len(), 2);
}

#[test]
fn stopping_drops_the_tasks_that_wait() {
    let (workers, held) = (Workers::start(2, 1).unwrap(), Arc::new(()));
    let (copy, (sender, begun)) = (held.clone(), mpsc::channel());
    workers.spawn(Work::Client, async move {
        sender.send(()).unwrap();
        std::future::pending::<()>().await;
        drop(copy);
    });
    begun.recv_timeout(PATIENCE).unwrap();
    drop(workers);
    assert_eq!(Arc::strong_count(&held), 1);
}

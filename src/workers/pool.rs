//! The queue of ready tasks, and the life of a thread that serves it.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use slab::Slab;
use tokio::runtime::{Handle, Runtime};

use super::roster::{Roster, ThreadId};

/// Lua nests 200 calls of its C functions, some with 8 KB of locals. Only the part in use is memory.
pub const STACK_BYTES: usize = 16 << 20;
/// How often a parked worker looks whether an active one is stuck.
const LOOK_INTERVAL: Duration = Duration::from_millis(2);
/// It stops looking once no client's task has begun for this many looks.
const LOOKS_AFTER_LAST_CLIENT: u32 = 4;

/// What a task is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// It runs commands, and any of them may turn out to be slow.
    Client,
    /// It takes short steps. So nobody watches over it, and an idle server seldom wakes.
    Chore,
}

type Runnable = async_task::Runnable<Work>;

pub struct Pool {
    state: Mutex<State>,
    parked: Condvar,
    /// Signalled when a thread ends.
    ended: Condvar,
    /// Locked by the worker that is asking it. `None` once the pool has stopped.
    runtime: Mutex<Option<Runtime>>,
    reactor: Handle,
    /// Every unfinished task, so that stopping can reach those that wait.
    tasks: Mutex<Slab<Waker>>,
}

struct State {
    ready: VecDeque<Runnable>,
    /// How many more tasks may begin before the reactor is asked again.
    left_in_round: usize,
    is_polling: bool,
    /// Interrupts the worker that sleeps in the reactor.
    poller: Option<Waker>,
    roster: Roster,
    /// Whether a parked thread has been called, and has not got here yet.
    is_calling: bool,
    /// How many more times a parked thread is to look for stuck workers.
    looks_left: u32,
    has_lookout: bool,
    /// The last errand for every worker, and its number.
    errand: (u64, fn()),
    is_stopping: bool,
}

thread_local! {
    static CURRENT: OnceCell<(Arc<Pool>, ThreadId)> = const { OnceCell::new() };
}

/// `None` outside a worker.
pub fn with_current<R>(work: impl FnOnce(&Arc<Pool>, ThreadId) -> R) -> Option<R> {
    CURRENT.with(|current| current.get().map(|(pool, id)| work(pool, *id)))
}

impl Pool {
    pub fn start(runtime: Runtime, most: usize, limit: usize) -> io::Result<Arc<Self>> {
        let state = State {
            ready: VecDeque::new(),
            left_in_round: 0,
            is_polling: false,
            poller: None,
            roster: Roster::new(most, limit),
            is_calling: false,
            looks_left: 0,
            has_lookout: false,
            errand: (0, || ()),
            is_stopping: false,
        };
        let pool = Arc::new(Self {
            state: Mutex::new(state),
            parked: Condvar::new(),
            ended: Condvar::new(),
            reactor: runtime.handle().clone(),
            runtime: Mutex::new(Some(runtime)),
            tasks: Mutex::default(),
        });
        pool.start_thread(&mut pool.state.lock())?;
        Ok(pool)
    }

    pub fn spawn(self: &Arc<Self>, work: Work, task: impl Future + Send + 'static) {
        struct Listed(Weak<Pool>, usize);
        impl Drop for Listed {
            fn drop(&mut self) {
                // The waker is dropped outside the lock, since that may drop a task.
                drop(self.0.upgrade().map(|pool| pool.tasks.lock().remove(self.1)));
            }
        }
        let mut tasks = self.tasks.lock();
        let (listed, pool) = (Listed(Arc::downgrade(self), tasks.vacant_key()), self.clone());
        // Boxed, since an `async` block would otherwise hold it twice.
        let task = Box::pin(task);
        let task = async move {
            let _listed = listed;
            task.await;
        };
        let builder = async_task::Builder::new().metadata(work);
        let (runnable, outcome) = builder.spawn(|_| task, move |ready| pool.schedule(ready));
        outcome.detach();
        tasks.insert(runnable.waker());
        drop(tasks);
        runnable.schedule();
    }

    pub fn hand_over(self: &Arc<Self>, id: ThreadId) {
        let state = &mut self.state.lock();
        if state.roster.hand_over(id) {
            self.call_thread(state);
        }
    }

    pub fn limit(&self) -> usize {
        self.state.lock().roster.limit
    }

    pub fn set_limit(&self, limit: usize) {
        self.state.lock().roster.limit = limit;
    }

    pub fn tell_each(&self, errand: fn()) {
        let state = &mut self.state.lock();
        state.errand = (state.errand.0 + 1, errand);
        self.rouse_all(state);
    }

    pub fn stop(&self, patience: Duration) {
        let (deadline, mut state) = (Instant::now() + patience, self.state.lock());
        if std::mem::replace(&mut state.is_stopping, true) {
            return;
        }
        self.rouse_all(&mut state);
        self.ended.wait_while_until(&mut state, |state| !state.roster.is_empty(), deadline);
        drop(state);
        self.drop_tasks();
        let runtime = self.runtime.try_lock_until(deadline).and_then(|mut runtime| runtime.take());
        if let Some(runtime) = runtime {
            runtime.shutdown_timeout(deadline.saturating_duration_since(Instant::now()));
        }
    }

    fn schedule(&self, task: Runnable) {
        let poller = {
            let state = &mut self.state.lock();
            state.ready.push_back(task);
            state.poller.take()
        };
        poller.into_iter().for_each(Waker::wake);
    }

    fn rouse_all(&self, state: &mut State) {
        self.parked.notify_all();
        state.poller.take().into_iter().for_each(Waker::wake);
    }

    /// Has one more thread come and see what there is to do.
    fn call_thread(self: &Arc<Self>, state: &mut State) {
        if state.is_calling || state.is_stopping {
            return;
        }
        if state.roster.has_parked() {
            self.parked.notify_one();
        } else if let Err(error) = self.start_thread(state) {
            return tracing::warn!("Cannot start another worker: {error}");
        }
        state.is_calling = true;
    }

    fn start_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        let (pool, id) = (self.clone(), state.roster.enrol());
        let thread = std::thread::Builder::new().name("worker".into()).stack_size(STACK_BYTES);
        let started = thread.spawn(move || pool.serve(id));
        started.map(drop).inspect_err(|_| state.roster.dismiss(id))
    }

    fn serve(self: Arc<Self>, id: ThreadId) {
        CURRENT.with(|current| drop(current.set((self.clone(), id))));
        let mut state = self.state.lock();
        let mut last_errand = state.errand.0;
        while !state.is_stopping {
            // Whoever gets here does what a called thread would, and may be the one that was called.
            state.is_calling = false;
            let (errand_number, errand) = state.errand;
            if std::mem::replace(&mut last_errand, errand_number) != errand_number {
                MutexGuard::unlocked(&mut state, errand);
            } else if !state.has_work() || !state.roster.activate(id) {
                state.roster.park(id);
                if state.roster.has_too_many() {
                    break;
                }
                self.park(&mut state);
            } else if state.has_task() {
                MutexGuard::unlocked(&mut state, || self.run_round(id));
            } else {
                self.poll(&mut state);
            }
        }
        if state.is_stopping {
            MutexGuard::unlocked(&mut state, || self.drop_tasks());
        }
        state.roster.dismiss(id);
        self.ended.notify_all();
    }

    /// Runs tasks for as long as this worker may. Each gets a poll of its own from tokio, which
    /// makes a task yield if its sockets never would.
    fn run_round(self: &Arc<Self>, id: ThreadId) {
        let mut next = self.begin_task(id, &mut self.state.lock());
        self.reactor.block_on(poll_fn(|cx| {
            let Some(task) = next.take() else { return Poll::Ready(()) };
            // A panic has been logged by now, and costs only its task.
            let _ = catch_unwind(AssertUnwindSafe(|| task.run()));
            let state = &mut self.state.lock();
            state.roster.step(id);
            next = self.begin_task(id, state);
            if next.is_none() {
                return Poll::Ready(());
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        }));
    }

    fn begin_task(self: &Arc<Self>, id: ThreadId, state: &mut State) -> Option<Runnable> {
        if state.is_stopping || !state.has_task() || !state.roster.activate(id) {
            return None;
        }
        let task = state.ready.pop_front()?;
        state.left_in_round = state.left_in_round.saturating_sub(1);
        state.roster.step(id);
        if *task.metadata() == Work::Client {
            state.looks_left = LOOKS_AFTER_LAST_CLIENT;
        }
        let needs_help = !state.ready.is_empty() && state.roster.has_vacancy();
        if needs_help || state.needs_lookout() {
            self.call_thread(state);
        }
        Some(task)
    }

    /// Asks the reactor which tasks are ready. It sleeps there if none is yet.
    fn poll(&self, state: &mut MutexGuard<State>) {
        let (may_sleep, errand_number) = (state.ready.is_empty(), state.errand.0);
        let until_needed = poll_fn(|cx| {
            let state = &mut self.state.lock();
            if !state.ready.is_empty() || state.is_stopping || state.errand.0 != errand_number {
                return Poll::Ready(());
            }
            state.poller = Some(cx.waker().clone());
            Poll::Pending
        });
        state.is_polling = true;
        MutexGuard::unlocked(state, || match &*self.runtime.lock() {
            Some(runtime) if may_sleep => runtime.block_on(until_needed),
            Some(runtime) => runtime.block_on(tokio::task::yield_now()),
            None => {}
        });
        (state.is_polling, state.left_in_round) = (false, state.ready.len());
    }

    /// Sleeps until it is called. One parked thread is the lookout, which also returns when a worker
    /// is stuck in a slow command, so that the other clients are served meanwhile.
    fn park(&self, state: &mut MutexGuard<State>) {
        if state.needs_lookout() {
            state.has_lookout = true;
            while state.looks_left > 0 && self.parked.wait_for(state, LOOK_INTERVAL).timed_out() {
                state.looks_left -= 1;
                // A call that comes as the wait runs out finds nobody to wake.
                if state.roster.look_for_stuck() || state.is_calling || state.is_stopping {
                    break;
                }
            }
            state.has_lookout = false;
        } else {
            self.parked.wait(state);
        }
    }

    fn drop_tasks(&self) {
        let _entered = self.reactor.enter();
        let waiting = Vec::from_iter(self.tasks.lock().iter().map(|(_, waker)| waker.clone()));
        waiting.into_iter().for_each(Waker::wake);
        // Dropping a task may wake another, so the lock is not held meanwhile.
        std::iter::from_fn(|| self.state.lock().ready.pop_front()).for_each(drop);
    }
}

impl State {
    fn has_task(&self) -> bool {
        !self.ready.is_empty() && (self.left_in_round > 0 || self.is_polling)
    }

    fn has_work(&self) -> bool {
        !self.ready.is_empty() || !self.is_polling
    }

    fn needs_lookout(&self) -> bool {
        !self.has_lookout && self.looks_left > 0 && self.roster.has_room_for_stand_in()
    }
}

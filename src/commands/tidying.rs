//! Frees what clients have left behind: Lua's garbage, and the keys that closed clients tracked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Instance;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// The work grows with what is kept, so the pause after it is this many times as long as it took.
const PAUSE_PER_WORK: u32 = 20;

pub async fn tidy_forever(instance: Arc<Instance>) {
    loop {
        let token = instance.keyspace.token().await;
        let started = Instant::now();
        instance.scripting.collect_garbage(&instance.keyspace.memory);
        drop(token);
        if instance.keyspace.has_departed_readers() {
            let instance = instance.clone();
            let sweep = move || instance.keyspace.forget_departed_readers();
            let _ = tokio::task::spawn_blocking(sweep).await;
        }
        tokio::time::sleep(SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_WORK)).await;
    }
}

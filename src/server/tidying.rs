//! Frees what clients have left behind: Lua's garbage, the keys that closed clients tracked, and
//! search's idle cursors.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::engine::Instance;
use crate::workers;

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
/// The work grows with what is kept, so the pause after it is about this many times as long as it took.
const PAUSE_PER_WORK: u32 = 20;

pub async fn tidy_forever(instance: Arc<Instance>) {
    loop {
        let token = instance.keyspace.token().await;
        let started = Instant::now();
        collect_lua_garbage(&instance);
        drop(token);
        instance.keyspace.indexer().into_iter().for_each(|indexer| indexer.tidy());
        if instance.keyspace.has_departed_readers() {
            let instance = instance.clone();
            let sweep = move || instance.keyspace.forget_departed_readers();
            let _ = tokio::task::spawn_blocking(sweep).await;
        }
        let pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_WORK);
        tokio::time::sleep_until(workers::next_beat(pause)).await;
    }
}

/// Lua collects only while it runs, so the garbage of a large script would stay until the next.
/// What survives a collection counts toward `maxmemory`. The token must be held.
fn collect_lua_garbage(instance: &Instance) {
    const WORTH_COLLECTING_BYTES: usize = 512 * 1024;
    let (scripting, memory) = (&instance.scripting, &instance.keyspace.memory);
    instance.count_lua_memory();
    if memory.lua_garbage.get() > WORTH_COLLECTING_BYTES + memory.lua.get() / 8 {
        scripting.collect_garbage();
        memory.lua.set(memory.lua.get() + memory.lua_garbage.get());
        instance.count_lua_memory();
    }
}

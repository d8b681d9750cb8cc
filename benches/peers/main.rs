//! Ruddle beside Redis and Valkey, in one run. `docs/performance.md` gives the method.
//!
//! `cargo bench --bench peers` runs every row. It needs Linux, two cores, and `.ci/install-peers`.
//! Words after `--` choose the rows whose name, or whose section and name, begin with one of them:
//! `-- ZRANK memory "tails: slowest"`. A final `$` asks for the whole name: `-- 'GET$'`.
//!
//! | Variable | Default | Meaning |
//! |---|---|---|
//! | `BENCH_RUDDLE` | Cargo's build | The program to measure. The in-process rows always use Cargo's. |
//! | `BENCH_ROUNDS` | 5 | How many rounds a median is taken of |
//! | `BENCH_SECONDS` | 0.6 | The length of a round. Pauses and soaks are multiples of it. |
//! | `BENCH_SCALE` | 1 | A factor on every number of keys, members, jobs and idle connections |
//! | `BENCH_PYTHON` | `python3` | A Python that has `search/requirements.txt`, for the search rows |
//! | `BENCH_DEPTH` | All | The only depth at which to run the speed rows |

#[path = "../../tests/support/mod.rs"]
mod support;

mod bullmq;
mod cluster;
mod data;
mod embeddings;
mod load;
mod memory;
mod replies;
mod report;
mod scaling;
mod scripts;
mod search;
mod servers;
mod settings;
mod speed;
mod system;
mod tails;
mod types;
mod unpinned;

/// That of the `ruddle` program, for the rows that run its code in this process.
#[global_allocator]
static ALLOCATOR: ruddle::internals::Allocator = ruddle::internals::Allocator;

fn main() {
    let started = std::time::Instant::now();
    let settings = settings::Settings::from_environment();
    println!("{settings}\n\n{}\n\n{}", system::describe(), servers::describe(&settings));
    speed::run(&settings);
    unpinned::run(&settings);
    scaling::run(&settings);
    memory::run(&settings);
    types::run(&settings);
    search::run(&settings);
    tails::run(&settings);
    cluster::run(&settings);
    bullmq::run(&settings);
    println!("\nThe run took {:.0} s.", started.elapsed().as_secs_f64());
}

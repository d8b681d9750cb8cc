//! The data on disk: snapshots in the RDB format, and the append-only file.
//!
//! | What | Where |
//! |---|---|
//! | Which files are loaded at start-up, and reading them | `start`, `load` |
//! | Writing all the data at one moment, in the foreground or on a thread | `contents`, `snapshot`, `job` |
//! | What such a snapshot becomes: `dump.rdb`, or a new base for the append-only file | `save`, `rewrite` |
//! | The append-only file's parts, and writing to them | `aof` |
//! | What runs by itself | `schedule` |

pub mod aof;
pub mod contents;
mod dump_file;
mod files;
mod job;
mod load;
pub mod records;
mod report;
mod rewrite;
mod save;
mod schedule;
mod scratch;
pub mod snapshot;
mod start;
mod state;
mod temp_file;

pub use load::{ExpiredKeys, Loader, check_snapshot};
pub use report::report;
pub use rewrite::{stop_aof, write_base_now};
pub use save::{note_saved, save_now};
pub use schedule::{follow_aof_setting, schedule_forever, start, sync_forever, write_forever};
pub use start::{finish_loading, load_files, reload_aof};
pub use state::{FullCopies, Persistence, Purpose, Target, has_whole_data};

//! All that differs between operating systems or between processors.
//!
//! `linux/` and `portable/` offer the same functions, and a build has one of the two. The portable
//! one needs only POSIX, and is what macOS gets. The cargo feature `portable` selects it on Linux
//! too, along with the plain code in [`cpu`], so that it can be tested there.

pub mod cpu;
mod posix;

cfg_select! {
    all(target_os = "linux", not(feature = "portable")) => {
        mod linux;
        pub use linux::*;
    }
    _ => {
        mod portable;
        pub use portable::*;
    }
}

pub use posix::{CpuTime, open_file_limit, total_memory_bytes};

/// What tokio waits for sockets with. The `portable` feature has no say in that.
pub const POLLER: &str = if cfg!(target_os = "linux") { "epoll" } else { "kqueue" };

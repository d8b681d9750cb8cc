//! The `ruddle` program.

#[global_allocator]
static ALLOCATOR: ruddle::internals::Allocator = ruddle::internals::Allocator;

/// The allocator must be prepared before its first use, and Rust's runtime allocates before `main`.
/// So this is listed among the program's constructors. Other systems have nothing to prepare.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static PREPARE_ALLOCATOR: extern "C" fn() = ruddle::internals::prepare_allocator;

fn main() -> std::process::ExitCode {
    ruddle::internals::main()
}

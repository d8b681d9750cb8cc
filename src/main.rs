//! The `ruddle` program.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Among the constructors, since Rust's runtime allocates before `main`.
#[used]
#[unsafe(link_section = ".init_array")]
static PREPARE_ALLOCATOR: extern "C" fn() = ruddle::internals::prepare_allocator;

fn main() -> std::process::ExitCode {
    ruddle::internals::main()
}

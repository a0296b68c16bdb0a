use std::process::ExitCode;

/// The shell parser spends a seventh of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    git_majordomus::frontend::cli::main()
}

//! Benchmarks whole processes against baselines. `docs/performance.md` describes the method.

mod benchmarks;
mod command;
mod fixture;
mod generators;
mod measure;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use git_majordomus::util::text::parse_duration;

use fixture::{BenchFixture, InputSize};
use measure::BenchRunner;

/// The allocator that the binary uses, for the in-process benchmark of the shell parser.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
struct BenchOptions {
    /// A directory of real checkouts to scan
    checkouts: Option<PathBuf>,
    /// Measure only the rows whose name contains TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// List the row names without measuring
    #[arg(long)]
    list: bool,
    /// The size of the generated input; may be repeated
    #[arg(long, value_enum, value_delimiter = ',', default_value = "usual")]
    size: Vec<InputSize>,
    /// The binary to measure
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_git-majordomus"))]
    binary: PathBuf,
    /// The shfmt to compare scans with
    #[arg(long, value_name = "FILE", default_value = "shfmt")]
    shfmt: PathBuf,
    /// Generate the input in DIRECTORY, reuse existing input, and print each command, for profiling
    #[arg(long, value_name = "DIRECTORY")]
    keep: Option<PathBuf>,
    /// The minimum sampling time per row
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_duration)]
    time: Duration,
    /// Set by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<ExitCode> {
    if let Some(exit_code) = command::run_as_parent()? {
        return Ok(exit_code);
    }
    let options = BenchOptions::parse();
    // `cargo test --all-targets` also runs this binary, without optimization.
    if !options.bench {
        return Ok(ExitCode::SUCCESS);
    }
    let temporary_directory = tempfile::tempdir()?;
    let mut failure_count = 0;
    for &size in &options.size {
        let fixture = BenchFixture::new(options.keep.as_deref().unwrap_or(temporary_directory.path()), size, &options)?;
        let mut bench = BenchRunner::new(&options);
        if !options.list {
            table::print_header(size);
        }
        benchmarks::run_all_benchmarks(&mut bench, &fixture)?;
        failure_count += bench.failure_count;
    }
    Ok(ExitCode::from(u8::from(failure_count > 0)))
}

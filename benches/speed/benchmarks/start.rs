//! Benchmarks commands whose run time is dominated by startup.

use std::path::Path;

use anyhow::Result;

use crate::command::BenchCommand;
use crate::fixture::BenchFixture;
use crate::generators::create_checkout;
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget};

const NON_BLOCKING_COMMAND: &str = "cargo test --workspace 2>&1 | tail -n 20";

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let target = PerformanceTarget::Ratio(2.0);
    bench.run_benchmark("`check`, a harmless command", || {
        Ok(build_startup_benchmark(fixture, |clone| {
            fixture.build_tool_command(clone, "check").with_arguments([NON_BLOCKING_COMMAND]).with_expected_output("ok")
        })?
        .with_target(target))
    });
    bench.run_benchmark("`check`, a command that waits", || {
        Ok(build_startup_benchmark(fixture, |clone| build_check_command(fixture, clone))?.with_target(target))
    });
    for (command, expected_output) in [
        ("--version", "git-majordomus"),
        ("--help", "Usage"),
        ("run -- true", ""),
        ("env", "GIT_PAGER"),
        ("explain pager-blocks", "pager"),
        ("completions bash", "continuity"),
        ("manual --prefix ../manual", ""),
        ("device", "ssh-ed25519"),
        ("trust list", "approver"),
        ("continuity template", "Next Action"),
    ] {
        bench.run_benchmark(&format!("`{command}`"), || {
            build_startup_benchmark(fixture, |clone| {
                fixture.build_tool_command(clone, command).with_expected_output(expected_output)
            })
        });
    }
}

fn build_check_command(fixture: &BenchFixture, clone: &Path) -> BenchCommand {
    fixture
        .build_tool_command(clone, "check 'git add . && git commit'")
        .with_expected_exit_codes(&[10])
        .with_expected_output("editor")
}

fn build_startup_benchmark(
    fixture: &BenchFixture,
    build_command: impl FnOnce(&Path) -> BenchCommand,
) -> Result<Benchmark<'static>> {
    let clone = create_checkout(fixture, 100, 10)?.join("clone");
    Ok(Benchmark::new(build_command(&clone))
        .with_baseline("`git rev-parse HEAD`", fixture.build_git_command(&clone, "rev-parse HEAD")))
}

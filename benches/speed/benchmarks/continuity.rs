//! Benchmarks the `continuity` commands on stores of several shapes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use git_majordomus::record::RecordNamespace;

use crate::command::{BenchCommand, TimingSample};
use crate::fixture::{BenchFixture, InputSize};
use crate::generators::{HANDOVER_BODY, HandoverStoreSpec, RefLayout};
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget};
use crate::table::format_thousands;

pub const LINEAGE_COUNT: usize = 200;

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let record_count = fixture.scale_count(10_000);
    let default_store = HandoverStoreSpec { record_count, lineage_count: LINEAGE_COUNT, ref_layout: RefLayout::Pruned };
    for store in [default_store, HandoverStoreSpec { ref_layout: RefLayout::PerRecord, ..default_store }] {
        bench_against_small_store(bench, fixture, store);
        bench_verify(bench, fixture, store);
        bench_idle_sync(bench, fixture, store);
    }
    bench_other_commands(bench, fixture, default_store);
    let open_lineage_count = fixture.scale_count(1_000);
    for store in [
        HandoverStoreSpec { lineage_count: 1, ..default_store },
        HandoverStoreSpec { record_count: open_lineage_count, lineage_count: open_lineage_count, ..default_store },
    ] {
        for (command, build_command) in COMMON_COMMANDS {
            bench.run_benchmark(&format!("`continuity {command}`, {store}"), || {
                Ok(Benchmark::new(build_command(fixture, &create_writable_clone(fixture, store)?)))
            });
        }
        bench_verify(bench, fixture, store);
    }
}

type CommandFactory = fn(&BenchFixture, &Path) -> BenchCommand;

const COMMON_COMMANDS: [(&str, CommandFactory); 3] = [
    ("status", |fixture, clone| {
        fixture.build_tool_command(clone, "continuity status").with_expected_output("feature/00000")
    }),
    ("plan", |fixture, clone| {
        fixture.build_tool_command(clone, "continuity plan").with_expected_output("feature/00000")
    }),
    ("publish", build_publish_command),
];

fn build_publish_command(fixture: &BenchFixture, clone: &Path) -> BenchCommand {
    // Vary the text, since publishing identical text creates no handover.
    let write_handover = fixture
        .build_shell_command(clone, "{ cat; echo \"Written by process $$.\"; } >../handover.md")
        .with_stdin(HANDOVER_BODY);
    fixture
        .build_tool_command(clone, "continuity publish ../handover.md")
        .with_expected_output("Published")
        .with_setup(write_handover)
}

pub fn create_writable_clone(fixture: &BenchFixture, store: HandoverStoreSpec) -> Result<PathBuf> {
    Ok(fixture.copy_directory(&store.create_store(fixture)?)?.join("clone"))
}

fn bench_against_small_store(bench: &mut BenchRunner<'_>, fixture: &BenchFixture, store: HandoverStoreSpec) {
    let small_store = HandoverStoreSpec { record_count: LINEAGE_COUNT, ref_layout: RefLayout::Pruned, ..store };
    let has_target = fixture.size != InputSize::Large;
    for (command, build_command) in COMMON_COMMANDS {
        bench.run_benchmark(&format!("`continuity {command}`, {store}"), || {
            Ok(Benchmark::new(build_command(fixture, &create_writable_clone(fixture, store)?))
                .with_baseline(
                    format!("{LINEAGE_COUNT} records"),
                    build_command(fixture, &create_writable_clone(fixture, small_store)?),
                )
                .with_target(has_target.then_some(PerformanceTarget::Ratio(1.5)))
                .with_target(
                    (has_target && command != "publish")
                        .then_some(PerformanceTarget::Duration(Duration::from_millis(25))),
                ))
        });
    }
}

fn bench_verify(bench: &mut BenchRunner<'_>, fixture: &BenchFixture, store: HandoverStoreSpec) {
    bench.run_benchmark(&format!("`continuity verify`, {store}"), || {
        let clone = store.create_store(fixture)?.join("clone");
        let benchmark = Benchmark::new(
            fixture
                .build_tool_command(&clone, "continuity verify")
                .with_expected_output(format!("{} records", store.record_count)),
        );
        let benchmark = benchmark.with_target(PerformanceTarget::Mebibytes(256));
        let openssl = fixture.build_command(&clone, "openssl");
        if store.lineage_count != LINEAGE_COUNT || openssl.clone().with_command_line("version").run_checked().is_err() {
            return Ok(benchmark);
        }
        let speed_command = openssl.with_command_line("speed -seconds 1 -elapsed -mr ed25519");
        let name = format!("OpenSSL, {} signatures", format_thousands(store.record_count));
        Ok(benchmark
            .with_baseline(name, move || estimate_openssl_verify_time(&speed_command, store.record_count))
            .with_target(PerformanceTarget::Ratio(0.5)))
    });
}

/// Computes the time OpenSSL needs to verify `signature_count` signatures. The last field of its result line is
/// verifications per second.
fn estimate_openssl_verify_time(speed_command: &BenchCommand, signature_count: usize) -> Result<TimingSample> {
    let report = speed_command.run_checked()?;
    let rate = report.lines().rfind(|line| line.starts_with("+F")).and_then(|line| line.rsplit(':').next());
    let rate: f64 = rate.context("the output of `openssl speed` has no +F line")?.parse()?;
    Ok(TimingSample { wall_time: Duration::from_secs_f64(signature_count as f64 / rate), cpu_time: None })
}

fn bench_idle_sync(bench: &mut BenchRunner<'_>, fixture: &BenchFixture, store: HandoverStoreSpec) {
    bench.run_benchmark(&format!("`continuity sync`, nothing new, {store}"), || {
        let clone = create_writable_clone(fixture, store)?;
        let sync = fixture.build_tool_command(&clone, "continuity sync").with_expected_output("Nothing new");
        let fetch = fixture
            .build_git_command(&clone, "fetch origin")
            .with_arguments([RecordNamespace::Continuity.get_fetch_refspec("origin")]);
        Ok(Benchmark::new(sync)
            .with_baseline("`git fetch` of the same refs", fetch)
            .with_target(PerformanceTarget::Ratio(2.0)))
    });
}

fn bench_other_commands(bench: &mut BenchRunner<'_>, fixture: &BenchFixture, store: HandoverStoreSpec) {
    let mut run_benchmark = |name: &str, build_command: CommandFactory| {
        bench.run_benchmark(&format!("{name}, {store}"), || {
            Ok(Benchmark::new(build_command(fixture, &create_writable_clone(fixture, store)?)))
        });
    };
    run_benchmark("`continuity status` with no cache", |fixture, clone| {
        fixture
            .build_tool_command(clone, "continuity status")
            .with_setup(fixture.build_shell_command(clone, "rm -rf .git/majordomus/cache"))
    });
    run_benchmark("`continuity show`", |fixture, clone| {
        fixture.build_tool_command(clone, "continuity show").with_expected_output("nested comments")
    });
    run_benchmark("`continuity resume`", |fixture, clone| {
        fixture.build_tool_command(clone, "continuity resume").with_expected_output("nested comments")
    });
    run_benchmark("`continuity log`", |fixture, clone| {
        fixture.build_tool_command(clone, "continuity log").with_expected_output("this device")
    });
    run_benchmark("`continuity log --all`", |fixture, clone| {
        fixture.build_tool_command(clone, "continuity log --all").with_expected_output("this device")
    });
    run_benchmark("`continuity close`", |fixture, clone| {
        fixture
            .build_tool_command(clone, "continuity close")
            .with_expected_output("Closed")
            .with_setup(build_publish_command(fixture, clone))
    });
    run_benchmark("`continuity close --landed`, none landed", |fixture, clone| {
        fixture.build_tool_command(clone, "continuity close --landed")
    });
    run_benchmark("`continuity sync`, one to send", |fixture, clone| {
        fixture
            .build_tool_command(clone, "continuity sync")
            .with_expected_output("1 published")
            .with_setup(build_publish_command(fixture, clone))
    });
    run_benchmark("`continuity sync`, a new clone", |fixture, clone| {
        let recreate_clone =
            fixture.build_shell_command(&clone.join(".."), "rm -rf clone && git clone -q --no-local remote.git clone");
        fixture
            .build_tool_command(clone, "continuity sync")
            .with_expected_output("records fetched")
            .with_setup(recreate_clone)
    });
    bench.run_benchmark(&format!("`continuity retract`, {store}"), || {
        let clone = create_writable_clone(fixture, store)?;
        Ok(Benchmark::new(move || {
            let report: serde_json::Value = serde_json::from_str(
                &build_publish_command(fixture, &clone)
                    .with_command_line("--format json")
                    .with_expected_output("")
                    .run_checked()?,
            )?;
            let id = report["record"]["id"].as_str().context("the report has no record id")?;
            fixture.build_tool_command(&clone, "continuity retract --yes").with_command_line(id).take_sample()
        }))
    });
}

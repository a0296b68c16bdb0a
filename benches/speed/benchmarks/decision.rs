//! Benchmarks the `decision` commands.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use git_majordomus::record::RecordNamespace;
use serde_json::Value;

use crate::command::{BenchCommand, TimingSample};
use crate::fixture::BenchFixture;
use crate::generators::RequestStoreSpec;
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget, measure_wall_time};

/// The time allowed for `decision wait` to read the store and block.
const WAITER_STARTUP_DELAY: Duration = Duration::from_millis(300);

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let store = RequestStoreSpec { total_count: fixture.scale_count(10_000), pending_count: 20 };
    bench.run_benchmark(&format!("`decision list`, {store}, 20 pending"), || {
        let clone = store.create_store(fixture)?.join("clone");
        let list_refs_command = fixture
            .build_git_command(&clone, "for-each-ref")
            .with_arguments([RecordNamespace::Decisions.get_ref_prefix()])
            .with_expected_output("refs/majordomus");
        let list_command = fixture.build_tool_command(&clone, "decision list").with_expected_output("Deploy build");
        Ok(Benchmark::new(list_command)
            .with_baseline("`git for-each-ref` of their refs", list_refs_command)
            .with_target(PerformanceTarget::Ratio(2.0)))
    });
    for store in [RequestStoreSpec { total_count: 20, ..store }, store] {
        bench.run_benchmark(&format!("`decision ask`, {store}"), || {
            Ok(Benchmark::new(build_ask_command(fixture, &create_writable_clone(fixture, store)?)))
        });
        bench.run_benchmark(
            &format!("`decision answer`, from its start to the end of a `decision wait`, {store}"),
            || {
                let clone = create_writable_clone(fixture, store)?;
                let baseline_clone = clone.clone();
                Ok(Benchmark::new(move || measure_answer_latency(fixture, &clone))
                    .with_baseline("the answer alone", move || {
                        build_allow_command(
                            fixture,
                            &baseline_clone,
                            &create_pending_request(fixture, &baseline_clone)?,
                        )
                        .take_sample()
                    })
                    .with_target(PerformanceTarget::Overhead(Duration::from_millis(100))))
            },
        );
    }
    for (command, options) in [("show", ""), ("withdraw", ""), ("retract", "--yes")] {
        bench.run_benchmark(&format!("`decision {command}`, {store}"), || {
            let clone = create_writable_clone(fixture, store)?;
            Ok(Benchmark::new(move || {
                let command_line = format!("decision {command} {} {options}", create_pending_request(fixture, &clone)?);
                fixture.build_tool_command(&clone, &command_line).with_expected_exit_codes(&[0, 11]).take_sample()
            }))
        });
    }
    bench.run_benchmark(&format!("`decision wait`, idle for 5 s, {store}"), || {
        let clone = create_writable_clone(fixture, store)?;
        let wait_arguments = format!("decision wait {} --wait 5s", create_pending_request(fixture, &clone)?);
        Ok(Benchmark::new(fixture.build_tool_command(&clone, &wait_arguments).with_expected_exit_codes(&[11])))
    });
    bench.run_benchmark(&format!("`decision wait --sync`, one look, {store}"), || {
        let clone = create_writable_clone(fixture, store)?;
        let poll_command = fixture.build_tool_command(
            &clone,
            &format!("decision wait {} --wait 0 --sync", create_pending_request(fixture, &clone)?),
        );
        let fetch_command = fixture
            .build_git_command(&clone, "fetch origin")
            .with_arguments([RecordNamespace::Decisions.get_fetch_refspec("origin")]);
        Ok(Benchmark::new(poll_command.with_expected_exit_codes(&[11]))
            .with_baseline("`git fetch` of the same refs", fetch_command))
    });
}

pub fn create_writable_clone(fixture: &BenchFixture, store: RequestStoreSpec) -> Result<PathBuf> {
    Ok(fixture.copy_directory(&store.create_store(fixture)?)?.join("clone"))
}

fn build_ask_command(fixture: &BenchFixture, clone: &Path) -> BenchCommand {
    fixture.build_tool_command(clone, "decision ask Deploy? --wait 0 --format json").with_expected_exit_codes(&[11])
}

/// Creates a pending request and returns its id.
pub fn create_pending_request(fixture: &BenchFixture, clone: &Path) -> Result<String> {
    let report: Value = serde_json::from_str(&build_ask_command(fixture, clone).run_checked()?)?;
    Ok(report["request"]["id"].as_str().context("the report has no request id")?.to_owned())
}

fn build_allow_command(fixture: &BenchFixture, clone: &Path, id: &str) -> BenchCommand {
    fixture
        .build_tool_command(clone, &format!("decision answer {id} --allow --key"))
        .with_arguments([&fixture.approver_key.path])
}

fn measure_answer_latency(fixture: &BenchFixture, clone: &Path) -> Result<TimingSample> {
    let id = create_pending_request(fixture, clone)?;
    let mut waiter =
        fixture.build_tool_command(clone, &format!("decision wait {id}")).to_command().stdout(Stdio::null()).spawn()?;
    thread::sleep(WAITER_STARTUP_DELAY);
    measure_wall_time(|| {
        build_allow_command(fixture, clone, &id).run_checked()?;
        ensure!(waiter.wait()?.success(), "`decision wait` did not exit with status 0");
        Ok(())
    })
}

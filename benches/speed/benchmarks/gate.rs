//! Benchmarks pushes through each hook against the same push through a no-op hook.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::command::BenchCommand;
use crate::fixture::{BenchFixture, InputSize};
use crate::generators::{FastImporter, HANDOVER_BODY, HandoverStoreSpec, RefLayout, generate_script};
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget};
use crate::table::format_thousands;

const NO_OP_HOOK_LABEL: &str = "a hook that does nothing";
const HOOK_OVERHEAD_TARGET: PerformanceTarget = PerformanceTarget::Overhead(Duration::from_millis(10));
const FILE_COUNT: usize = 2_000;

/// Creates the commit for each timed push, which modifies one script.
const COMMIT_SCRIPT: &str = "echo \"echo $$\" >>pushed.sh && git add pushed.sh && git commit -qm More";

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) -> Result<()> {
    let commit_count = fixture.scale_count(10_000);
    bench_branch_pushes(bench, fixture, &format!("{} commits", format_thousands(commit_count)), &|| {
        generate_history(fixture, commit_count)
    });
    bench_pushes_with_records(bench, fixture);
    let Some(directory) = &fixture.checkouts_directory else { return Ok(()) };
    for checkout in fs::read_dir(directory)? {
        let checkout = checkout?.path();
        let count = fixture
            .build_git_command(&checkout, "rev-list --count HEAD")
            .run_checked()
            .ok()
            .and_then(|count| count.parse().ok());
        if let Some(commit_count @ 10_000..) = count {
            let name = checkout.file_name().unwrap_or_default().display().to_string();
            bench_branch_pushes(
                bench,
                fixture,
                &format!("{name}, {} commits", format_thousands(commit_count)),
                &|| clone_real_history(fixture, &name, &checkout),
            );
        }
    }
    Ok(())
}

fn bench_branch_pushes(
    bench: &mut BenchRunner<'_>,
    fixture: &BenchFixture,
    description: &str,
    create_project: &dyn Fn() -> Result<PathBuf>,
) {
    for (hook, kind, refspec) in [
        ("pre-receive", "one commit", "HEAD:main"),
        ("pre-receive", "a new branch", "HEAD:refs/heads/topic-$$"),
        ("pre-push", "one commit", "HEAD:main"),
    ] {
        bench.run_benchmark(&format!("`hook {hook}`, {kind}, {description}"), || {
            let clone = fixture.copy_directory(&create_project()?)?.join("clone");
            let build_push = |is_gate| {
                build_push_command(fixture, &clone, hook, is_gate, refspec)
                    .map(|push| push.with_setup(fixture.build_shell_command(&clone, COMMIT_SCRIPT)))
            };
            Ok(Benchmark::new(build_push(true)?)
                .with_baseline(NO_OP_HOOK_LABEL, build_push(false)?)
                .with_target(HOOK_OVERHEAD_TARGET))
        });
    }
    // Time the hook alone: the variance of pack transfer and indexing would hide its cost.
    bench.run_benchmark(&format!("`hook pre-receive` alone, the first push of {description}"), || {
        let directory = fixture.copy_directory(&create_project()?)?;
        fixture.build_git_command(&directory, "init -q --bare empty.git").run_checked()?;
        let refs = fixture.build_git_command(&directory.join("remote.git"), "for-each-ref").with_arguments([format!(
            "--format={} %(objectname) %(refname)",
            "0".repeat(fixture.build_git_command(&directory.join("clone"), "rev-parse HEAD").run_checked()?.len())
        )]);
        let hook = fixture
            .build_tool_command(&directory.join("empty.git"), "hook pre-receive --format json")
            .with_stdin(refs.run_checked()?);
        let hook = hook.with_variable("GIT_OBJECT_DIRECTORY", directory.join("remote.git/objects"));
        let target = (fixture.size != InputSize::Large).then_some(PerformanceTarget::Duration(Duration::from_secs(5)));
        Ok(Benchmark::new(hook.with_expected_exit_codes(&[0, 10]).with_expected_output("\"findings\""))
            .with_target(target))
    });
}

fn bench_pushes_with_records(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let store = HandoverStoreSpec {
        record_count: fixture.scale_count(10_000),
        lineage_count: 200,
        ref_layout: RefLayout::Pruned,
    };
    let publish_script = "{ cat; echo \"By $$.\"; } | git majordomus continuity publish - --format json |
        grep -o '[0-9a-f]\\{64\\}' | sed -n 's|^|refs/majordomus/continuity/|;1p' >../pushed";
    for hook in ["pre-receive", "pre-push"] {
        for (kind, setup, refspec) in
            [("one commit", COMMIT_SCRIPT, "HEAD"), ("one handover", publish_script, "$(cat ../pushed)")]
        {
            bench.run_benchmark(&format!("`hook {hook}`, {kind}, {store}"), || {
                let clone = fixture.copy_directory(&store.create_store(fixture)?)?.join("clone");
                let setup = fixture.build_shell_command(&clone, setup).with_stdin(HANDOVER_BODY);
                let build_push = |is_gate| {
                    build_push_command(fixture, &clone, hook, is_gate, refspec)
                        .map(|push| push.with_setup(setup.clone()))
                };
                Ok(Benchmark::new(build_push(true)?)
                    .with_baseline(NO_OP_HOOK_LABEL, build_push(false)?)
                    .with_target(HOOK_OVERHEAD_TARGET))
            });
        }
    }
    // Time the hook alone: git's processing of the store's refs would hide its cost.
    for (kind, setup_script) in [
        ("one commit", format!("{COMMIT_SCRIPT}; new=HEAD name=refs/heads/topic")),
        ("one handover", format!("{publish_script}; new=$(cat ../pushed); name=$new")),
    ] {
        bench.run_benchmark(&format!("`hook pre-receive` alone, {kind}, {store}"), || {
            let small_store = HandoverStoreSpec { record_count: store.lineage_count, ..store };
            Ok(Benchmark::new(build_pre_receive_command(fixture, store, &setup_script)?).with_baseline(
                format!("{} records", small_store.record_count),
                build_pre_receive_command(fixture, small_store, &setup_script)?,
            ))
        });
    }
}

fn build_pre_receive_command(
    fixture: &BenchFixture,
    store: HandoverStoreSpec,
    setup_script: &str,
) -> Result<BenchCommand> {
    let directory = fixture.copy_directory(&store.create_store(fixture)?)?;
    let script = format!(
        "{setup_script}; git push -q origin \"$new:refs/staging/new\"
            echo $(git rev-parse HEAD | tr 1-9a-f 0) $(git rev-parse $new) $name"
    );
    let update =
        fixture.build_shell_command(&directory.join("clone"), &script).with_stdin(HANDOVER_BODY).run_checked()?;
    let hook =
        fixture.build_tool_command(&directory.join("remote.git"), "hook pre-receive --format json").with_stdin(update);
    Ok(hook.with_expected_output("\"accepted\": true"))
}

/// Builds a push through the gate if `is_gate`, else through a no-op hook. Both use the same remote, with different
/// hook directories.
fn build_push_command(
    fixture: &BenchFixture,
    clone: &Path,
    hook: &str,
    is_gate: bool,
    refspec: &str,
) -> Result<BenchCommand> {
    let directory = clone.with_file_name(if is_gate { "gate" } else { "no-op" });
    let body = if is_gate { format!("exec git-majordomus hook {hook} \"$@\"") } else { String::new() };
    fs::create_dir_all(&directory)?;
    fs::write(directory.join(hook), format!("#!/bin/sh\n{body}\n"))?;
    fixture.build_command(&directory, "chmod").with_arguments(["+x", hook]).run_checked()?;
    let hooks_option = "-c core.hooksPath=$HOOKS";
    let push =
        format!("exec git {hooks_option} push --receive-pack=\"git {hooks_option} receive-pack\" origin {refspec}");
    Ok(fixture.build_shell_command(clone, &push).with_variable("HOOKS", directory).with_expected_output(" -> "))
}

/// Generates `commit_count` commits that each modify one file. One file in ten is a script, and every hundredth commit
/// is tagged.
fn generate_history(fixture: &BenchFixture, commit_count: usize) -> Result<PathBuf> {
    fixture.get_or_create_directory(&format!("history-{commit_count}"), |directory| {
        FastImporter::create_project(fixture, directory, |importer, mut tip| {
            for index in 1..commit_count {
                let stem = format!("part{}/file{}", index % FILE_COUNT / 100, index % FILE_COUNT);
                let file = match index % 10 {
                    0 => (format!("{stem}.sh"), generate_script(5 << 10, index)),
                    _ => (format!("{stem}.c"), format!("int value{index};\n")),
                };
                tip = importer.write_commit("main", Some(tip), [file])?;
            }
            Ok(())
        })?;
        let tag_script = "git rev-list main | awk 'NR % 100 == 1 { print \"create refs/tags/v\" NR, $0 }' |
            git update-ref --stdin";
        fixture.build_shell_command(&directory.join("remote.git"), tag_script).run_checked().map(drop)
    })
}

fn clone_real_history(fixture: &BenchFixture, name: &str, checkout: &Path) -> Result<PathBuf> {
    fixture.get_or_create_directory(&format!("history-of-{name}"), |directory| {
        let script = "git clone -q --bare --single-branch \"$FROM\" remote.git
            git -C remote.git branch -M main
            git clone -q remote.git clone
            git -C clone remote set-url origin ../remote.git";
        fixture.build_shell_command(directory, script).with_variable("FROM", checkout).run_checked().map(drop)
    })
}

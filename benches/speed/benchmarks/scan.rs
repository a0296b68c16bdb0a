//! Benchmarks `scan` on generated and real checkouts.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use shuck_parser::parser::Parser;

use crate::command::{BenchCommand, TimingSample};
use crate::fixture::BenchFixture;
use crate::generators::{create_checkout, generate_script};
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget};
use crate::table::format_thousands;

const HALF_BASELINE_TARGET: PerformanceTarget = PerformanceTarget::Ratio(0.5);
const CLEAR_CACHE_SCRIPT: &str = "rm -f .git/majordomus/cache/scan";
const EDIT_TEN_FILES_SCRIPT: &str =
    "git ls-files '*.sh' | awk -v seed=$$ 'BEGIN { srand(seed) } { print rand(), $0 }' | sort -n |
    sed -n '1,10s/^[^ ]* //p' | while IFS= read -r path; do echo '# Edited.' >>\"$path\"; done";
/// The base script size, which scales to the largest scannable file at the large input size.
const LARGE_SCRIPT_BYTES: usize = (8 << 20) / 10;

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) -> Result<()> {
    bench_many_files(bench, fixture);
    bench_large_script(bench, fixture);
    bench_staged_scan(bench, fixture);
    bench.run_benchmark("`scan --self-test`", || {
        Ok(Benchmark::new(fixture.build_tool_command(&create_checkout(fixture, 100, 10)?, "scan --self-test")))
    });
    if let Some(directory) = &fixture.checkouts_directory {
        bench_real_checkouts(bench, fixture, directory)?;
    }
    Ok(())
}

fn bench_many_files(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let script_count = fixture.scale_count(1_000);
    let file_count = fixture.scale_count(10_000);
    let description = format!("{} generated scripts", format_thousands(script_count));
    bench_cold_and_warm_cache(
        bench,
        fixture,
        &description,
        &|| create_clone(fixture, script_count, script_count),
        &|clone| build_json_scan_command(fixture, script_count, clone, ""),
    );
    for options in ["", " --rev HEAD", " --fix", " --write-baseline", " --tighten"] {
        let name = format!(
            "`scan{options}`, {} scripts among {} files",
            format_thousands(script_count),
            format_thousands(file_count)
        );
        bench.run_benchmark(&name, || {
            create_clone(fixture, script_count, file_count).map(|clone| {
                Benchmark::new(
                    build_json_scan_command(fixture, script_count, &clone, options)
                        .with_setup(fixture.build_shell_command(&clone, CLEAR_CACHE_SCRIPT)),
                )
            })
        });
    }
}

fn create_clone(fixture: &BenchFixture, script_count: usize, file_count: usize) -> Result<PathBuf> {
    Ok(create_checkout(fixture, file_count, script_count)?.join("clone"))
}

fn build_json_scan_command(fixture: &BenchFixture, script_count: usize, clone: &Path, options: &str) -> BenchCommand {
    fixture
        .build_tool_command(clone, &format!("scan --format json {options}"))
        .with_expected_output(format!("\"files\": {script_count},"))
}

/// Benchmarks a scan with a cold cache, a scan after ten edits, and the parser alone as a lower bound, each against
/// shfmt.
fn bench_cold_and_warm_cache(
    bench: &mut BenchRunner<'_>,
    fixture: &BenchFixture,
    description: &str,
    create_project: &dyn Fn() -> Result<PathBuf>,
    build_scan_command: &dyn Fn(&Path) -> BenchCommand,
) {
    for (name_suffix, setup_script) in [("", CLEAR_CACHE_SCRIPT), (" again after ten edits", EDIT_TEN_FILES_SCRIPT)] {
        bench.run_benchmark(&format!("`scan`{name_suffix}, {description}"), || {
            let clone = fixture.copy_directory(&create_project()?)?;
            let benchmark = Benchmark::new(
                build_scan_command(&clone).with_setup(fixture.build_shell_command(&clone, setup_script)),
            );
            Ok(add_shfmt_baseline(fixture, benchmark, &clone).with_target(HALF_BASELINE_TARGET))
        });
    }
    bench.run_benchmark(&format!("The shell parser alone, {description}"), || {
        let clone = create_project()?;
        let paths = fixture.build_git_command(&clone, "ls-files -z").run_checked()?;
        let scripts: Vec<_> = paths.split('\0').filter_map(|path| fs::read_to_string(clone.join(path)).ok()).collect();
        let benchmark = Benchmark::new(move || Ok(measure_parse_time(&scripts)));
        Ok(add_shfmt_baseline(fixture, benchmark, &clone))
    });
}

/// Measures parsing of in-memory `scripts` on all cores, without process startup or analysis.
fn measure_parse_time(scripts: &[String]) -> TimingSample {
    let start = Instant::now();
    scripts.par_iter().for_each(|script| drop(black_box(Parser::new(script).parse())));
    TimingSample { wall_time: start.elapsed(), cpu_time: None }
}

fn bench_large_script(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let script_bytes = fixture.scale_count(LARGE_SCRIPT_BYTES);
    let mut run_benchmark = |description: &str, options: &str, status, generate_text: &dyn Fn() -> String| {
        bench.run_benchmark(
            &format!(
                "`scan{options}`, one script of {:.1} MiB, {description}",
                script_bytes as f64 / f64::from(1 << 20)
            ),
            || {
                let name = format!("script-{script_bytes}-{}", description.replace(' ', "-"));
                let directory = fixture.get_or_create_directory(&name, |directory| {
                    Ok(fs::write(directory.join("large.sh"), generate_text())?)
                })?;
                let json_scan_command = fixture
                    .build_tool_command(&directory, "scan --format json")
                    .with_expected_exit_codes(&[status])
                    .with_expected_output("\"incomplete\": 0,");
                json_scan_command.run_checked()?;
                let scan_command = fixture
                    .build_tool_command(&directory, &format!("scan{options}"))
                    .with_expected_exit_codes(&[status]);
                Ok(add_shfmt_baseline(fixture, Benchmark::new(scan_command), &directory))
            },
        );
    };
    run_benchmark("no finding", "", 0, &|| generate_script(script_bytes, 0));
    run_benchmark("all short commands", "", 0, &|| repeat_line(script_bytes, "ls $a\n"));
    run_benchmark("one line", "", 0, &|| repeat_line(script_bytes, "ls $a; "));
    for options in ["", " --format json", " --format sarif", " --format github"] {
        run_benchmark("all findings", options, 10, &|| repeat_line(script_bytes, "git log\n"));
    }
}

fn repeat_line(script_bytes: usize, line: &str) -> String {
    line.repeat(script_bytes / line.len())
}

fn bench_staged_scan(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let file_count = fixture.scale_count(4_000);
    bench.run_benchmark(&format!("`scan --staged`, one changed file among {}", format_thousands(file_count)), || {
        let clone = fixture.copy_directory(&create_checkout(fixture, file_count, file_count / 10)?)?.join("clone");
        // git rereads a file that is not older than the index, which would slow the baseline.
        fixture
            .build_shell_command(&clone, "echo 'echo done' >>part0/file0.sh && sleep 1 && git add -u && git status")
            .run_checked()?;
        let scan_command = fixture.build_tool_command(&clone, "scan --staged").with_expected_output("1 file");
        let status_command = fixture.build_git_command(&clone, "status --porcelain").with_expected_output("file0.sh");
        Ok(Benchmark::new(scan_command)
            .with_baseline("`git status --porcelain`", status_command)
            .with_target(PerformanceTarget::Ratio(1.0)))
    });
}

/// Benchmarks the checkouts in `directory`. The files that shfmt detects as shell are copied into one repository, so
/// that both tools have the same input.
fn bench_real_checkouts(bench: &mut BenchRunner<'_>, fixture: &BenchFixture, directory: &Path) -> Result<()> {
    let mut checkouts = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    checkouts.retain(|checkout| checkout.join(".git").exists());
    checkouts.sort();
    ensure!(!checkouts.is_empty(), "checkouts directory {} contains no git checkout", directory.display());
    let description = format!("the shell files of {} real checkouts", checkouts.len());
    bench_cold_and_warm_cache(bench, fixture, &description, &|| collect_shell_files(fixture, directory), &|clone| {
        build_text_scan_command(fixture, clone)
    });
    for checkout in checkouts {
        let name = format!("`scan`, all of {}", checkout.file_name().unwrap_or_default().display());
        bench.run_benchmark(&name, || {
            Ok(Benchmark::new(
                build_text_scan_command(fixture, &checkout)
                    .with_setup(fixture.build_shell_command(&checkout, CLEAR_CACHE_SCRIPT)),
            ))
        });
    }
    Ok(())
}

fn build_text_scan_command(fixture: &BenchFixture, clone: &Path) -> BenchCommand {
    fixture.build_tool_command(clone, "scan").with_expected_exit_codes(&[0, 10]).with_expected_output(" file")
}

fn collect_shell_files(fixture: &BenchFixture, checkouts: &Path) -> Result<PathBuf> {
    let name = format!("real-{:08x}", crc32fast::hash(checkouts.as_os_str().as_encoded_bytes()));
    fixture.get_or_create_directory(&name, |directory| {
        fixture
            .build_command(checkouts, &fixture.shfmt)
            .with_command_line("--find .")
            .run_checked()?
            .lines()
            .try_for_each(|path| {
                fs::create_dir_all(directory.join(path).parent().unwrap_or(directory))?;
                fs::copy(checkouts.join(path), directory.join(path)).map(drop)
            })?;
        fixture.build_shell_command(directory, "git init -q && git add --all --force").run_checked().map(drop)
    })
}

/// Adds shfmt as the baseline if it is installed. shfmt exits 1 if it would reformat a file or cannot parse one.
fn add_shfmt_baseline(fixture: &BenchFixture, benchmark: Benchmark<'static>, directory: &Path) -> Benchmark<'static> {
    let shfmt =
        fixture.build_command(directory, &fixture.shfmt).with_command_line("-l .").with_expected_exit_codes(&[0, 1]);
    if fixture.shfmt.is_file() { benchmark.with_baseline("`shfmt -l`", shfmt) } else { benchmark }
}

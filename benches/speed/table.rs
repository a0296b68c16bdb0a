//! Prints benchmark results as a Markdown table.

use std::time::Duration;

use crate::fixture::InputSize;
use crate::measure::{BenchmarkResult, PerformanceTarget};

pub fn print_header(size: InputSize) {
    println!("\n### {size:?} size\n");
    println!("| Work | Time | CPU | Peak MiB | Beside | Its time | Ratio | Target |");
    println!("|---|--:|--:|--:|---|--:|--:|---|");
}

pub fn print_row(name: &str, result: &BenchmarkResult) {
    let baseline = result.baseline.as_ref();
    let targets: Vec<_> = result.targets.iter().map(|&target| format_target_result(target, result)).collect();
    let cells = [
        Some(format_time(result.subject.wall_time)),
        result.subject.cpu_time.map(format_time),
        result.peak_memory_bytes.map(|bytes| (bytes >> 20).to_string()),
        baseline.map(|(name, _)| name.clone()),
        baseline.map(|(_, sample)| format_time(sample.wall_time)),
        baseline.map(|(_, sample)| format!("{:.2}", result.subject.wall_time.div_duration_f64(sample.wall_time))),
        Some(targets.join("; ")),
    ];
    println!("| {name} | {} |", cells.map(Option::unwrap_or_default).join(" | "));
}

pub fn print_failure(name: &str) {
    println!("| {name} | **failed** | | | | | | |");
}

fn format_target_result(target: PerformanceTarget, result: &BenchmarkResult) -> String {
    let subject_time = result.subject.wall_time;
    let baseline_time = result.baseline.as_ref().map(|(_, sample)| sample.wall_time);
    let (limit_text, is_met) = match target {
        PerformanceTarget::Ratio(limit) => {
            (format!("{limit}×"), baseline_time.map(|baseline_time| subject_time <= baseline_time.mul_f64(limit)))
        }
        PerformanceTarget::Overhead(limit) => (
            format!("+{} ms", limit.as_millis()),
            baseline_time.map(|baseline_time| subject_time <= baseline_time + limit),
        ),
        PerformanceTarget::Duration(limit) => (format!("{} ms", limit.as_millis()), Some(subject_time <= limit)),
        PerformanceTarget::Mebibytes(limit) => {
            (format!("{limit} MiB"), result.peak_memory_bytes.map(|bytes| bytes <= limit << 20))
        }
    };
    format!("{limit_text} {}", is_met.map_or("not compared", |is_met| if is_met { "met" } else { "**missed**" }))
}

fn format_time(duration: Duration) -> String {
    match duration.as_secs_f64() * 1000.0 {
        milliseconds @ ..10.0 => format!("{milliseconds:.2} ms"),
        milliseconds @ ..100.0 => format!("{milliseconds:.1} ms"),
        milliseconds @ ..1000.0 => format!("{milliseconds:.0} ms"),
        milliseconds => format!("{:.2} s", milliseconds / 1000.0),
    }
}

/// Formats `number` with thousands separators, such as `10,000`.
pub fn format_thousands(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", format_thousands(number / 1000), number % 1000) }
}

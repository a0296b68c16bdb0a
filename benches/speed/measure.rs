//! Samples a benchmark's subject and baseline alternately and computes the medians.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::command::{BenchCommand, TimingSample};
use crate::{BenchOptions, table};

const MIN_SAMPLE_COUNT: usize = 5;
/// Once sampling has taken this long, the minimum sample count is reduced by two.
const SLOW_BENCHMARK_THRESHOLD: Duration = Duration::from_secs(5);
const MAX_SAMPLE_COUNT: usize = 301;

/// An operation that can be timed repeatedly.
pub trait Sampler {
    /// Times one run. Fails if the run did not produce the expected result.
    fn take_sample(&mut self) -> Result<TimingSample>;

    fn measure_peak_memory(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Returns a shell command line that reproduces the operation, if there is one.
    fn get_command_line(&self) -> Option<String> {
        None
    }
}

impl Sampler for BenchCommand {
    fn take_sample(&mut self) -> Result<TimingSample> {
        BenchCommand::take_sample(self)
    }

    fn measure_peak_memory(&mut self) -> Result<Option<u64>> {
        BenchCommand::measure_peak_memory(self).map(Some)
    }

    fn get_command_line(&self) -> Option<String> {
        Some(self.to_string())
    }
}

impl<F: FnMut() -> Result<TimingSample>> Sampler for F {
    fn take_sample(&mut self) -> Result<TimingSample> {
        self()
    }
}

/// Measures the wall time of an in-process `operation`.
pub fn measure_wall_time<T>(operation: impl FnOnce() -> Result<T>) -> Result<TimingSample> {
    let start = Instant::now();
    operation()?;
    Ok(TimingSample { wall_time: start.elapsed(), cpu_time: None })
}

#[derive(Clone, Copy)]
pub enum PerformanceTarget {
    /// The maximum ratio of the subject's time to the baseline's.
    Ratio(f64),
    /// The maximum difference between the subject's time and the baseline's.
    Overhead(Duration),
    Duration(Duration),
    Mebibytes(u64),
}

pub struct Benchmark<'a> {
    subject: Box<dyn Sampler + 'a>,
    baseline: Option<(String, Box<dyn Sampler + 'a>)>,
    targets: Vec<PerformanceTarget>,
}

impl<'a> Benchmark<'a> {
    pub fn new(subject: impl Sampler + 'a) -> Self {
        Self { subject: Box::new(subject), baseline: None, targets: Vec::new() }
    }

    pub fn with_baseline(self, name: impl Into<String>, baseline: impl Sampler + 'a) -> Self {
        Self { baseline: Some((name.into(), Box::new(baseline))), ..self }
    }

    pub fn with_target(mut self, target: impl Into<Option<PerformanceTarget>>) -> Self {
        self.targets.extend(target.into());
        self
    }
}

pub struct BenchmarkResult {
    pub subject: TimingSample,
    pub peak_memory_bytes: Option<u64>,
    pub baseline: Option<(String, TimingSample)>,
    pub targets: Vec<PerformanceTarget>,
}

pub struct BenchRunner<'a> {
    options: &'a BenchOptions,
    /// The number of benchmarks that could not be measured. A missed target is not a failure.
    pub failure_count: usize,
}

impl<'a> BenchRunner<'a> {
    pub fn new(options: &'a BenchOptions) -> Self {
        Self { options, failure_count: 0 }
    }

    /// Runs one benchmark and prints its row. `create_benchmark` is called only if the benchmark is selected, so that
    /// no unused input is generated.
    pub fn run_benchmark<'r>(&mut self, name: &str, create_benchmark: impl FnOnce() -> Result<Benchmark<'r>>) {
        let filter = &self.options.filter;
        let plain_name = name.replace('`', "");
        if !filter.is_empty() && !filter.iter().any(|text| plain_name.contains(text)) {
            return;
        }
        if self.options.list {
            return println!("{plain_name}");
        }
        match create_benchmark().and_then(|benchmark| self.measure_benchmark(benchmark)) {
            Ok(result) => table::print_row(name, &result),
            Err(error) => {
                self.failure_count += 1;
                table::print_failure(name);
                eprintln!("{error:#}");
            }
        }
    }

    fn measure_benchmark(
        &self,
        Benchmark { mut subject, mut baseline, targets }: Benchmark<'_>,
    ) -> Result<BenchmarkResult> {
        if self.options.keep.is_some()
            && let Some(command_line) = subject.get_command_line()
        {
            eprintln!("{command_line}");
        }
        // The first run of the subject and of the baseline warms the caches and is discarded.
        subject.take_sample()?;
        if let Some((_, sampler)) = &mut baseline {
            sampler.take_sample()?;
        }
        let peak_memory_bytes = subject.measure_peak_memory()?;

        let start = Instant::now();
        let mut subject_samples = Vec::new();
        let mut baseline_samples = Vec::new();
        while !self.has_enough_samples(subject_samples.len(), start.elapsed()) {
            subject_samples.push(subject.take_sample()?);
            if let Some((_, sampler)) = &mut baseline {
                baseline_samples.push(sampler.take_sample()?);
            }
        }
        let baseline = baseline.map(|(name, _)| (name, compute_median(&baseline_samples)));
        Ok(BenchmarkResult { subject: compute_median(&subject_samples), peak_memory_bytes, baseline, targets })
    }

    fn has_enough_samples(&self, sample_count: usize, elapsed: Duration) -> bool {
        let min_sample_count = if elapsed > SLOW_BENCHMARK_THRESHOLD { MIN_SAMPLE_COUNT - 2 } else { MIN_SAMPLE_COUNT };
        sample_count >= MAX_SAMPLE_COUNT || (sample_count >= min_sample_count && elapsed >= self.options.time)
    }
}

fn find_median(mut durations: Vec<Duration>) -> Option<Duration> {
    durations.sort();
    durations.get(durations.len() / 2).copied()
}

fn compute_median(samples: &[TimingSample]) -> TimingSample {
    TimingSample {
        wall_time: find_median(samples.iter().map(|sample| sample.wall_time).collect()).unwrap_or_default(),
        cpu_time: find_median(samples.iter().filter_map(|sample| sample.cpu_time).collect()),
    }
}

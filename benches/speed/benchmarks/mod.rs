//! Defines the benchmarks, their baselines and their targets.

mod agents;
mod continuity;
mod decision;
mod gate;
mod inbox;
mod scan;
mod serve;
mod setup;
mod start;

use anyhow::Result;

use crate::fixture::BenchFixture;
use crate::measure::BenchRunner;

pub fn run_all_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) -> Result<()> {
    start::run_benchmarks(bench, fixture);
    setup::run_benchmarks(bench, fixture);
    scan::run_benchmarks(bench, fixture)?;
    continuity::run_benchmarks(bench, fixture);
    decision::run_benchmarks(bench, fixture);
    serve::run_benchmarks(bench, fixture);
    agents::run_benchmarks(bench, fixture);
    inbox::run_benchmarks(bench, fixture);
    gate::run_benchmarks(bench, fixture)?;
    Ok(())
}

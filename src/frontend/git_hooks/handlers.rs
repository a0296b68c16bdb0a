//! Calls the gate for each hook, and prints its report.

use std::io;

use anyhow::Context;

use super::input::read_ref_updates;
use super::render::render_gate_report;
use crate::frontend::result::Result;
use crate::frontend::terminal::output::{OutputFormat, ReportPrinter, print_json, print_to_stderr};
use crate::frontend::terminal::progress::run_with_spinner;
use crate::git::Repo;
use crate::ops::gate::{self, GateHook, GateReport};
use crate::ops::setup;
use crate::util::diagnostic::{Outcome, Report};

/// Runs the `pre-push` hook. `remote` and `url` are the arguments that git passes. `is_from_config` is true for the hook
/// declared in git config, which defers to a hook file that runs the same check.
pub fn run_pre_push(
    remote: Option<String>,
    url: Option<String>,
    is_from_config: bool,
    output: ReportPrinter,
) -> Result<Outcome> {
    let repo = Repo::discover_from_current_dir()?;
    if is_from_config && setup::is_checked_by_hook_file(&repo)? {
        io::copy(&mut io::stdin(), &mut io::sink()).context("cannot read the ref updates from stdin")?;
        return Ok(Outcome::Success);
    }
    check_push(repo, GateHook::PrePush { remote, url }, output)
}

pub fn run_pre_receive(output: ReportPrinter) -> Result<Outcome> {
    check_push(Repo::discover_from_current_dir()?, GateHook::PreReceive, output)
}

/// Checks the findings that HEAD adds to the branch `base`.
pub fn run_pull_request(base: &str, output: ReportPrinter) -> Result<Outcome> {
    let repo = Repo::discover_from_current_dir()?;
    let report = run_with_spinner("Scanning", || gate::check_pull_request(&repo, base))?;
    print_gate_report(&report, "pull request", output)
}

fn check_push(repo: Repo, hook: GateHook, output: ReportPrinter) -> Result<Outcome> {
    let report = run_with_spinner("Checking the push", || {
        gate::check_push(repo, hook, |hook, hash_kind| read_ref_updates(io::stdin(), hook, hash_kind))
    })?;
    print_gate_report(&report, "push", output)
}

fn print_gate_report(report: &Report<GateReport>, subject: &str, output: ReportPrinter) -> Result<Outcome> {
    if output.format == OutputFormat::Json {
        print_json(report)?;
    } else {
        // Use stderr, because pre-push shares its stdout with `git push --porcelain`.
        print_to_stderr(&render_gate_report(report, subject));
    }
    Ok(report.outcome)
}

//! Checks for refused, untrusted and unpushed records.

use super::check_result::CheckResult;
use crate::git::Repo;
use crate::ops::setup::error::Result;
use crate::policy::{RecordsRemote, StoreContext};
use crate::record::RecordNamespace;
use crate::store::{CacheMode, Store};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::format_count;

const RECORDS_REFUSED: DiagnosticCode = DiagnosticCode::new("records_refused");
const RECORDS_PENDING: DiagnosticCode = DiagnosticCode::new("records_pending");
const RECORDS_UNTRUSTED: DiagnosticCode = DiagnosticCode::new("records_untrusted");

pub fn check_records(repo: &Repo, context: &StoreContext) -> Result<CheckResult> {
    let mut admitted_count = 0;
    let mut diagnostics = Vec::new();
    for namespace in RecordNamespace::ALL {
        let store = Store::open_with_context(repo, namespace, context.clone(), CacheMode::ReadWrite)?;
        let prefix = namespace.get_ref_prefix();
        admitted_count += store.iter_entries().count();
        let refusals = store.list_reported_refusals();
        if let Some(first_item) = refusals.first() {
            let count_text = format_count(refusals.len(), "record");
            let code = first_item.refusal.code();
            let command = match namespace {
                RecordNamespace::Continuity => "continuity verify",
                RecordNamespace::Decisions => "decision list",
            };
            let hint = format!(
                "`git majordomus {command}` gives the reason. Readers skip them; delete their refs at their source"
            );
            diagnostics.push(
                Diagnostic::error(RECORDS_REFUSED, format!("{count_text} refused in {prefix} ({code})"))
                    .with_hint(hint),
            );
        }
        let untrusted_tips = store.list_untrusted_tips();
        if let Some(first_item) = untrusted_tips.first() {
            let message =
                format!("{} in {prefix} by keys that are not trusted", format_count(untrusted_tips.len(), "record"));
            let example = first_item.build_untrusted_diagnostic();
            let hint = [example.message].into_iter().chain(example.hint).collect::<Vec<_>>().join(";\n");
            diagnostics.push(Diagnostic::warning(RECORDS_UNTRUSTED, message).with_hint(hint));
        }
        if let (pending_count @ 1.., Some(remote)) =
            (store.count_pending_records(), context.remote.as_ref().filter(|_| !repo.is_bare()))
        {
            let message = format!("{} in {prefix} not yet on {remote}", format_count(pending_count, "record"));
            diagnostics.push(match namespace {
                RecordNamespace::Continuity => {
                    Diagnostic::warning(RECORDS_PENDING, message).with_hint("run `git majordomus continuity sync`")
                }
                // A request that is answered on this machine never needs to be pushed.
                RecordNamespace::Decisions => Diagnostic::info(RECORDS_PENDING, message)
                    .with_hint("to send one, run `git majordomus decision show ID --sync`"),
            });
        }
    }
    let config = &context.config.sync;
    diagnostics.extend(RecordsRemote::from_config(repo, config).and_then(|remote| remote.find_override(repo, config)));
    Ok(CheckResult::from_summary(format!("{admitted_count} admitted")).with_diagnostics(diagnostics))
}

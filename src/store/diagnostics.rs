//! The diagnostics that readers of a store report: refused records, untrusted records and clock skew.

use std::time::Duration;

use super::{Entry, RefusedCommit, Store};
use crate::policy::settings::Clock;
use crate::policy::trust::format_personal_add_command;
use crate::record::{SignerRole, Timestamp};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode, Severity};
use crate::util::text::format_duration;

pub const ORIGIN_UNTRUSTED: DiagnosticCode = DiagnosticCode::new("origin_untrusted");
const CLOCK_SKEW: DiagnosticCode = DiagnosticCode::new("clock_skew");
const MORE_DIAGNOSTICS: DiagnosticCode = DiagnosticCode::new("more_diagnostics");

/// The maximum number of diagnostics of each category that a regular command lists. Anyone with push access can cause
/// more.
const MAX_DIAGNOSTIC_COUNT: usize = 50;
/// The largest tolerated clock skew, which exceeds any time zone error.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(2 * 24 * 60 * 60);

impl Entry<'_> {
    /// Returns the `origin_untrusted` error for this record. For an unknown device, the hint gives the command that
    /// trusts it.
    pub fn build_untrusted_diagnostic(self) -> Diagnostic {
        let fingerprint = self.key().compute_fingerprint();
        let message_prefix = format!("this {} was signed by {fingerprint}", self.kind());
        let diagnostic = match (self.store.context.trust.get_signer_name(self.key()), self.role()) {
            (Some(name), role) => Diagnostic::error(
                ORIGIN_UNTRUSTED,
                format!("{message_prefix} ({name}), which was not a valid {role} at its creation time"),
            ),
            (None, SignerRole::Approver) => {
                Diagnostic::error(ORIGIN_UNTRUSTED, format!("{message_prefix}, which is not an approver here"))
            }
            (None, SignerRole::Device) => {
                Diagnostic::error(ORIGIN_UNTRUSTED, format!("{message_prefix}, which is not trusted here")).with_hint(
                    format!(
                        "if `git majordomus device` shows that fingerprint on a machine of yours, run\n{}",
                        self.format_trust_command()
                    ),
                )
            }
        };
        diagnostic.with_record(self.id())
    }

    pub fn format_trust_command(self) -> String {
        format_personal_add_command(self.key())
    }
}

impl Store<'_> {
    /// Returns the refused commits that get a diagnostic, in an order that is independent of the cache.
    pub fn list_reported_refusals(&self) -> Vec<&RefusedCommit> {
        let mut refusals: Vec<_> = self.iter_active_refusals().filter(|node| node.is_reported).collect();
        refusals.sort_by_key(|node| (node.refusal.claimed_id, node.commit));
        refusals
    }

    /// Returns the warnings that every reader reports: unreadable signers lists, refused records and untrusted records.
    pub fn collect_diagnostics(&self) -> Vec<Diagnostic> {
        let refusals = self.list_reported_refusals();
        let refusal_diagnostics =
            refusals.iter().take(MAX_DIAGNOSTIC_COUNT).flat_map(|node| node.refusal.diagnostics.iter().cloned());
        let mut diagnostics: Vec<_> =
            refusal_diagnostics.map(|diagnostic| diagnostic.with_severity(Severity::Warning)).collect();
        diagnostics.extend(build_truncation_diagnostic(
            refusals.len(),
            "refused; `git majordomus continuity verify` lists them all",
        ));
        diagnostics.extend(self.collect_trust_diagnostics());
        diagnostics.extend(self.detect_clock_skew());
        diagnostics
    }

    /// Returns a warning if an open head is dated more than `MAX_CLOCK_SKEW` after the local clock or before its
    /// parent.
    fn detect_clock_skew(&self) -> Option<Diagnostic> {
        let now = Clock::get_global().now();
        let heads = self.iter_entries().filter(|entry| entry.is_open_head());
        heads.filter_map(|head| check_clock_skew(head, now)).min_by(|left, right| left.record.cmp(&right.record))
    }

    pub fn collect_trust_diagnostics(&self) -> Vec<Diagnostic> {
        let untrusted_tips = self.list_untrusted_tips();
        let mut diagnostics = self.context.trust.diagnostics().to_vec();
        diagnostics.extend(
            untrusted_tips
                .iter()
                .take(MAX_DIAGNOSTIC_COUNT)
                .map(|entry| entry.build_untrusted_diagnostic().with_severity(Severity::Warning)),
        );
        diagnostics.extend(build_truncation_diagnostic(untrusted_tips.len(), "untrusted"));
        diagnostics
    }

    pub fn count_pending_records(&self) -> usize {
        self.iter_entries().filter(|entry| entry.is_pending()).count()
    }
}

fn check_clock_skew(head: Entry<'_>, now: Timestamp) -> Option<Diagnostic> {
    let future_skew = (head.created_at().duration_since(now), "ahead of this machine's clock");
    let parent_skews =
        head.parents().map(|parent| (parent.created_at().duration_since(head.created_at()), "before its parent"));
    let (skew_duration, direction) = parent_skews.fold(future_skew, Ord::max);
    if skew_duration <= MAX_CLOCK_SKEW {
        return None;
    }
    let message =
        format!("it is dated {} {direction}, so one machine's clock is wrong", format_duration(skew_duration));
    let hint = "set that clock; lineage never depends on it, but the order of lists and expiry do";
    Some(Diagnostic::warning(CLOCK_SKEW, message).with_record(head.id()).with_hint(hint))
}

fn build_truncation_diagnostic(total_count: usize, description: &str) -> Option<Diagnostic> {
    (total_count > MAX_DIAGNOSTIC_COUNT).then(|| {
        Diagnostic::warning(
            MORE_DIAGNOSTICS,
            format!("{} more records are {description}", total_count - MAX_DIAGNOSTIC_COUNT),
        )
    })
}

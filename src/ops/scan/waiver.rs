//! Waivers: comments of the form `# majordomus: allow RULE -- reason` that suppress a finding for one command.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::Serialize;

use super::RuleId;
use super::extract::LocatedFinding;
use super::finding::RawFinding;
use crate::leak::mask_secrets;

/// An active waiver: it has a reason and suppresses at least one finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema, BorshSerialize, BorshDeserialize)]
pub struct Waiver {
    pub path: String,
    pub line: usize,
    pub rule: RuleId,
    /// The stated reason, with credentials masked.
    pub reason: String,
}

/// One rule named by a waiver comment, to be matched against the hits.
struct WaiverCandidate<'a> {
    span: Range<usize>,
    line: usize,
    rule: RuleId,
    reason: &'a str,
    /// Whether no code precedes the comment on its line.
    is_standalone: bool,
    is_used: bool,
}

/// Applies the waivers in `comments` to `hits`. Returns the unwaived findings, including those for invalid or unused
/// waivers, and the active waivers.
pub fn apply_waivers(
    path: &str,
    text: &str,
    mut hits: Vec<LocatedFinding>,
    mut comments: Vec<Range<usize>>,
) -> (Vec<RawFinding>, Vec<Waiver>) {
    comments.sort_by_key(|comment| comment.start);
    comments.dedup_by_key(|comment| comment.start);
    let directives: Vec<_> =
        comments.into_iter().filter_map(|span| Some((parse_directive(text.get(span.clone())?)?, span))).collect();
    let line_ends: Vec<_> =
        memchr::memchr_iter(b'\n', if directives.is_empty() { b"" } else { text.as_bytes() }).collect();

    let mut candidates = Vec::new();
    let mut raw_findings = Vec::new();
    for (directive, span) in directives {
        let is_standalone =
            text[..span.start].trim_end_matches([' ', '\t', '@']).bytes().next_back().is_none_or(|byte| byte == b'\n');

        let (rule_names, reason) =
            directive.split_once("--").or_else(|| directive.split_once(['—', '–'])).unwrap_or((directive, ""));
        let rule_names: BTreeSet<_> = rule_names.split([',', ' ', '\t']).filter(|name| !name.is_empty()).collect();
        let reason = reason.trim_start_matches('-').trim();
        if reason.is_empty() {
            let rules: Vec<_> = rule_names.into_iter().filter(|name| name.parse::<RuleId>().is_ok()).collect();
            let fix = format!(
                "# majordomus: allow {} -- REASON",
                if rules.is_empty() { "RULE".into() } else { rules.join(", ") }
            );
            raw_findings.push(build_waiver_finding(
                RuleId::WaiverWithoutReason,
                span,
                "this waiver gives no reason, so it waives nothing".into(),
                fix,
            ));
            continue;
        }
        match parse_rule_names(&rule_names) {
            Ok(rules) => candidates.extend(rules.into_iter().map(|rule| WaiverCandidate {
                span: span.clone(),
                line: get_line_number(&line_ends, span.start),
                rule,
                reason,
                is_standalone,
                is_used: false,
            })),
            Err(message) => raw_findings.push(build_waiver_finding(
                RuleId::UnusedWaiver,
                span,
                message,
                "# majordomus: allow RULE -- REASON".into(),
            )),
        }
    }

    remove_waived_hits(&mut hits, &mut candidates, |offset| get_line_number(&line_ends, offset));
    raw_findings.extend(hits.into_iter().map(|hit| hit.finding));
    let mut waivers = Vec::new();
    for WaiverCandidate { span, line, rule, reason, is_used, .. } in candidates {
        if is_used {
            waivers.push(Waiver { path: path.to_owned(), line, rule, reason: mask_secrets(reason).into_owned() });
        } else {
            let message =
                format!("this waiver waives nothing: neither its line nor the next has a finding of `{rule}`");
            raw_findings.push(build_waiver_finding(RuleId::UnusedWaiver, span, message, "remove the waiver".into()));
        }
    }
    (raw_findings, waivers)
}

fn get_line_number(line_ends: &[usize], offset: usize) -> usize {
    line_ends.partition_point(|&end| end < offset) + 1
}

/// Parses the rules of a waiver. The error is the message of the finding.
fn parse_rule_names(names: &BTreeSet<&str>) -> Result<Vec<RuleId>, String> {
    if names.is_empty() {
        return Err("this waiver names no rule".into());
    }
    names.iter().map(|name| format!("{name:.40}").parse::<RuleId>().map_err(|error| error.to_string())).collect()
}

fn build_waiver_finding(rule: RuleId, span: Range<usize>, message: String, fix: String) -> RawFinding {
    RawFinding { rule, span, message, fix, edit: None }
}

/// Returns the text after `# majordomus: allow`, or `None` if `comment` is not a waiver.
fn parse_directive(comment: &str) -> Option<&str> {
    let remainder =
        comment.trim_start_matches(['#', ' ', '\t']).strip_prefix("majordomus")?.trim_start().strip_prefix(':')?;
    remainder.trim_start().strip_prefix("allow").filter(|remainder| !remainder.starts_with(char::is_alphanumeric))
}

fn remove_waived_hits(
    hits: &mut Vec<LocatedFinding>,
    candidates: &mut [WaiverCandidate<'_>],
    get_line_number: impl Fn(usize) -> usize,
) {
    // A trailing comment applies to its command, which may span continuation lines.
    let trailing_waivers = candidates.iter().enumerate().filter(|(_, candidate)| !candidate.is_standalone);
    let trailing_waivers: BTreeMap<_, _> =
        trailing_waivers.map(|(index, candidate)| ((candidate.rule, candidate.line), index)).collect();
    hits.retain(|LocatedFinding { finding, statement_span }| {
        let lines =
            (finding.rule, get_line_number(statement_span.start))..=(finding.rule, get_line_number(statement_span.end));
        let Some((_, &index)) = trailing_waivers.range(lines).next() else { return true };
        candidates[index].is_used = true;
        false
    });

    // Any remaining waiver applies to the next line that is not a standalone waiver.
    let standalone_lines: BTreeSet<_> =
        candidates.iter().filter(|candidate| candidate.is_standalone).map(|candidate| candidate.line).collect();
    let mut waivers_by_target = BTreeMap::new();
    let mut current_line = 0;
    let mut target_line = 0;
    for (index, candidate) in candidates.iter().enumerate().rev() {
        if current_line != candidate.line && !standalone_lines.contains(&(candidate.line + 1)) {
            target_line = candidate.line + 1;
        }
        current_line = candidate.line;
        if !candidate.is_used {
            waivers_by_target.insert((candidate.rule, target_line), index);
        }
    }
    hits.retain(|LocatedFinding { finding, statement_span }| {
        let candidate = [finding.span.start, statement_span.start]
            .into_iter()
            .find_map(|offset| waivers_by_target.get(&(finding.rule, get_line_number(offset))));
        let Some(&index) = candidate else { return true };
        candidates[index].is_used = true;
        false
    });
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::ops::scan::test_support::{create_proptest_config, list_findings, scan_content};

    const WAIVER: &str = "# majordomus: allow pager -- a user reads it";

    #[test]
    fn trailing_waiver_covers_continuation_lines() {
        let file_scan = scan_content("a.sh", format!("less \\\n  a.txt {WAIVER}\nless b.txt\n"));
        assert_eq!(list_findings(&file_scan), [(3, "pager")]);
        let [waiver] = &file_scan.waivers[..] else { panic!("expected one waiver") };
        assert_eq!((waiver.line, waiver.reason.as_str()), (2, "a user reads it"));
    }

    #[test]
    fn stacked_waivers_apply_to_next_command() {
        let file_scan =
            scan_content("a.sh", format!("{WAIVER}\n# majordomus: allow editor -- manual\nless a; vim b\n"));
        assert_eq!(list_findings(&file_scan), []);
        assert_eq!(file_scan.waivers.len(), 2);
    }

    #[test]
    fn invalid_waiver_is_reported_and_waives_nothing() {
        for (directive, expected_rule) in [
            ("pager", "waiver-without-reason"),
            ("pager --", "waiver-without-reason"),
            ("editor -- manual", "unused-waiver"),
            ("no-such-rule -- manual", "unused-waiver"),
            ("-- manual", "unused-waiver"),
        ] {
            let file_scan = scan_content("a.sh", format!("# majordomus: allow {directive}\nless a\n"));
            assert_eq!(list_findings(&file_scan), [(1, expected_rule), (2, "pager")], "{directive}");
        }
    }

    #[test]
    fn waiver_text_in_string_is_ignored() {
        assert_eq!(list_findings(&scan_content("a.sh", format!("less '{WAIVER}'\n"))), [(1, "pager")]);
    }

    proptest! {
        #![proptest_config(create_proptest_config())]

        /// The model: a waiver applies to the finding on its own line if there is one, and otherwise to the next line.
        #[test]
        fn waiver_suppresses_own_line_or_next(lines in prop::collection::vec(any::<(bool, bool)>(), 1..8)) {
            let mut script = String::new();
            let mut expected_findings = Vec::new();
            let mut is_waiver_pending = false;
            for (line_number, &(has_finding, has_waiver)) in (1..).zip(&lines) {
                script.extend([if has_finding { "less a " } else { "true " }, if has_waiver { WAIVER } else { "" }, "\n"]);
                let is_unwaived = has_finding && !has_waiver;
                match (is_waiver_pending, is_unwaived) {
                    (true, false) => expected_findings.push((line_number - 1, "unused-waiver")),
                    (false, true) => expected_findings.push((line_number, "pager")),
                    _ => {}
                }
                is_waiver_pending = has_waiver && !has_finding;
            }
            if is_waiver_pending {
                expected_findings.push((lines.len(), "unused-waiver"));
            }
            prop_assert_eq!(list_findings(&scan_content("a.sh", &script)), expected_findings, "{}", script);
        }
    }
}

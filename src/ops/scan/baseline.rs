//! The baseline file: existing findings that a scan tolerates, stored as `path:rule:count` lines.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Finding, RuleId};
use crate::leak::mask_secrets;
use crate::shell::UnknownShellRuleError;

use crate::util::text::escape_line;

/// An invalid line in the baseline file. The message may contain text of that line, with secrets masked.
#[derive(Debug, thiserror::Error)]
#[error("{file_name}, line {line_number}: {}", mask_secrets(&reason.to_string()))]
pub struct BaselineError {
    file_name: String,
    line_number: usize,
    reason: BaselineLineError,
}

#[derive(Debug, thiserror::Error)]
enum BaselineLineError {
    #[error("expected `path:rule:count` or `path:rule`")]
    Syntax,
    #[error("the count `{count:.40}` is not a whole number")]
    InvalidCount { count: String },
    #[error("this path and rule are listed twice")]
    Duplicate,
    #[error(transparent)]
    UnknownRule(#[from] UnknownShellRuleError),
}

/// The escaped path and the rule that identify a baseline entry.
type BaselineKey = (String, RuleId);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    entries: BTreeMap<BaselineKey, BaselineEntry>,
    /// The comment lines before the first entry; `footer` holds those after the last.
    header: String,
    footer: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct BaselineEntry {
    /// The number of findings allowed. `None` allows any number.
    count: Option<usize>,
    comment: String,
}

/// A baseline entry that allows more findings than the scan found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct StaleBaselineEntry {
    pub path: String,
    pub rule: RuleId,
    /// The count in the baseline. Null for an entry without a count.
    pub listed: Option<usize>,
    pub found: usize,
}

/// The number of findings per path and rule.
#[derive(Default)]
pub struct FindingCounts(BTreeMap<BaselineKey, usize>);

impl FindingCounts {
    pub fn from_findings(findings: &[Finding]) -> Self {
        let mut finding_counts = Self::default();
        for finding in findings {
            *finding_counts.0.entry(make_key(&finding.path, finding.rule)).or_default() += 1;
        }
        finding_counts
    }

    pub fn get(&self, path: &str, rule: RuleId) -> usize {
        self.0.get(&make_key(path, rule)).copied().unwrap_or(0)
    }
}

fn make_key(path: &str, rule: RuleId) -> BaselineKey {
    (escape_line(path).into_owned(), rule)
}

impl Baseline {
    pub fn parse(file_name: &str, text: &str) -> Result<Self, BaselineError> {
        let mut baseline = Self::default();
        let mut comment = String::new();
        // A lone CR is a line terminator only in a file that contains no LF.
        let lines = text.split(if text.contains('\n') { '\n' } else { '\r' });
        for (line_number, line) in (1..).zip(lines.map(str::trim)).filter(|(_, line)| !line.is_empty()) {
            if line.starts_with('#') {
                let comments = if baseline.entries.is_empty() { &mut baseline.header } else { &mut comment };
                comments.extend([line, "\n"]);
                continue;
            }
            baseline.insert_line(line, mem::take(&mut comment)).map_err(|reason| BaselineError {
                file_name: file_name.to_owned(),
                line_number,
                reason,
            })?;
        }
        Ok(Self { footer: comment, ..baseline })
    }

    pub fn get_allowed_count(&self, path: &str, rule: RuleId) -> usize {
        self.entries.get(&make_key(path, rule)).map_or(0, |entry| entry.count.unwrap_or(usize::MAX))
    }

    pub fn iter_paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(|(path, _)| path.as_str())
    }

    /// Returns the entries that allow more findings than `finding_counts` has, among paths for which `was_scanned` is
    /// true.
    pub fn find_stale_entries(
        &self,
        finding_counts: &FindingCounts,
        was_scanned: impl Fn(&str) -> bool,
    ) -> Vec<StaleBaselineEntry> {
        let stale_entries = self.entries.iter().filter_map(|(key, entry)| {
            let finding_count = finding_counts.0.get(key).copied().unwrap_or(0);
            let is_stale = finding_count < entry.count.unwrap_or(1) && was_scanned(&key.0);
            is_stale.then(|| StaleBaselineEntry {
                path: key.0.clone(),
                rule: key.1,
                listed: entry.count,
                found: finding_count,
            })
        });
        stale_entries.collect()
    }

    pub fn lower_stale_counts(&mut self, stale_entries: &[StaleBaselineEntry]) {
        for StaleBaselineEntry { path, rule, found: finding_count, .. } in stale_entries {
            self.set_count((path.clone(), *rule), *finding_count);
        }
    }

    /// Sets the entries to `finding_counts`. An entry without a count is not modified.
    pub fn record_counts(&mut self, finding_counts: &FindingCounts) {
        for (key, &count) in &finding_counts.0 {
            if self.entries.get(key).is_none_or(|entry| entry.count.is_some()) {
                self.set_count(key.clone(), count);
            }
        }
    }

    pub fn to_text(&self) -> String {
        let mut lines: Vec<_> =
            self.entries.iter().map(|(key, entry)| (format_line(key, entry.count), &entry.comment)).collect();
        lines.sort();
        let body: String = lines.iter().flat_map(|(line, comment)| [comment.as_str(), line, "\n"]).collect();
        [self.header.as_str(), &body, &self.footer].concat()
    }

    fn insert_line(&mut self, line: &str, comment: String) -> Result<(), BaselineLineError> {
        let (key, count) = parse_line(line)?;
        let Entry::Vacant(entry) = self.entries.entry(key) else { return Err(BaselineLineError::Duplicate) };
        entry.insert(BaselineEntry { count, comment });
        Ok(())
    }

    fn set_count(&mut self, key: BaselineKey, count: usize) {
        if count == 0 {
            self.entries.remove(&key);
        } else {
            self.entries.entry(key).or_default().count = Some(count);
        }
    }
}

/// Parses `path:rule:count` or `path:rule`, from the right because the path may contain colons.
fn parse_line(line: &str) -> Result<(BaselineKey, Option<usize>), BaselineLineError> {
    let (prefix, last_field) = line.rsplit_once(':').ok_or(BaselineLineError::Syntax)?;
    let (path, rule, count) = match (prefix.rsplit_once(':'), last_field.trim().parse()) {
        (Some((path, rule)), Ok(count)) => (path, rule, Some(count)),
        (None, Ok(_)) => return Err(BaselineLineError::Syntax),
        (Some((_, rule)), Err(_)) if rule.parse::<RuleId>().is_ok() && last_field.parse::<RuleId>().is_err() => {
            return Err(BaselineLineError::InvalidCount { count: last_field.to_owned() });
        }
        (_, Err(_)) => (prefix, last_field, None),
    };
    let path = path.trim_start_matches("./");
    if path.is_empty() {
        return Err(BaselineLineError::Syntax);
    }
    Ok((make_key(path, format!("{:.40}", rule.trim()).parse()?), count))
}

fn format_line((path, rule): &BaselineKey, count: Option<usize>) -> String {
    let path_prefix =
        if path.starts_with(|first_character: char| first_character == '#' || first_character.is_whitespace()) {
            "./"
        } else {
            ""
        };
    format!("{path_prefix}{path}:{rule}{}", count.map(|count| format!(":{count}")).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ops::scan::test_support::create_proptest_config;
    use crate::shell::ShellRule;

    const PAGER: RuleId = RuleId::Shell(ShellRule::Pager);

    fn build_counts<'a>(counts: impl IntoIterator<Item = (&'a str, usize)>) -> FindingCounts {
        FindingCounts(counts.into_iter().map(|(path, count)| (make_key(path, PAGER), count)).collect())
    }

    #[test]
    fn parse_accepts_colons_in_paths_and_all_line_endings() {
        for line_ending in ["\n", "\r\n", "\r"] {
            let baseline =
                Baseline::parse("baseline", &["./a:b.sh:pager:2", "", "c.sh:PAGER"].join(line_ending)).unwrap();
            assert_eq!(
                ["a:b.sh", "c.sh", "d.sh"].map(|path| baseline.get_allowed_count(path, PAGER)),
                [2, usize::MAX, 0]
            );
        }
    }

    #[test]
    fn parse_error_names_line_and_cause() {
        for (line, expected_cause) in [
            ("b.sh", "expected `path:rule:count`"),
            ("b.sh:1", "expected `path:rule:count`"),
            (":pager:1", "expected `path:rule:count`"),
            ("b.sh:pager:many", "the count `many`"),
            ("b.sh:no-such-rule:1", "no-such-rule"),
            ("./a.sh:pager", "listed twice"),
        ] {
            let message = Baseline::parse("baseline", &format!("a.sh:pager:1\n{line}\n")).unwrap_err().to_string();
            assert!(message.starts_with("baseline, line 2: ") && message.contains(expected_cause), "{message}");
        }
    }

    #[test]
    fn lowering_counts_keeps_comments_and_unscanned_entries() {
        let text = "# header\na.sh:pager:1\n# reason\nb.sh:pager:3\nc.sh:pager:1\nd.sh:pager:1\n# footer\n";
        let mut baseline = Baseline::parse("baseline", text).unwrap();
        let stale_entries =
            baseline.find_stale_entries(&build_counts([("b.sh", 2), ("c.sh", 5)]), |path| path != "d.sh");
        baseline.lower_stale_counts(&stale_entries);
        assert_eq!(baseline.to_text(), "# header\n# reason\nb.sh:pager:2\nc.sh:pager:1\nd.sh:pager:1\n# footer\n");
    }

    #[test]
    fn recording_counts_keeps_unlimited_entries() {
        let mut baseline = Baseline::parse("baseline", "a.sh:pager\nb.sh:pager:1\n").unwrap();
        baseline.record_counts(&build_counts([("a.sh", 4), ("b.sh", 4)]));
        assert_eq!(baseline.to_text(), "a.sh:pager\nb.sh:pager:4\n");
    }

    proptest! {
        #![proptest_config(create_proptest_config())]

        #[test]
        fn recorded_counts_round_trip_and_are_not_stale(
            counts in prop::collection::btree_map("[a1é#: \n]{1,6}", 1..100_usize, 0..6),
        ) {
            let finding_counts = build_counts(counts.iter().map(|(path, &count)| (path.as_str(), count)));
            let mut baseline = Baseline::default();
            baseline.record_counts(&finding_counts);
            let parsed_baseline = Baseline::parse("baseline", &baseline.to_text()).unwrap();
            for (path, &count) in &counts {
                prop_assert_eq!(parsed_baseline.get_allowed_count(path, PAGER), count);
            }
            prop_assert_eq!(parsed_baseline.find_stale_entries(&finding_counts, |_| true), []);
        }
    }
}

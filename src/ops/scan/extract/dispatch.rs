//! Selects the extractor for a file kind.

use super::analyzer::SnippetAnalyzer;
use super::snippet::Snippet;
use super::{docker, github, gitlab, make, package};
use crate::ops::scan::kind::ScannedFileKind;
use crate::shell::AnalysisOptions;

/// Passes every shell snippet in `text` to `analyzer`. `text` must have LF line endings.
pub fn extract_scripts(kind: ScannedFileKind, text: &str, analyzer: &mut SnippetAnalyzer<'_>) {
    match kind {
        ScannedFileKind::Script(dialect) => {
            analyzer.analyze_snippet(&Snippet::from_range(text, 0..text.len()), AnalysisOptions::for_script(dialect))
        }
        ScannedFileKind::GitHub => github::extract_scripts(text, analyzer),
        ScannedFileKind::GitLab => gitlab::extract_scripts(text, analyzer),
        ScannedFileKind::Makefile => make::extract_scripts(text, analyzer),
        ScannedFileKind::Dockerfile => docker::extract_scripts(text, analyzer),
        ScannedFileKind::PackageJson => package::extract_scripts(text, analyzer),
    }
}

#[cfg(test)]
mod tests {
    use crate::ops::scan::test_support::scan_content;

    /// Asserts that the findings in `text` start exactly at the occurrences of `marker`.
    #[track_caller]
    fn assert_findings_at(path: &str, text: &str, marker: &str) {
        let mut expected_positions = Vec::new();
        for (line_number, line) in (1..).zip(text.lines()) {
            expected_positions.extend(line.match_indices(marker).map(|(offset, _)| (line_number, offset + 1)));
        }
        assert!(!expected_positions.is_empty());
        let file_scan = scan_content(path, text);
        let positions: Vec<_> = file_scan.findings.iter().map(|finding| (finding.line, finding.column)).collect();
        assert_eq!(positions, expected_positions);
        assert_eq!(file_scan.diagnostics, []);
    }

    #[test]
    fn github_steps_in_other_languages_are_skipped() {
        let workflow = r#"
jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - name: vim title
        run: "echo \"${{ github.ref }}\"; vim found"
      - run: vim python
        shell: python
  windows:
    runs-on: windows-latest
    steps:
      - run: vim powershell
      - shell: bash
        run: |
          true
          vim found
"#;
        assert_findings_at(".github/workflows/ci.yml", workflow, "vim found");
    }

    #[test]
    fn gitlab_template_is_reported_once_at_its_definition() {
        let pipeline = "
variables:
  script: vim variable
.base:
  script:
    - vim found
first:
  extends: .base
second:
  script:
    - !reference [.base, script]
    - 'echo ''a''; vim found'
";
        assert_findings_at(".gitlab-ci.yml", pipeline, "vim found");
    }

    #[test]
    fn make_variable_is_reported_at_its_reference() {
        assert_findings_at(
            "Makefile",
            "TOOL = vim\nOTHER = vim\nOTHER = cat\nall:\n\t@$(TOOL) a\n\t$(OTHER) a\n",
            "$(TOOL)",
        );
    }

    #[test]
    fn dockerfile_reports_only_run_instructions() {
        let dockerfile = "FROM debian\nRUN true \\\n# vim comment\n && vim found\nCOPY <<END /a\nRUN vim data\nEND\nRUN <<END\nvim found\nEND\nCMD vim command\n";
        assert_findings_at("Dockerfile", dockerfile, "vim found");
    }

    #[test]
    fn package_json_reports_only_top_level_scripts() {
        let package = r#"{"a": {"scripts": {"b": "vim nested"}}, "scripts": {"//": "vim comment", "c": "echo \"\u00e9\"; vim found"}}"#;
        assert_findings_at("package.json", package, "vim found");
    }
}

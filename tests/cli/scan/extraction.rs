//! Tests extraction from each file kind. In a sample, `«` and `»` delimit the expected findings.

use super::{create_directory, get_findings};

/// Asserts that the findings match the markers in `sample`, also with CRLF line endings and a byte-order mark. Returns
/// the report.
#[track_caller]
fn assert_marked_findings(path: &str, sample: &str) -> serde_json::Value {
    let (mut marker_positions, mut line, mut column) = (Vec::new(), 1, 1);
    for character in sample.chars() {
        match character {
            '«' | '»' => marker_positions.push(format!("{line}:{column}")),
            '\n' => (line, column) = (line + 1, 1),
            _ => column += 1,
        }
    }
    let expected: Vec<_> = marker_positions.chunks(2).map(|endpoints| endpoints.join("-")).collect();
    let unmarked_text = sample.replace(['«', '»'], "");
    let reports = [format!("\u{feff}{}", unmarked_text.replace('\n', "\r\n")), unmarked_text].map(|text| {
        let (_test_env, machine) = create_directory(&[(path, &text)]);
        let report = machine.run_cli("scan --format json").parse_json();
        let locations = get_findings(&report).iter().map(|finding| {
            format!("{}:{}-{}:{}", finding["line"], finding["column"], finding["end_line"], finding["end_column"])
        });
        assert_eq!(locations.collect::<Vec<_>>(), expected, "{report:#}");
        assert_eq!(report["diagnostics"], serde_json::json!([]));
        report
    });
    assert_eq!(reports[0], reports[1]);
    reports[0].clone()
}

#[test]
fn detects_scripts_by_extension_shebang_and_hook_directory() {
    for path in ["a.sh", "A.SH", "a.bash", "a.zsh", ".husky/pre-commit", "tools/.githooks/commit-msg"] {
        assert_marked_findings(path, "echo 'é漢'; «less notes»\n");
    }
    for shebang in ["#!/bin/sh -e", "#! /usr/bin/env bash", "#!/usr/bin/env -S LC_ALL=C zsh -f"] {
        assert_marked_findings("bin/release", &format!("{shebang}\n«less notes»\n"));
        assert_marked_findings("bin/release.v2", &format!("{shebang}\n«less notes»\n"));
    }
    assert_marked_findings("a.bats", "@test 'it pages' {\n  «less notes»\n}\n");
    assert_marked_findings("tabs.bats", "@test\t'it pages'\t{\n  «less notes»\n}\n");
    for path in ["bin/tool", "a.sh", ".husky/pre-push"] {
        assert_marked_findings(path, "#!/usr/bin/env python3\nless\n");
    }
    for path in ["README", "notes.md", "compose.yml", "hooks/README", "dockerfile.go"] {
        assert_marked_findings(path, "less notes\nRUN less notes\n");
    }
}

#[test]
fn extracts_every_yaml_scalar_style() {
    assert_marked_findings(
        ".github/workflows/ci.yml",
        r#"name: less is more
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - name: vim notes
        run: «vim notes» # a comment
      - run: 'echo ''é''; «vim a»'
      - run: "echo \"\u00e9\x41\"\n«vim b» && \
          «vim c»"
      - run: |  # vim
          echo one

            «vim d»
          cat <<EOF
          vim e
          EOF
      - run: >-
          echo
          vim &&
          «vim
          f»
      - run:
          true &&
          «vim g»
      - {run: «vim h»}
      - uses: some/action@v1
        with:
          run: vim i
"#,
    );
}

#[test]
fn workflow_sets_variables_at_each_level() {
    assert_marked_findings(
        ".github/workflows/ci.yaml",
        r#"env: {GIT_EDITOR: "true"}
jobs:
  inherits:
    steps:
      - run: git rebase --continue
      - run: «git rebase --continue»
        env: {GIT_EDITOR: vim}
      - run: git log
      - run: «tail -f log»
  overrides:
    env: {GIT_EDITOR: vim}
    steps:
      - run: «git rebase --continue»
      - run: echo "GIT_EDITOR=true" >> "$GITHUB_ENV"
      - run: git rebase --continue
"#,
    );
}

#[test]
fn runner_determines_shell_and_sudo_prompt() {
    assert_marked_findings(
        ".github/workflows/ci.yml",
        r#"jobs:
  hosted: {runs-on: ubuntu-latest, steps: [run: sudo make]}
  own: {runs-on: [Self-Hosted, linux], steps: [run: «sudo make»]}
  grouped: {runs-on: {group: big, labels: self-hosted}, steps: [run: «sudo make»]}
  mixed:
    strategy: {matrix: {os: [ubuntu-latest, windows-latest], include: [os: [self-hosted, arm]]}}
    runs-on: ${{ matrix.os }}
    steps:
      - run: «sudo make»
      - {if: runner.os == 'Windows', run: more notes}
      - {if: runner.os != 'Windows', run: «more notes»}
  windows:
    strategy: {matrix: {target: [{os: windows-2022}, {os: windows-2025}]}}
    runs-on: ${{ matrix.target.os }}
    steps:
      - run: if ($x) { more }
      - {shell: 'bash -el {0}', run: «more notes»}
      - {shell: 'script -qec "bash {0}"', run: «more notes»}
  python:
    defaults: {run: {shell: python}}
    steps:
      - run: top = 1
      - {shell: sh, run: «top»}
"#,
    );
    assert_marked_findings(
        "setup/action.yml",
        "runs:\n  using: composite\n  steps:\n    - {shell: bash, run: sudo make; «top»}\n    - {shell: pwsh, run: top}\n",
    );
}

#[test]
fn expression_is_unknown_word_and_is_restored_in_fix() {
    let report = assert_marked_findings(
        ".github/workflows/ci.yml",
        "jobs:\n  a:\n    steps:\n      - run: |\n          echo ${{ a || top }} '${{ format('}}; top ') }}'; «npx cowsay ${{ inputs.word }}»\n          ${{ inputs.command }}\n",
    );
    assert!(report["findings"][0]["fix"].as_str().unwrap().ends_with("cowsay ${{ inputs.word }}"), "{report}");
}

#[test]
fn extracts_gitlab_jobs_with_anchors_templates_and_references() {
    assert_marked_findings(
        ".gitlab-ci.yml",
        r#"spec: {inputs: {script: {default: top}}}
---
variables: {script: top}
default:
  after_script: [«vim default»]
.list: &list
  - «vim shared»
.quiet: {variables: {GIT_EDITOR: {value: "true"}}}
.rebase: {script: git rebase --continue}
.merged: &merged
  script: [git rebase --continue]
.for-other-files: {script: «vim template»}
.steps: {mine: [«vim referenced»]}
one:
  extends: [.rebase, .quiet]
  before_script: [*list, !reference [.steps, mine]]
two:
  <<: *merged
  before_script:
    - *list
    - export GIT_EDITOR=true
  after_script:
    - «git rebase --continue»
three:
  script:
    - git log $[[ inputs.script ]]
    - «sudo make»
windows: {tags: [saas-windows-medium-amd64], script: more notes}
.powershell: {script: [Get-Item notes | more]}
"#,
    );
}

#[test]
fn extracts_makefile_recipes() {
    let report = assert_marked_findings(
        "Makefile",
        "GIT := git\nRUN = docker run -it \\\n  --rm\nifdef V\nQ =\nelse\nQ = @\nendif\nNAME := $(shell «read -p name: name»; git log)\n\
         top: less # vim\n\t@-«git log $$base..$(TIP)»\n\n# between\nifeq ($(A),b)\n\t$(Q)«$(GIT) diff»\nendif\n\
         \tgit log \\\n\t  | cat; \\\n\t«$(RUN) alpine»\n\t«$(EDITOR) notes»\n\t$(UNKNOWN) top\n\t$(call canned,x)\n\
         inline: ; «top»\nLIST = a \\\n\ttop\ndefine canned\n\t@echo $(1)\n\t@«less $(1)»\nendef\ndefine text\ntop\nendef\n\
         quiet: export GIT_PAGER = cat\nquiet:\n\tgit log\nloud:\n\texport GIT_PAGER=cat\n\t«git log»\n",
    );
    assert_eq!(report["findings"][1]["fix"], "git --no-pager log $$base..$(TIP)");
    assert_marked_findings("Makefile", "all:\n\t$(QUIET_GEN)«top»\n\t$(SAY) \\\n\tif true; then «top»; fi\n");
    assert_marked_findings(
        "Makefile",
        "define A\n«top»\nendef\ndefine B\ntop\nendef\nall:\n\tcd a && $(A); echo $(B)\n",
    );
    assert_marked_findings(
        "Makefile",
        "all:\n\t@$(foreach f,$(subst a,b,$(F)), \\\n\t«less $(f)»; \\\n\t)\n\techo $(foreach f,a,top;)\n",
    );
    assert_marked_findings("rules.mk", "export GIT_PAGER := cat\nall:\n\tgit log\n");
    assert_marked_findings(
        "GNUmakefile",
        ".ONESHELL:\n.RECIPEPREFIX = >\nall:\n> if true; then\n>   «top»\n> fi\n> export GIT_PAGER=cat\n> git log\n",
    );
    assert_marked_findings("Makefile", "SHELL := python3\nall:\n\ttop = 1\n");
}

#[test]
fn extracts_every_dockerfile_run_form() {
    assert_marked_findings(
        "docker/Dockerfile.dev",
        r#"FROM --platform=linux/amd64 debian AS base
ENV GIT_EDITOR=true
run --mount=type=cache,target=/var/cache apt-get update && \
    # a comment

    «apt-get install \
      jq»
RUN git log && sudo make && git rebase --continue && echo $((1 << 2))
RUN ["«vim", "a b»"]
RUN ["echo", "a; vim"]
RUN <<EOF
set -e
«vim notes»
EOF
RUN <<EOF
#!/usr/bin/env python3
top = 1
EOF
RUN cat <<-'EOF' >script && «top»
	vim notes
	EOF
COPY <<EOF /notes
RUN vim notes
EOF
ONBUILD RUN «top»
CMD top
FROM base
RUN git rebase --continue
FROM debian
RUN «git rebase --continue»
SHELL ["pwsh", "-Command"]
RUN more notes
"#,
    );
    assert_marked_findings(
        "app.Containerfile",
        "# escape=`\nFROM debian\nSHELL [\"bash\", \"-c\"]\nRUN true && `\n  «top»\n",
    );
}

#[test]
fn extracts_package_scripts() {
    assert_marked_findings(
        "web/package.json",
        r#"{
  "description": "top",
  "config": {"scripts": {"nested": "top"}},
  "scripts": {
    "//": "vim is what we don't use",
    "top": "echo \"\u00e9\ud83d\ude00\" && «git log»",
    "dev": "vite"
  },
  "dependencies": {"less": "top"}
}"#,
    );
}

//! Environment variables that disable pagers, editors and prompts. None of them confirms a prompt.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

const PAGER_VARIABLES: [&str; 9] = [
    "PAGER",
    "GIT_PAGER",
    "MANPAGER",
    "GH_PAGER",
    "AWS_PAGER",
    "PSQL_PAGER",
    "SYSTEMD_PAGER",
    "BAT_PAGER",
    "DELTA_PAGER",
];

const EDITOR_VARIABLES: [&str; 10] = [
    "EDITOR",
    "VISUAL",
    "GIT_EDITOR",
    "GIT_SEQUENCE_EDITOR",
    "GH_EDITOR",
    "KUBE_EDITOR",
    "SUDO_EDITOR",
    "SYSTEMD_EDITOR",
    "HGEDITOR",
    "SVN_EDITOR",
];

/// An editor command that always fails, since a successful exit would accept the text unedited. The file name becomes
/// `$0`.
const FAILING_EDITOR: &str =
    "sh -c 'echo \"no editor can be opened here: pass the text as an argument or a file\" >&2; exit 1'";

const NON_INTERACTIVE_VARIABLES: [(&str, &str); 12] = [
    ("CI", "true"),
    ("TERM", "dumb"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("AWS_CLI_AUTO_PROMPT", "off"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PIP_NO_INPUT", "1"),
    ("TWINE_NON_INTERACTIVE", "1"),
    ("TF_INPUT", "0"),
    ("PYTHONBREAKPOINT", "0"),
];

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EnvironmentReport {
    pub variables: BTreeMap<&'static str, &'static str>,
}

pub fn get_non_interactive_environment() -> EnvironmentReport {
    let pagers = PAGER_VARIABLES.map(|name| (name, "cat"));
    let editors = EDITOR_VARIABLES.map(|name| (name, FAILING_EDITOR));
    EnvironmentReport { variables: pagers.into_iter().chain(editors).chain(NON_INTERACTIVE_VARIABLES).collect() }
}

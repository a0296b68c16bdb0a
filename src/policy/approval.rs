//! The `[[approval]]` config table, which lists the operations that require human approval.

use globset::{Glob, GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// A set of ref updates or commands that require human approval.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalRule {
    /// Glob patterns that match full ref names.
    pub refs: Vec<String>,
    pub on: Vec<RefAction>,
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefAction {
    /// Includes deletion, since a deleted ref can be created again with any value.
    ForcePush,
    Delete,
    /// Any change to the ref.
    Update,
}

impl ApprovalRule {
    /// Compiles `refs` into globs that match lowercase ref names. As in a refspec, `*` also matches `/`.
    pub fn compile_ref_patterns(&self) -> Result<GlobSet, globset::Error> {
        GlobSet::new(self.refs.iter().map(|pattern| compile_glob(pattern)).collect::<Result<Vec<_>, _>>()?)
    }

    /// Rejects a rule that can match nothing, which would otherwise be indistinguishable from a working rule.
    pub(super) fn validate_rule(&self) -> Result<(), String> {
        match (self.refs.is_empty(), self.on.is_empty(), self.commands.is_empty()) {
            (true, true, true) => return Err("it has neither `refs` nor `commands`".into()),
            (false, true, _) => return Err("`refs` needs `on`: any of force-push, delete and update".into()),
            (true, false, _) => return Err("`on` needs `refs`".into()),
            _ => {}
        }
        if self.commands.iter().any(|command| command.trim().is_empty()) {
            return Err("a command is blank".into());
        }
        // With a rule that it cannot parse, the guard would deny every command.
        if let Some(command) = self.commands.iter().find(|command| !starts_with_program(command)) {
            return Err(format!("`{command}` is not a program and its arguments, with every quote closed"));
        }
        self.refs
            .iter()
            .try_for_each(|pattern| validate_ref_pattern(pattern).map_err(|reason| format!("`{pattern}` {reason}")))
    }
}

fn compile_glob(pattern: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(&pattern.to_uppercase().to_lowercase()).backslash_escape(true).build()
}

fn validate_ref_pattern(pattern: &str) -> Result<(), String> {
    if !pattern.starts_with("refs/") {
        Err("is not a full name such as refs/heads/main or refs/tags/*".into())
    } else if pattern.ends_with('/') || matches!(pattern, "refs/heads" | "refs/tags") {
        Err("is a ref prefix; end it with /*".into())
    } else if pattern.contains(is_forbidden_in_ref) || pattern.contains("//") || pattern.contains("..") {
        Err("matches no valid ref name".into())
    } else if pattern.starts_with("refs/majordomus/") {
        Err("matches record refs, to which no rule applies".into())
    } else {
        compile_glob(pattern).map(drop).map_err(|error| format!("is not a pattern: {}", error.kind()))
    }
}

fn is_forbidden_in_ref(character: char) -> bool {
    character.is_ascii_control() || " ~:\\".contains(character)
}

fn starts_with_program(command: &str) -> bool {
    shlex::split(command).is_some_and(|words| words.first().is_some_and(|name| !name.starts_with('-')))
}

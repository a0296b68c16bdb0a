//! Detects which program manages a hook, and how that program chains to other hooks.

use std::path::{Path, PathBuf};

use super::GitHook;
use super::script::HookScript;

pub const PRE_COMMIT_CONFIG_FILE: &str = ".pre-commit-config.yaml";
const LEFTHOOK_SNIPPET: &str = include_str!("../../../../hooks/snippets/lefthook.yml");
const PRE_COMMIT_SNIPPET: &str = include_str!("../../../../hooks/snippets/pre-commit-config.yaml");

/// The program that manages a hook file. `Display` gives its name in messages.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum HookOwner {
    /// The hook file does not exist or is this tool's shim.
    #[strum(to_string = "nobody")]
    Unowned,
    Husky,
    Lefthook,
    PreCommit,
    /// A script that runs every file in `<hook>.d`, as Gitea's does.
    #[strum(to_string = "another script")]
    Dispatcher,
    #[strum(to_string = "another script")]
    CustomScript,
}

impl HookOwner {
    pub fn from_script(hook_script: &HookScript, hook: GitHook) -> Self {
        // husky regenerates this directory on every `npm install`, which discards other files in it.
        if hook_script
            .path
            .parent()
            .is_some_and(|directory| directory.ends_with(".husky/_") || directory.join("husky.sh").exists())
        {
            Self::Husky
        } else if !hook_script.is_present() || hook_script.is_shim(hook) {
            Self::Unowned
        } else if hook_script.contains_code("call_lefthook") {
            Self::Lefthook
        } else if hook_script.contains_code("hook-impl") {
            Self::PreCommit
        } else if hook_script.path.with_extension("d").is_dir() && hook_script.contains_code(".d") {
            Self::Dispatcher
        } else {
            Self::CustomScript
        }
    }

    /// Returns the path of a file that the owner runs as a git hook, provided that it exists and is executable.
    pub fn get_chained_hook_path(self, hook_path: &Path) -> Option<PathBuf> {
        match self {
            Self::PreCommit => Some(hook_path.with_extension("legacy")),
            Self::Dispatcher => Some(hook_path.with_extension("d").join("majordomus")),
            Self::Unowned | Self::Husky | Self::Lefthook | Self::CustomScript => None,
        }
    }

    /// Returns the files that configure what the owner runs. The first is the default.
    pub fn list_config_files(self, hook_path: &Path, worktree_root: &Path, hook: GitHook) -> Vec<PathBuf> {
        match self {
            Self::Husky => {
                hook_path.ancestors().nth(2).map(|directory| directory.join(hook.as_str())).into_iter().collect()
            }
            Self::Lefthook => {
                let stems = ["lefthook", ".lefthook", ".config/lefthook", "lefthook-local", ".lefthook-local"];
                stems
                    .into_iter()
                    .flat_map(|stem| {
                        ["yml", "yaml", "toml", "json"]
                            .map(|extension| worktree_root.join(stem).with_extension(extension))
                    })
                    .collect()
            }
            Self::PreCommit => vec![worktree_root.join(PRE_COMMIT_CONFIG_FILE)],
            Self::Unowned | Self::Dispatcher | Self::CustomScript => vec![hook_path.to_owned()],
        }
    }

    /// Returns an instruction and the snippet to add to the owner's config file.
    pub fn get_snippet(self, hook: GitHook) -> (&'static str, &'static str) {
        match self {
            Self::Lefthook => ("merge this into", LEFTHOOK_SNIPPET),
            Self::PreCommit => ("merge this into", PRE_COMMIT_SNIPPET),
            Self::Husky => ("put these lines at the top of", hook.get_snippet()),
            Self::Unowned => ("put `#!/bin/sh` and these lines into an executable", hook.get_snippet()),
            Self::Dispatcher | Self::CustomScript => {
                ("put these shell lines below the first line of", hook.get_snippet())
            }
        }
    }
}

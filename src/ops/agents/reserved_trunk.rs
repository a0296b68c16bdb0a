//! Detects the git commands that change which commit counts as the trunk, from which rules and trusted keys are read.

use crate::policy::Trunk;
use crate::policy::trunk::DEFAULT_TRUNK_BRANCHES;
use crate::shell::{ProgramInvocation, Word, matches_any_glob, matches_glob};

const REMOTE_PREFIX: &str = "refs/remotes/";

/// The repository state that the check needs. `find_trunk` is called only for a command that may move the trunk.
pub struct TrunkContext<'a> {
    pub find_trunk: &'a dyn Fn() -> Option<Trunk>,
    pub has_rules: bool,
}

/// Returns whether `invocation` repoints a remote's HEAD, or writes the trunk's ref other than by fetching that branch.
pub fn moves_trunk(invocation: &ProgramInvocation, context: &TrunkContext<'_>) -> bool {
    let [program, subcommand, ..] = invocation.words() else { return false };
    if program != "git" || !matches_any_glob("remote symbolic-ref update-ref branch fetch pull push config", subcommand)
    {
        return false;
    }
    let arguments =
        invocation.parse_arguments(2, if subcommand == "branch" { "" } else { "-m -t --master --track" }, 0);
    // An unknown part becomes a variable reference, which equals no part of a ref name.
    let operand_texts: Vec<_> = arguments.operands.iter().map(|(_, operand)| operand.to_source()).collect();
    let operands: Vec<&str> = operand_texts.iter().map(AsRef::as_ref).collect();

    match (&*subcommand.to_source(), &operands[..]) {
        _ if arguments.has_flag("-h --help") => false,
        ("remote", ["set-head", ..]) => true,
        ("remote", ["add", "origin", ..]) => arguments.has_flag("-m --master"),
        ("remote", ["remove" | "rm" | "rename", name, ..]) => {
            context.has_rules && (context.find_trunk)().is_some_and(|trunk| trunk.remote.as_deref() == Some(name))
        }
        ("symbolic-ref", [name, remainder @ ..]) => {
            (!remainder.is_empty() || arguments.has_flag("-d --delete")) && name.starts_with(REMOTE_PREFIX)
        }
        ("update-ref", [name, ..]) => name.starts_with(REMOTE_PREFIX) && is_trunk_ref(name, context),
        ("update-ref", []) => invocation
            .stdin_text
            .iter()
            .flat_map(|input| input.as_word().split_whitespace())
            .any(|word| word.starts_with(REMOTE_PREFIX) && is_trunk_ref(&word.to_source(), context)),
        ("branch", names) => {
            arguments.has_flag("-r --remotes")
                && arguments.has_flag("-d -D --delete")
                && names.iter().any(|name| is_trunk_ref(&format!("{REMOTE_PREFIX}{name}"), context))
        }
        ("push", [".", refspecs @ ..]) => refspecs.iter().any(|refspec| writes_trunk(refspec, false, context)),
        ("fetch" | "pull", [remote, refspecs @ ..]) => {
            let refmaps = arguments.flags.iter().filter(|flag| flag.name == "refmap").filter_map(|flag| flag.value);
            let mut refspecs = refspecs
                .iter()
                .copied()
                .map(Word::new)
                .chain(refmaps)
                .filter(|refspec| refspec.contains(REMOTE_PREFIX));
            refspecs.any(|refspec| {
                let refspec = refspec.to_source();
                writes_trunk(&refspec, refspec.contains(&format!(":{REMOTE_PREFIX}{remote}/")), context)
            })
        }
        ("config", [.., key, refspec])
            if let Some(remote) =
                key.strip_prefix("remote.").and_then(|remainder| remainder.strip_suffix(".fetch")) =>
        {
            writes_trunk(refspec, refspec.contains(&format!(":{REMOTE_PREFIX}{remote}/")), context)
        }
        _ => false,
    }
}

/// Returns whether `path` is the file of a remote-tracking ref.
pub fn is_remote_ref_file(path: &str) -> bool {
    path.contains(".git/refs/remotes/") || path.ends_with(".git/packed-refs")
}

/// Returns whether `refspec` writes a ref of the trunk from anything but the same branch of the ref's own remote.
fn writes_trunk(refspec: &str, is_own_remote: bool, context: &TrunkContext<'_>) -> bool {
    let Some((source, destination)) = refspec.trim_start_matches('+').split_once(':') else { return false };
    let Some((_, branch)) = destination.strip_prefix(REMOTE_PREFIX).and_then(|remainder| remainder.split_once('/'))
    else {
        return false;
    };
    let is_default_mapping = is_own_remote && source.strip_prefix("refs/heads/").unwrap_or(source) == branch;
    !is_default_mapping && is_trunk_ref(destination, context)
}

fn is_trunk_ref(name: &str, context: &TrunkContext<'_>) -> bool {
    list_trunk_refs(context).iter().any(|trunk_ref| is_same_ref(name, trunk_ref))
}

/// Returns the trunk's ref and its remote's HEAD.
fn list_trunk_refs(context: &TrunkContext<'_>) -> Vec<String> {
    match (context.find_trunk)() {
        Some(Trunk { reference, remote: Some(remote), .. }) => vec![reference, format!("{REMOTE_PREFIX}{remote}/HEAD")],
        _ => ["HEAD"]
            .into_iter()
            .chain(DEFAULT_TRUNK_BRANCHES)
            .map(|branch| format!("{REMOTE_PREFIX}origin/{branch}"))
            .collect(),
    }
}

/// Returns whether `name`, which may contain the `*` of a refspec, matches `trunk_ref`. The match is case-insensitive,
/// like some file systems.
fn is_same_ref(name: &str, trunk_ref: &str) -> bool {
    matches_glob(&name.to_lowercase(), &trunk_ref.to_lowercase())
}

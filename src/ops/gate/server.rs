//! Builds the push context for the pre-receive hook.

use std::env;
use std::path::Path;

use super::error::{GateError, Result};
use super::push::{HookSide, PushContext, is_ref_written};
use super::update::{PushedRefUpdate, RefCategory};
use crate::git::{ByteSlice, Repo};
use crate::policy::TRUNK_UNKNOWN;
use crate::policy::settings::ConfigKey;
use crate::policy::trunk::{PushTrunk, resolve_push_trunk};
use crate::util::diagnostic::{Diagnostic, DiagnosticCode};
use crate::util::text::quote_shell_word;

const STALE_UPDATE: DiagnosticCode = DiagnosticCode::new("stale_update");

impl<'r> PushContext<'r> {
    pub fn from_server(repo: &'r mut Repo, requested_updates: Vec<PushedRefUpdate>) -> Result<Self> {
        if env::var_os("GIT_NAMESPACE").is_some_and(|name| !name.is_empty()) {
            return Err(GateError::UnsupportedNamespace);
        }
        // A push that only deletes refs has no quarantine directory.
        if let Some(quarantine) = env::var_os("GIT_OBJECT_DIRECTORY") {
            repo.add_object_directory(
                &std::path::absolute(Path::new(&quarantine)).map_err(GateError::ResolveQuarantine)?,
            )?;
        }
        let mut push = Self {
            repo,
            side: HookSide::Server,
            updates: Vec::new(),
            trunk: None,
            trunk_name: None,
            diagnostics: Vec::new(),
        };
        push.resolve_updates(requested_updates)?;
        if !push.updates.is_empty() {
            push.resolve_trunk()?;
        }
        Ok(push)
    }

    /// Resolves the actual name and old value of each update. The client's values are unverified: git follows symbolic
    /// refs, and deletes a ref unconditionally if the old value is the null id.
    fn resolve_updates(&mut self, requested_updates: Vec<PushedRefUpdate>) -> Result<()> {
        let names: Vec<_> = requested_updates.iter().map(|update| update.name.as_bstr()).collect();
        let destinations = self.repo.resolve_destinations(&names)?;
        for (PushedRefUpdate { name, old, new, .. }, destination) in requested_updates.into_iter().zip(destinations) {
            let alias = (name != destination.name).then_some(name);
            let update = PushedRefUpdate { name: destination.name, alias, old: destination.current_target, new };
            let matches_expected_old = update.old == old || (old, new) == (None, None);
            // Clones can make the same change to a record ref concurrently; git reports the failure to the later one.
            if update.old == new && (matches_expected_old || new.is_none() || !update.is_project_ref()) {
                continue;
            }
            if matches_expected_old {
                self.updates.push(update);
            } else {
                let ref_label =
                    if update.is_project_ref() { update.get_display_name() } else { "a record's ref".to_owned() };
                let stale_error =
                    Diagnostic::error(STALE_UPDATE, format!("{ref_label} has changed since this push began"));
                self.diagnostics.push(stale_error.with_hint("fetch, and push again"));
            }
        }
        Ok(())
    }

    fn resolve_trunk(&mut self) -> Result<()> {
        let trunk = resolve_push_trunk(self.repo, |name| is_ref_written(&self.updates, name))?;
        let first_branch =
            self.updates.iter().find(|update| update.get_category() == RefCategory::Branch && update.new.is_some());
        // A trunk would add its own signers, and any other branch would make the trunk unknown.
        if first_branch.is_some()
            && !matches!(trunk, PushTrunk::Existing { .. })
            && self.is_records_only_repository()?
        {
            return Err(GateError::RecordsOnlyRepository);
        }
        match (trunk, first_branch) {
            (PushTrunk::Existing { reference, commit, conflicting_ref }, _) => {
                if let Some(conflicting_ref) = conflicting_ref {
                    let message = format!(
                        "HEAD names no branch, so with {conflicting_ref} the trunk would no longer be {reference}"
                    );
                    self.diagnostics
                        .push(Diagnostic::error(TRUNK_UNKNOWN, message).with_hint(format_set_head_hint(&reference)));
                }
                self.trunk = Some(commit);
                self.trunk_name = Some(reference);
            }
            (PushTrunk::Created { reference }, _) => self.trunk_name = Some(reference),
            (PushTrunk::Unknown(reason), _) => return Err(GateError::Policy(reason.into())),
            (PushTrunk::Absent, Some(branch)) => {
                let message = "HEAD names no branch, so the next push is accepted only if it creates that branch";
                self.diagnostics.push(
                    Diagnostic::warning(TRUNK_UNKNOWN, message)
                        .with_hint(format_set_head_hint(&branch.get_display_name())),
                );
            }
            (PushTrunk::Absent, None) => {}
        }
        Ok(())
    }

    fn is_records_only_repository(&self) -> Result<bool> {
        Ok(ConfigKey::Repository.is_set(self.repo) && self.repo.has_refs("refs/majordomus/")?)
    }
}

fn format_set_head_hint(branch: &str) -> String {
    format!("in the bare repository, run `git symbolic-ref HEAD {}`", quote_shell_word(branch))
}

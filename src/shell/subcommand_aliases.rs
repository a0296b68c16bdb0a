//! Subcommand aliases, so that a rule for `docker push` also matches `docker image push`.

use std::iter;

use super::invocation::ProgramInvocation;
use super::pattern::MatchResult;
use super::word::{Word, matches_any_glob};

/// The maximum number of option values that may precede a subcommand word.
const MAX_OPTION_VALUE_COUNT: usize = 8;
const CONTAINER_PROGRAMS: &str = "docker podman nerdctl";

/// The program names, the alias and the canonical name. The alias has one or two words, each a space-separated list of
/// alternatives. In the canonical name, `_` is replaced with the last matched word.
type SubcommandAlias = (&'static str, &'static [&'static str], &'static str);

#[rustfmt::skip]
const SUBCOMMAND_ALIASES: &[SubcommandAlias] = &[
    (CONTAINER_PROGRAMS, &["image", "rm remove"], "rmi"),
    (CONTAINER_PROGRAMS, &["image", "build history import load pull push save tag"], "_"),
    (CONTAINER_PROGRAMS, &["builder buildx", "build b"], "build"),
    (CONTAINER_PROGRAMS, &["container", "rm remove"], "rm"),
    (CONTAINER_PROGRAMS, &["container", "attach commit cp create exec export kill pause rename restart run start stop unpause \
        update"], "_"),
    (CONTAINER_PROGRAMS, &["volume", "remove"], "volume rm"),
    (CONTAINER_PROGRAMS, &["network", "remove"], "network rm"),
    // npm accepts any unambiguous prefix of a command.
    ("npm", &["pu pub publ publi publis"], "publish"),
    ("npm", &["unp unpu unpub unpubl unpubli unpublis"], "unpublish"),
    ("npm", &["dep depr depre deprec depreca deprecat"], "deprecate"),
    ("npm", &["add i in ins inst insta instal isnt isnta isntal isntall"], "install"),
    ("npm", &["r rm remove un uni unin unins uninst uninsta uninstal unlink"], "uninstall"),
    ("npm", &["u up upd upda updat upgrade udpate"], "update"),
    ("npm", &["run-script rum urn"], "run"),
    ("npm", &["clean-install ic install-clean isntall-clean"], "ci"),
    ("npm", &["x"], "exec"),
    ("npm", &["author"], "owner"),
    ("npm", &["dist-tags"], "dist-tag"),
    ("yarn", &["npm", "publish"], "_"),
    ("helm", &["del delete un"], "uninstall"),
    ("gh", &["pr", "new"], "pr create"),
    ("gh", &["issue", "new"], "issue create"),
    ("gh", &["gist", "new"], "gist create"),
    ("gh", &["release", "new"], "release create"),
    ("gh", &["repo", "new"], "repo create"),
    ("gh", &["secret", "remove"], "secret delete"),
    ("gh", &["variable", "remove"], "variable delete"),
    ("git", &["send-pack"], "push"),
    ("git", &["stage"], "add"),
];

impl ProgramInvocation {
    /// Returns the invocation rewritten with each possible canonical subcommand name, with the certainty of each
    /// rewrite.
    pub(super) fn list_canonical_forms(&self) -> Vec<(Self, MatchResult)> {
        let words = &self.words;
        let mut canonical_forms = Vec::new();
        for &(_, alias, canonical_name) in self.iter_aliases() {
            for first_index in
                self.iter_subcommand_indices(1).filter(|&index| matches_any_glob(alias[0], &words[index]))
            {
                let Some(alternatives) = alias.get(1) else {
                    canonical_forms
                        .push((self.with_canonical_name(first_index, first_index, canonical_name), MatchResult::Yes));
                    continue;
                };
                for last_index in self.iter_subcommand_indices(first_index + 1) {
                    if matches_any_glob(alternatives, &words[last_index]) {
                        canonical_forms.push((
                            self.with_canonical_name(first_index, last_index, canonical_name),
                            MatchResult::Yes,
                        ));
                    } else if !words[last_index].is_known() {
                        canonical_forms.push((
                            self.with_canonical_name(first_index, last_index, canonical_name),
                            MatchResult::Unknown,
                        ));
                    }
                }
            }
        }
        canonical_forms
    }

    fn iter_aliases(&self) -> impl Iterator<Item = &'static SubcommandAlias> {
        SUBCOMMAND_ALIASES.iter().filter(|(programs, ..)| matches_any_glob(programs, &self.words[0]))
    }

    /// Yields the candidate indices, from `start`, of the next subcommand word. A word after an option may be that
    /// option's value.
    fn iter_subcommand_indices(&self, start: usize) -> impl Iterator<Item = usize> {
        iter::successors(self.find_operand(start), |&index| {
            if self.may_be_option_value(index) { self.find_operand(index + 1) } else { None }
        })
        .take(MAX_OPTION_VALUE_COUNT + 1)
    }

    fn find_operand(&self, start: usize) -> Option<usize> {
        (start..self.words.len()).find(|&index| !self.words[index].starts_with('-'))
    }

    fn may_be_option_value(&self, index: usize) -> bool {
        let previous_word = &self.words[index - 1];
        let word = &self.words[index];
        previous_word.starts_with('-')
            && !previous_word.contains('=')
            && !self.iter_aliases().any(|(_, alias, canonical_name)| {
                matches_any_glob(alias[0], word) || matches_any_glob(canonical_name, word)
            })
    }

    /// Returns a copy with the words at `first_index` and `last_index` replaced by `canonical_name`. Options between
    /// them are moved after it.
    fn with_canonical_name(&self, first_index: usize, last_index: usize, canonical_name: &str) -> Self {
        let mut invocation = self.clone();
        if last_index > first_index {
            invocation.words.remove(last_index);
        }
        invocation.words.splice(
            first_index..=first_index,
            canonical_name.split(' ').map(|word| Word::new(word).replace("_", self.words[last_index].as_word())),
        );
        invocation
    }
}

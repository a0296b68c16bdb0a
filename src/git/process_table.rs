//! Detects whether a running process may hold a lock file of a repository.

#[cfg(target_os = "linux")]
pub(super) use linux::is_lock_unused;

/// Always returns `false`: without `/proc`, a lock cannot be proven unused.
#[cfg(not(target_os = "linux"))]
pub(super) fn is_lock_unused(_lock_path: &std::path::Path, _common_dir: &std::path::Path) -> bool {
    false
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use crate::git::ByteSlice;

    /// Returns `true` only if the current user owns `lock_path`, no process has it open, and no git process runs in the
    /// repository of `common_dir`.
    pub fn is_lock_unused(lock_path: &Path, common_dir: &Path) -> bool {
        let Ok(lock_path) = lock_path.canonicalize() else { return false };
        let Ok(common_dir) = common_dir.canonicalize() else { return false };
        let Ok(entries) = fs::read_dir("/proc") else { return false };
        let is_owned_by_current_user =
            fs::metadata(&lock_path).is_ok_and(|lock| lock.uid() == rustix::process::geteuid().as_raw());
        let mut processes = entries.flatten().map(|entry| entry.path());
        // git closes a lock file while it holds the lock; JGit and libgit2 keep it open.
        is_owned_by_current_user
            && !processes.any(|process| is_git_running_in(&process, &common_dir) || has_open_file(&process, &lock_path))
    }

    fn has_open_file(process: &Path, path: &Path) -> bool {
        let mut descriptors = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
        descriptors.any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|target| target == path))
    }

    fn is_git_running_in(process: &Path, common_dir: &Path) -> bool {
        let name = read_process_file(process, "comm");
        let command_line = read_process_file(process, "cmdline");
        let arguments: Vec<_> = command_line.split_str("\0").collect();
        let is_git = match name.trim() {
            b"git" => find_subcommand(&arguments) != Some(b"majordomus"),
            name => name.starts_with(b"git-") && name != b"git-majordomus",
        };
        if !is_git {
            return false;
        }
        let Ok(directory) = fs::read_link(process.join("cwd")) else { return false };

        let environment = read_process_file(process, "environ");
        let inline_git_dirs = arguments.iter().copied().chain(environment.split_str("\0"));
        let inline_git_dirs = inline_git_dirs
            .filter_map(|argument| argument.strip_prefix(b"--git-dir=").or(argument.strip_prefix(b"GIT_DIR=")));
        let separate_git_dirs = arguments.windows(2).filter(|pair| pair[0] == b"--git-dir").map(|pair| pair[1]);
        let explicit_git_dirs =
            inline_git_dirs.chain(separate_git_dirs).map(|path| directory.join(path.to_path_lossy()));
        let discovered_git_dir = directory.ancestors().map(|ancestor| ancestor.join(".git")).find(|path| path.exists());
        explicit_git_dirs
            .chain(discovered_git_dir)
            .chain([directory.clone()])
            .any(|path| is_within_repository(&path, common_dir))
    }

    fn find_subcommand<'a>(arguments: &[&'a [u8]]) -> Option<&'a [u8]> {
        let mut pairs = arguments.windows(2);
        pairs.find(|pair| !matches!(pair[0], b"-C" | b"-c") && !pair[1].starts_with(b"-")).map(|pair| pair[1])
    }

    /// Returns an empty result if the process has exited or belongs to another user.
    fn read_process_file(process: &Path, name: &str) -> Vec<u8> {
        fs::read(process.join(name)).unwrap_or_default()
    }

    /// Returns whether `path` resolves to a location inside `common_dir`. `path` is a directory, or the `.git` file of
    /// a linked worktree or submodule.
    fn is_within_repository(path: &Path, common_dir: &Path) -> bool {
        let gitfile_content = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
        let target = match (gitfile_content.strip_prefix(b"gitdir:"), path.parent()) {
            (Some(target), Some(parent)) => parent.join(target.trim().to_path_lossy()),
            _ => path.to_owned(),
        };
        target.canonicalize().is_ok_and(|target| target.starts_with(common_dir))
    }
}

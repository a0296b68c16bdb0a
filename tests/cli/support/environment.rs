//! A temporary directory with a bare remote and any number of simulated machines.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Machine;

pub struct TestEnvironment {
    root: PathBuf,
    _temp_directory: TempDir,
}

impl TestEnvironment {
    /// Creates an environment without a repository.
    pub fn new_empty() -> Self {
        let temp_directory = TempDir::new().unwrap();
        Self { root: temp_directory.path().canonicalize().unwrap(), _temp_directory: temp_directory }
    }

    /// Creates an environment with a remote whose `main` has one commit.
    pub fn new() -> Self {
        Self::with_init_options("")
    }

    /// Like [`Self::new`], but passes `options` to `git init`.
    pub fn with_init_options(options: &str) -> Self {
        let test_env = Self::new_empty();
        let remote = test_env.get_remote_path().display().to_string();
        test_env.create_machine("initializer").run_shell(&format!(
            "git init -q --bare {options} '{remote}' && git init -q {options} && echo '# Project' >README.md
             git add . && git commit -qm 'Start the project' && git push -q '{remote}' main"
        ));
        test_env
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn get_remote_path(&self) -> PathBuf {
        self.root.join("remote.git")
    }

    /// Returns a machine with its own home whose working directory is the bare remote.
    pub fn get_server(&self) -> Machine {
        self.create_machine("server").with_directory(self.get_remote_path())
    }

    /// Creates a machine with an empty working directory.
    pub fn create_machine(&self, name: &str) -> Machine {
        Machine::new(self.root.join(name))
    }

    /// Creates a machine whose working directory is a clone of the remote.
    pub fn create_clone(&self, name: &str) -> Machine {
        self.create_clone_with_options(name, "")
    }

    /// Like [`Self::create_clone`], but passes `options` to `git clone`.
    pub fn create_clone_with_options(&self, name: &str, options: &str) -> Machine {
        let machine = self.create_machine(name);
        machine.run_shell(&format!("git clone -q {options} 'file://{}' .", self.get_remote_path().display()));
        machine
    }

    /// Creates one clone for each of `names`, and lists its device key on the trunk under that name.
    pub fn create_trusted_clones<const N: usize>(&self, names: [&str; N]) -> [Machine; N] {
        let machines = names.map(|name| self.create_clone(name));
        for (name, machine) in names.iter().zip(&machines) {
            machines[0]
                .run_cli(&format!("trust add {name} '{}'", machine.get_device_key().public_key))
                .assert_exit_code(0);
        }
        machines[0].run_shell("git add .majordomus && git commit -qm 'Trust the team' && git push -q");
        for machine in &machines[1..] {
            machine.run_shell("git pull -q");
        }
        machines
    }
}

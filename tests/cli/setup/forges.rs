//! Tests against real servers on the loopback interface: Gitea over HTTP, and OpenSSH.

use std::fs::File;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::{BLOCKING_SCRIPT, get_project_path};
use crate::support::{CliOutput, Daemon, Machine, TestEnvironment, find_free_port, get_external_tool_path, wait_until};

const NOBODY_UID: u32 = 65534;

/// Adds `desktop` to a repository whose server runs the gate, and asserts that handovers sync in both directions.
fn assert_handover_round_trip(laptop: &Machine, desktop: &Machine) {
    desktop.run_shell("git pull -q");
    desktop.run_cli("init --personal").assert_exit_code(0);
    desktop
        .run_cli("continuity publish -m 'From a stranger.' --sync")
        .assert_exit_code(10)
        .assert_output_contains("push_refused");
    desktop.init_and_commit("--name desktop");
    laptop.run_shell("git pull -q");

    let id = laptop.publish_handover("There.", "--sync");
    desktop.run_shell("git pull -q");
    desktop.run_cli(&format!("continuity resume {id}")).assert_exit_code(0).assert_output_contains("There.");
    desktop.publish_handover("And back.", "--sync");
    laptop.run_cli("continuity resume --sync").assert_exit_code(0).assert_output_contains("And back.");

    laptop.assert_server_gate_active();
    laptop
        .push_record("continuity", &laptop.create_foreign_record())
        .assert_exit_code(1)
        .assert_output_contains("foreign_repository");
}

fn start_server(mut command: Command, host: &Machine, port: u16) -> Daemon {
    let log = File::create(host.home.join("log")).unwrap();
    let mut daemon = Daemon::spawn_command(command.stdout(log.try_clone().unwrap()).stderr(log));
    wait_until("the server", || {
        assert!(daemon.0.try_wait().unwrap().is_none(), "{}", host.read_file("../log"));
        TcpStream::connect(("127.0.0.1", port)).ok()
    });
    daemon
}

fn build_gitea_command(host: &Machine, is_root: bool, script: &str) -> Command {
    let mut command = host.build_command("sh");
    if is_root {
        command.uid(NOBODY_UID).gid(NOBODY_UID);
    }
    command.args(["-ec", script]);
    command
}

fn create_file_through_web_api(port: u16, password: &str, path: &str, content: &str) -> ureq::http::StatusCode {
    let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
    let request = agent.post(format!("http://127.0.0.1:{port}/api/v1/repos/ada/work/contents/{path}"));
    let request = request.header("Authorization", format!("Basic {}", STANDARD.encode(format!("ada:{password}"))));
    let body = json!({"content": STANDARD.encode(content)}).to_string();
    request.content_type("application/json").send(body).unwrap().status()
}

#[test]
#[ignore = "needs Gitea"]
fn gate_and_sync_work_with_gitea_over_http() {
    let (test_env, port) = (TestEnvironment::new_empty(), find_free_port());
    let host = test_env.create_machine("host");
    let is_root = host.run_shell("id -u") == "0";
    let account = if is_root { "nobody".to_owned() } else { host.run_shell("id -un") };
    let settings = format!(
        "RUN_USER = {account}\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nDISABLE_SSH = true\n\
         OFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
         [repository]\nENABLE_PUSH_CREATE_USER = true\n[cron.update_checker]\nENABLED = false\n"
    );
    host.write_file("custom/conf/app.ini", settings);
    // Gitea refuses to run as root, and other accounts cannot access root's files.
    let (gitea, snippet) = (get_external_tool_path("conda/bin/gitea"), get_project_path("hooks/snippets/gitea.sh"));
    host.run_shell(&format!(
        "mkdir ~/bin && cp '{}' '{}' \"$(command -v git-majordomus)\" ~/bin
         chmod 755 ../.. && chown -R {account} ~",
        gitea.display(),
        snippet.display()
    ));
    let host = host
        .with_env("GITEA_WORK_DIR", &host.working_directory)
        .with_env("USER", &account)
        .with_env("PATH", "/usr/bin:/bin");
    let password = format!("p{}", fastrand::u64(1 << 60..));
    let create_user_script = format!(
        "~/bin/gitea migrate && ~/bin/gitea admin user create --username ada --password {password} \
         --email ada@example.invalid --must-change-password=false"
    );
    CliOutput::from_command(build_gitea_command(&host, is_root, &create_user_script), "").assert_exit_code(0);
    let _gitea = start_server(build_gitea_command(&host, is_root, "exec ~/bin/gitea web"), &host, port);

    let [laptop, desktop] = ["laptop", "desktop"].map(|name| test_env.create_machine(name));
    let url = format!("http://ada:{password}@127.0.0.1:{port}/ada/work.git");
    laptop.run_shell(&format!("git init -q && git remote add origin {url}"));
    laptop.commit_file("README.md", "# Project");
    laptop.run_shell("git push -q --set-upstream origin main");
    desktop.run_shell(&format!("git clone -q {url} ."));
    laptop.init_and_commit("--name laptop");
    let install_hook_command =
        build_gitea_command(&host, is_root, "PATH=$PATH:~/bin sh ~/bin/gitea.sh data/gitea-repositories");
    CliOutput::from_command(install_hook_command, "")
        .assert_exit_code(0)
        .assert_output_contains("hooks/pre-receive.d/majordomus");
    CliOutput::from_command(build_gitea_command(&host, is_root, "~/bin/gitea admin regenerate hooks"), "")
        .assert_exit_code(0);
    assert_handover_round_trip(&laptop, &desktop);

    assert!(!create_file_through_web_api(port, &password, "edited.sh", BLOCKING_SCRIPT).is_success());
    assert!(create_file_through_web_api(port, &password, "edited.sh", "#!/bin/sh\ncat notes.txt\n").is_success());
}

#[test]
#[ignore = "needs sshd"]
fn gate_and_sync_work_over_openssh() {
    let (test_env, port) = (TestEnvironment::new(), find_free_port());
    let host = test_env.create_machine("host");
    let (host_key, login_key) = (host.generate_key("host-key"), host.generate_key("login"));
    let home = host.home.display();
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {home}/host-key\nAuthorizedKeysFile {home}/login.pub\nPidFile none\n\
         StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\nSetEnv HOME={home}\n"
    );
    host.write_file("sshd_config", settings);
    host.write_file("known_hosts", format!("[127.0.0.1]:{port} {}\n", host_key.public_key));
    // When run as root, sshd requires the empty directory that its service normally creates.
    host.run_shell("[ \"$(id -u)\" != 0 ] || mkdir -p /run/sshd");
    let mut sshd = host.build_command("/usr/sbin/sshd");
    sshd.args(["-D", "-e", "-f"]).arg(host.working_directory.join("sshd_config"));
    let _sshd = start_server(sshd, &host, port);

    test_env.get_server().run_cli("init --server").assert_exit_code(0);
    let ssh = format!("ssh -F none -i {} -o UserKnownHostsFile={home}/project/known_hosts", login_key.path.display());
    let [laptop, desktop] =
        ["laptop", "desktop"].map(|name| test_env.create_machine(name).with_env("GIT_SSH_COMMAND", &ssh));
    for machine in [&laptop, &desktop] {
        machine.run_shell(&format!("git clone -q ssh://127.0.0.1:{port}{} .", test_env.get_remote_path().display()));
    }
    laptop.init_and_commit("--name laptop");
    assert_handover_round_trip(&laptop, &desktop);
}

//! Benchmarks infrequent commands: setup, trust and notification.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::thread;

use super::continuity::{LINEAGE_COUNT, create_writable_clone};
use crate::command::BenchCommand;
use crate::fixture::BenchFixture;
use crate::generators::{HandoverStoreSpec, RefLayout, create_checkout};
use crate::measure::{BenchRunner, Benchmark};

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let store = HandoverStoreSpec {
        record_count: fixture.scale_count(10_000),
        lineage_count: LINEAGE_COUNT,
        ref_layout: RefLayout::Pruned,
    };
    let mut run_benchmark = |command: &str, build_command: &dyn Fn(&Path) -> BenchCommand| {
        bench.run_benchmark(&format!("`{command}`, {store}"), || {
            Ok(Benchmark::new(build_command(&create_writable_clone(fixture, store)?)))
        });
    };
    run_benchmark("init", &|clone| {
        build_init_command(fixture, clone).with_setup(fixture.build_tool_command(clone, "uninstall"))
    });
    run_benchmark("doctor", &|clone| {
        fixture
            .build_tool_command(clone, "doctor")
            .with_expected_exit_codes(&[0, 10])
            .with_expected_output("pre-push")
            .with_setup(build_init_command(fixture, clone))
    });
    run_benchmark("uninstall", &|clone| {
        fixture
            .build_tool_command(clone, "uninstall")
            .with_expected_output("pre-push")
            .with_setup(build_init_command(fixture, clone))
    });
    let install = "agent install";
    let uninstall = "agent uninstall";
    run_benchmark(install, &|clone| {
        fixture
            .build_tool_command(clone, install)
            .with_expected_output("claude")
            .with_setup(fixture.build_tool_command(clone, uninstall))
    });
    run_benchmark(uninstall, &|clone| {
        fixture
            .build_tool_command(clone, uninstall)
            .with_expected_output("claude")
            .with_setup(fixture.build_tool_command(clone, install))
    });
    run_benchmark("brief", &|clone| fixture.build_tool_command(clone, "brief").with_expected_output("nested comments"));

    let key_generation_script =
        "git checkout -q .majordomus && rm -f ../key* && ssh-keygen -q -t ed25519 -N '' -f ../key";
    run_benchmark("trust add", &|clone| build_trust_add_command(fixture, key_generation_script, clone));
    for command in ["trust retire", "trust remove"] {
        run_benchmark(command, &|clone| {
            fixture
                .build_tool_command(clone, command)
                .with_command_line("desktop")
                .with_expected_output("desktop")
                .with_setup(build_trust_add_command(fixture, key_generation_script, clone))
        });
    }

    bench.run_benchmark("`notify`, to a server on this machine", || {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let topic = format!("http://{}/bench", listener.local_addr()?);
        thread::spawn(move || listener.incoming().try_for_each(|stream| accept_message(stream?)));
        let clone = fixture.copy_directory(&create_checkout(fixture, 100, 10)?)?.join("clone");
        fixture.build_git_command(&clone, "config majordomus.notifyUrl").with_arguments([topic]).run_checked()?;
        Ok(Benchmark::new(fixture.build_tool_command(&clone, "notify Done")))
    });
}

fn build_trust_add_command(fixture: &BenchFixture, key_generation_script: &str, clone: &Path) -> BenchCommand {
    fixture
        .build_tool_command(clone, "trust add desktop ../key.pub")
        .with_expected_output("desktop")
        .with_setup(fixture.build_shell_command(clone, key_generation_script))
}

fn build_init_command(fixture: &BenchFixture, clone: &Path) -> BenchCommand {
    fixture.build_tool_command(clone, "init")
}

/// Responds immediately as a mock ntfy server, so that only the client is timed.
fn accept_message(mut stream: TcpStream) -> io::Result<()> {
    const RESPONSE_BODY: &str = r#"{"id":"bench","time":1,"event":"message","topic":"bench"}"#;
    let mut request = BufReader::new(&stream);
    let headers: Vec<_> = request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let content_length =
        headers.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    io::copy(&mut request.take(content_length.unwrap_or(0)), &mut io::sink())?;
    stream.write_all(
        format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{RESPONSE_BODY}", RESPONSE_BODY.len()).as_bytes(),
    )
}

//! Benchmarks calls to a running MCP server and worker against the equivalent CLI commands.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};
use git_majordomus::policy::settings::EnvVariable;
use serde_json::{Value, json};

use super::decision::{create_pending_request, create_writable_clone};
use crate::command::BenchCommand;
use crate::fixture::BenchFixture;
use crate::generators::{HandoverStoreSpec, RefLayout, RequestStoreSpec};
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget, measure_wall_time};

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    let request_store = RequestStoreSpec { total_count: fixture.scale_count(10_000), pending_count: 20 };
    let handover_store = HandoverStoreSpec {
        record_count: fixture.scale_count(10_000),
        lineage_count: 200,
        ref_layout: RefLayout::Pruned,
    };
    bench.run_benchmark("`mcp`, from its start to the list of tools", || {
        let clone = RequestStoreSpec { total_count: 20, pending_count: 20 }.create_store(fixture)?.join("clone");
        Ok(Benchmark::new(move || {
            measure_wall_time(|| BenchServer::start_mcp(fixture, &clone)?.send_request("tools/list", &json!({})))
        }))
    });
    bench.run_benchmark("`mcp`, `check_command`", || {
        let clone = RequestStoreSpec { total_count: 20, pending_count: 20 }.create_store(fixture)?.join("clone");
        build_mcp_benchmark(fixture, &clone, "check_command", json!({"command": "cargo test"}), "check 'cargo test'")
    });
    bench.run_benchmark(&format!("`mcp`, `continuity_plan`, {handover_store}"), || {
        build_mcp_benchmark(
            fixture,
            &handover_store.create_store(fixture)?.join("clone"),
            "continuity_plan",
            json!({}),
            "continuity plan",
        )
    });
    bench.run_benchmark(&format!("`mcp`, `decision_list`, {request_store}"), || {
        build_mcp_benchmark(
            fixture,
            &request_store.create_store(fixture)?.join("clone"),
            "decision_list",
            json!({}),
            "decision list",
        )
    });
    bench.run_benchmark(&format!("`worker`, `decision_list`, {request_store}"), || {
        build_worker_benchmark(
            fixture,
            &request_store.create_store(fixture)?.join("clone"),
            "decision_list",
            json!({}),
            "decision list",
        )
    });
    bench.run_benchmark(&format!("`worker`, `decision_get`, {request_store}"), || {
        let clone = create_writable_clone(fixture, request_store)?;
        let id = create_pending_request(fixture, &clone)?;
        build_worker_benchmark(fixture, &clone, "decision_get", json!({"id": id}), &format!("decision show {id}"))
    });
}

fn build_mcp_benchmark<'a>(
    fixture: &BenchFixture,
    clone: &Path,
    tool: &str,
    arguments: Value,
    command: &str,
) -> Result<Benchmark<'a>> {
    let mut server = BenchServer::start_mcp(fixture, clone)?;
    let call = json!({"name": tool, "arguments": arguments});
    Ok(add_cli_baseline(
        Benchmark::new(move || measure_wall_time(|| server.send_request("tools/call", &call))),
        fixture.build_tool_command(clone, command),
    ))
}

fn add_cli_baseline(benchmark: Benchmark<'_>, command: BenchCommand) -> Benchmark<'_> {
    benchmark
        .with_baseline("the command", command.with_command_line("--format json"))
        .with_target(PerformanceTarget::Ratio(1.0))
}

fn build_worker_benchmark(
    fixture: &BenchFixture,
    clone: &Path,
    tool: &str,
    arguments: Value,
    command: &str,
) -> Result<Benchmark<'static>> {
    let key = format!("{:032x}", fastrand::u128(..));
    let server_command = fixture
        .build_tool_command(clone, "worker --listen 127.0.0.1:0 --rate 1000000")
        .with_variable(EnvVariable::WorkerKey.as_str(), &key);
    let mut server = BenchServer::start_process(&server_command)?;
    let url = server.read_line()?.rsplit(' ').next().unwrap_or_default().to_owned();
    let client = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let body = format_request("tools/call", &json!({"name": tool, "arguments": arguments}));
    let call_tool = move || {
        let _server_guard = &server;
        let request = client.post(&url).content_type("application/json");
        let request = request.header("Accept", "application/json, text/event-stream");
        let request = request.header("Authorization", format!("Bearer {key}"));
        measure_wall_time(|| ensure_success(&request.send(&body)?.body_mut().read_to_string()?))
    };
    Ok(add_cli_baseline(Benchmark::new(call_tool), fixture.build_tool_command(clone, command)))
}

struct BenchServer {
    process: Child,
    stdout_lines: Lines<BufReader<ChildStdout>>,
}

impl BenchServer {
    fn start_process(server_command: &BenchCommand) -> Result<Self> {
        let mut process = server_command.to_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { stdout_lines: BufReader::new(process.stdout.take().context("no stdout")?).lines(), process })
    }

    fn start_mcp(fixture: &BenchFixture, clone: &Path) -> Result<Self> {
        let mut server = Self::start_process(&fixture.build_tool_command(clone, "mcp"))?;
        let client_info = json!({"name": "bench", "version": "1"});
        server.send_request(
            "initialize",
            &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info}),
        )?;
        server.write_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#)?;
        Ok(server)
    }

    fn send_request(&mut self, method: &str, params: &Value) -> Result<()> {
        self.write_line(&format_request(method, params))?;
        ensure_success(&self.read_line()?)
    }

    fn write_line(&mut self, line: &str) -> Result<()> {
        Ok(self.process.stdin.as_mut().context("no stdin")?.write_all(format!("{line}\n").as_bytes())?)
    }

    fn read_line(&mut self) -> Result<String> {
        Ok(self.stdout_lines.next().context("the server closed its stdout")??)
    }
}

impl Drop for BenchServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn format_request(method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

fn ensure_success(response: &str) -> Result<()> {
    ensure!(
        response.contains(r#""result":"#) && !response.contains(r#""isError":true"#),
        "the call failed: {response:.2000}"
    );
    Ok(())
}

//! Benchmarks the agent hooks that run before each command, at session start and at stop.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::command::BenchCommand;
use crate::fixture::{BenchFixture, InputSize};
use crate::generators::{HandoverStoreSpec, RefLayout, create_checkout};
use crate::measure::{BenchRunner, Benchmark, PerformanceTarget};

const ADD_RULES_SCRIPT: &str = "mkdir -p .majordomus
    printf '[[approval]]\\ncommands = [\"terraform apply\", \"git push --force\"]\\n' >>.majordomus/config.toml
    git add .majordomus && git commit -qm 'Add rules' && git update-ref refs/remotes/origin/main HEAD && git gc -q";

pub fn run_benchmarks(bench: &mut BenchRunner<'_>, fixture: &BenchFixture) {
    for (name, command, expected_output) in [
        ("a harmless command", "cargo test --workspace 2>&1 | tail -n 20", ""),
        ("a command that waits", "tail -f app.log", "Use instead"),
    ] {
        bench.run_benchmark(&format!("The agent guard, {name}, under two rules"), || {
            let clone = fixture.copy_directory(&create_checkout(fixture, 100, 10)?)?.join("clone");
            fixture.build_shell_command(&clone, ADD_RULES_SCRIPT).run_checked()?;
            build_hook_command(fixture, &clone, build_shell_event("terraform apply"))
                .with_expected_output("approval rule")
                .run_checked()?;
            Ok(Benchmark::new(
                build_hook_command(fixture, &clone, build_shell_event(command)).with_expected_output(expected_output),
            )
            .with_baseline("`git rev-parse HEAD`", fixture.build_git_command(&clone, "rev-parse HEAD"))
            .with_target(PerformanceTarget::Ratio(3.0)))
        });
    }
    for (agent, event, tool) in [("codex", "PreToolUse", "Bash"), ("gemini", "BeforeTool", "run_shell_command")] {
        bench.run_benchmark(&format!("`hook {agent}`, a command that waits"), || {
            let clone = create_checkout(fixture, 100, 10)?.join("clone");
            let input = json!({"command": "vim notes.md"});
            let event = json!({"hook_event_name": event, "tool_name": tool, "tool_input": input, "cwd": clone});
            Ok(Benchmark::new(
                fixture
                    .build_tool_command(&clone, "hook")
                    .with_command_line(agent)
                    .with_stdin(event.to_string())
                    .with_expected_output("Use instead"),
            )
            .with_baseline("`git rev-parse HEAD`", fixture.build_git_command(&clone, "rev-parse HEAD"))
            .with_target(PerformanceTarget::Ratio(3.0)))
        });
    }
    let store = HandoverStoreSpec {
        record_count: fixture.scale_count(10_000),
        lineage_count: 200,
        ref_layout: RefLayout::Pruned,
    };
    bench.run_benchmark(&format!("An agent's briefing, {store}"), || {
        let clone = fixture.copy_directory(&store.create_store(fixture)?)?.join("clone");
        let start_hook =
            build_hook_command(fixture, &clone, json!({"hook_event_name": "SessionStart", "source": "startup"}));
        let target =
            (fixture.size != InputSize::Large).then_some(PerformanceTarget::Duration(Duration::from_millis(25)));
        Ok(Benchmark::new(start_hook.with_expected_output("nested comments")).with_target(target))
    });
    bench.run_benchmark(&format!("An agent's reminder, {store}"), || {
        let clone = fixture.copy_directory(&store.create_store(fixture)?)?.join("clone");
        let reset_reminder =
            fixture.build_shell_command(&clone, "touch new.txt && rm -f .git/majordomus/reminded.json");
        Ok(Benchmark::new(
            build_hook_command(fixture, &clone, json!({"hook_event_name": "Stop"}))
                .with_expected_output("no handover covers")
                .with_setup(reset_reminder),
        ))
    });
}

fn build_shell_event(command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
}

fn build_hook_command(fixture: &BenchFixture, clone: &Path, mut event: Value) -> BenchCommand {
    event["cwd"] = json!(clone);
    fixture.build_tool_command(clone, "hook claude").with_stdin(event.to_string())
}

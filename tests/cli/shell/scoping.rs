//! Compares the analysis of variable scopes with real bash, on generated scripts that call a stub program.

use std::cell::Cell;
use std::fs;
use std::process::{Command, Stdio};

use git_majordomus::shell::{AnalysisOptions, list_invocations};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const VARIABLE_NAMES: [&str; 3] = ["A", "B", "C"];
const FUNCTION_COUNT: usize = 2;
/// Logs its arguments (a call id and the caller's value of each variable), and then the exported values.
const STUB_SOURCE: &str = r#"printf '%s\n' "$1|$2|$3|$4|${A-unset}|${B-unset}|${C-unset}" >>calls.log"#;
/// Replaced with a unique number in each command. `$1` holds the numbers of the enclosing function calls.
const ID_PLACEHOLDER: &str = "%ID%";

fn generate_assignment() -> impl Strategy<Value = String> {
    let name = select(&VARIABLE_NAMES);
    let value = prop_oneof![3 => (0..100).prop_map(|number| format!("v{number}")), 1 => name.clone().prop_map(|name| format!("\"x${name}\""))];
    (name, value).prop_map(|(name, value)| format!("{name}={value}"))
}

fn generate_prefixed_command(command: String) -> impl Strategy<Value = String> {
    vec(generate_assignment(), 0..3).prop_map(move |assignments| format!("{} {command}", assignments.join(" ")))
}

/// Generates statements that may call the first `callable_count` functions.
fn generate_statements(callable_count: usize, is_in_function: bool) -> impl Strategy<Value = String> {
    let stub_call = format!(r#"sh stub.sh "$1.{ID_PLACEHOLDER}" "$A" "$B" "$C""#);
    // The analysis does not model two interactions between a function and its caller's prefix assignment or `local`:
    // `unset` reveals the shadowed value, and exporting makes a prefix assignment persist. Functions do neither.
    let keywords = if is_in_function { vec!["", "local"] } else { vec!["", "export"] };
    let attribute_commands = if is_in_function { vec!["local"] } else { vec!["export", "export -n", "unset"] };
    let function_calls = (0..callable_count).map(|index| format!(r#"f{index} "$1.{ID_PLACEHOLDER}""#));
    let commands: Vec<_> = function_calls.chain([stub_call.clone()]).collect();
    let simple_statement = prop_oneof![
        4 => (select(keywords), generate_assignment()).prop_map(|(keyword, assignment)| format!("{keyword} {assignment}")),
        1 => (select(attribute_commands), select(&VARIABLE_NAMES)).prop_map(|(command, name)| format!("{command} {name}")),
        3 => select(commands).prop_flat_map(generate_prefixed_command),
    ];
    let statement = simple_statement.prop_recursive(2, 8, 3, |inner| {
        let body = vec(inner, 1..4).prop_map(|statements| statements.join("; "));
        prop_oneof![
            body.clone().prop_map(|body| format!("( {body} )")),
            body.clone().prop_map(|body| format!("{{ {body}; }}")),
            body.clone().prop_map(|body| format!(": \"$( {body} )\"")),
            (body.clone(), body).prop_map(|(left, right)| format!("{{ {left}; }} | {{ {right}; }}")),
        ]
    });
    vec(statement, 1..6).prop_map(move |statements| format!("{}\n{stub_call}", statements.join("\n")))
}

fn generate_script() -> impl Strategy<Value = String> {
    let function_bodies: Vec<_> = (0..FUNCTION_COUNT).map(|index| generate_statements(index, true)).collect();
    (function_bodies, generate_statements(FUNCTION_COUNT, false)).prop_map(|(bodies, main_body)| {
        let functions: String =
            bodies.iter().enumerate().map(|(index, body)| format!("f{index}() {{\n{body}\n}}\n")).collect();
        let mut script = format!("set -- main\nA=a; export B=b; unset C\n{functions}{main_body}\n");
        for id in 0..script.matches(ID_PLACEHOLDER).count() {
            script = script.replacen(ID_PLACEHOLDER, &id.to_string(), 1);
        }
        script
    })
}

/// Returns the log that the stub writes when bash runs `script`.
fn run_with_bash(script: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("stub.sh"), STUB_SOURCE).unwrap();
    let output = Command::new("bash")
        .args(["--norc", "-c", script])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .current_dir(directory.path())
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{script}\n{output:?}");
    fs::read_to_string(directory.path().join("calls.log")).unwrap()
}

/// Returns the fields that the analysis predicts for each line of the stub's log, with `None` for an unknown value.
fn predict_stub_calls(script: &str) -> Vec<Vec<Option<String>>> {
    let list = list_invocations(script, &AnalysisOptions::for_terminal());
    assert_eq!(list.problems, [], "{script}");
    let mut calls = Vec::new();
    for invocation in list.invocations.iter().filter(|invocation| invocation.get_program() == "sh") {
        // A variable that is not listed may be inherited from the shell's own environment, so it is unknown.
        let exported_values =
            VARIABLE_NAMES.map(|name| invocation.environment.iter().find(|(key, _)| key == name)?.1.as_known());
        calls.push(
            invocation
                .iter_known_words()
                .skip(2)
                .chain(exported_values)
                .map(|value| value.map(str::to_owned))
                .collect(),
        );
    }
    calls
}

#[test]
fn known_arguments_and_exported_values_match_bash() {
    let config = Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let known_count = Cell::new(0);
    let total_count = Cell::new(0);
    let result = TestRunner::new(config).run(&generate_script(), |script| {
        let predicted_calls = predict_stub_calls(&script);
        for line in run_with_bash(&script).lines() {
            let actual: Vec<_> = line.split('|').collect();
            let Some(predicted) = predicted_calls.iter().find(|call| call[0].as_deref() == Some(actual[0])) else {
                return Err(TestCaseError::fail(format!("call {} is not listed for:\n{script}", actual[0])));
            };
            prop_assert_eq!(predicted.len(), actual.len());
            let is_consistent = predicted
                .iter()
                .zip(&actual)
                .all(|(predicted, actual)| predicted.as_deref().is_none_or(|predicted| predicted == *actual));
            prop_assert!(is_consistent, "predicted {predicted:?}, but bash passed {actual:?} in:\n{script}");
            known_count.update(|count| count + predicted[1..].iter().flatten().count());
            total_count.update(|count| count + actual.len() - 1);
        }
        Ok(())
    });
    if let Err(error) = result {
        panic!("{error}");
    }
    // An analysis that knows nothing would also be consistent.
    assert!(known_count.get() * 2 > total_count.get(), "only {known_count:?} of {total_count:?} values are known");
}

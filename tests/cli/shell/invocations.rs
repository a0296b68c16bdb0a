//! Tests for matching the programs that a command line runs against approval rule patterns.

use git_majordomus::ops::resolve::ProjectResolver;
use git_majordomus::shell::{AnalysisOptions, CommandPattern, MatchResult, list_invocations};

use crate::support::TestEnvironment;

#[track_caller]
fn assert_match_results(pattern: &str, expected: MatchResult, lines: &[&str]) {
    let parsed_pattern: CommandPattern = pattern.parse().unwrap();
    let mismatches: Vec<_> = lines
        .iter()
        .filter(|line| match_line(&parsed_pattern, line) != expected)
        .map(|line| (line, match_line(&parsed_pattern, line)))
        .collect();
    assert!(mismatches.is_empty(), "`{pattern}` should give {expected:?}: {mismatches:#?}");
}

fn match_line(pattern: &CommandPattern, line: &str) -> MatchResult {
    list_invocations(line, &AnalysisOptions::for_terminal()).match_pattern(pattern)
}

#[test]
fn matches_all_forms_of_force_push() {
    assert_match_results(
        "git push --force",
        MatchResult::Yes,
        &[
            "git push -f",
            "git push origin main --force",
            "git push -uf origin main",
            "git push --forc",
            "git push --force-with-lease=main",
            "git push origin +main",
            "git push origin \"+$branch\"",
            "git push --mirror",
            "/usr/bin/git -C d -c a.b=c --no-pager push -f",
            "\\git 'pu'sh \"-f\"",
            "env -i A=1 sudo -u me timeout 5 nohup git push -f",
            "sh -c 'cd d && git push -f'",
            "bash <<E\ngit push -f\nE",
            "echo 'git push -f' | sh",
            "eval git push -f",
            "echo main | xargs git push -f origin",
            "find . -exec git push -f \\;",
            "x=$(git push -f)",
            "(git push -f &) >/dev/null",
            "p() { git push \"$@\"; }; p -f",
            "flag=-f; git push $flag",
            "git -c alias.p='push -f' p",
            "git config alias.p '!git push --force'; git p",
            "(git() { :; }); git push -f",
            "trap 'git push -f' EXIT",
            "ssh host git push -f",
            "git submodule foreach git push -f",
            "git-push -f",
            "git send-pack --force host:repo main",
            "echo 'git push -f' | at now",
        ],
    );
}

#[test]
fn matches_subcommand_aliases() {
    let push_commands = ["docker push app", "docker image push app", "docker --context prod image push app"];
    assert_match_results("docker push", MatchResult::Yes, &push_commands);
    assert_match_results("docker image push", MatchResult::Yes, &push_commands);
    assert_match_results("docker image", MatchResult::Yes, &["docker image push app"]);
    assert_match_results("docker push", MatchResult::No, &["docker image pull push", "docker run --rm app image push"]);
    assert_match_results("docker rm --force", MatchResult::Yes, &["docker container remove -f app"]);
    assert_match_results("docker rm", MatchResult::No, &["docker image rm app"]);
    assert_match_results("npm publish", MatchResult::Yes, &["npm pub", "npm --access public pu", "sudo npm publi"]);
    assert_match_results("npm publish", MatchResult::No, &["npm unpub", "npm run pub", "npm i pub"]);
    assert_match_results("helm uninstall prod", MatchResult::Yes, &["helm delete prod", "helm -n web un prod"]);
    assert_match_results("helm uninstall prod", MatchResult::No, &["helm delete test"]);
    assert_match_results("gh release create", MatchResult::Yes, &["gh release new v1", "gh release -R o/r new v1"]);
    assert_match_results("docker push", MatchResult::Yes, &["docker image --debug push app"]);
    assert_match_results("docker push", MatchResult::Unknown, &["docker image \"$(cat verb)\" app"]);
    assert_match_results("npm uninstall", MatchResult::Yes, &["npm -g rm dep", "npm -g rm add"]);
    assert_match_results(
        "npm uninstall",
        MatchResult::No,
        &["npm -g install r", "npm -s run r", "npm --tag=next publish r"],
    );
}

#[test]
fn runtime_values_give_unknown_result() {
    assert_match_results(
        "git push --force",
        MatchResult::Unknown,
        &[
            "git push $flags",
            "git push origin \"$ref\"",
            "git \"$verb\" -f",
            "git $words",
            "$command",
            "\"$git\" push -f",
            "sudo $command",
            "eval \"$line\"",
            "sh -c \"$line\"",
            "cat script | sh",
            "cat refs | xargs git push origin",
            "x=; if a; then x=-f; fi; git push $x",
            "x=-n; for i in 1 2; do git push $x; x=-f; done",
            "git push --{force,quiet}",
            "x=-n; . ./settings; git push $x",
            "git push 'unclosed",
        ],
    );
}

#[test]
fn similar_commands_do_not_match() {
    assert_match_results(
        "git push --force",
        MatchResult::No,
        &[
            "git push",
            "git push origin main --follow-tags",
            "git push origin \"feature/$name\"",
            "git push -o -f",
            "git push --force-if-includes",
            "git fetch --force",
            "git stash push -f",
            "git commit -m \"$message\" $files",
            "echo git push --force",
            "cat <<E\ngit push -f\nE",
            "ls $folder # git push -f",
            "\"$python\" build.py",
        ],
    );
}

#[test]
fn uses_option_grammar_of_each_program() {
    assert_match_results(
        "terraform apply",
        MatchResult::Yes,
        &["terraform -chdir=x apply -auto-approve", "terraform apply plan"],
    );
    assert_match_results(
        "terraform apply",
        MatchResult::No,
        &["terraform plan -out apply", "terraform help apply", "terraform plan $x"],
    );
    assert_match_results("rm -rf", MatchResult::Yes, &["rm -fR x", "rm x --recursive -f", "rm --rec --force x"]);
    assert_match_results("rm -rf", MatchResult::No, &["rm -f x", "rm -r -- -f"]);
    assert_match_results(
        "kubectl delete -n prod",
        MatchResult::Yes,
        &["kubectl --namespace=prod delete pod x", "kubectl delete x -nprod"],
    );
    assert_match_results(
        "kubectl delete -n prod",
        MatchResult::No,
        &["kubectl -n test delete pod x", "kubectl -n prod get delete"],
    );
    assert_match_results("deploy prod*", MatchResult::Yes, &["./bin/deploy --region eu production"]);
    assert_match_results("npm publish", MatchResult::Yes, &["npm --registry x publish", "npx -y npm@10 publish"]);
    assert_match_results(
        "git majordomus inbox",
        MatchResult::Yes,
        &["git-majordomus --format json inbox", "git -C d majordomus inbox"],
    );
    assert_match_results(
        "git config majordomus.*",
        MatchResult::Yes,
        &["git config --global majordomus.key x", "git config set majordomus.a b"],
    );
    assert!(
        "".parse::<CommandPattern>().is_err()
            && "--force".parse::<CommandPattern>().is_err()
            && "a 'b".parse::<CommandPattern>().is_err()
    );
}

#[test]
fn resolves_package_scripts_and_aliases() {
    let test_env = TestEnvironment::new_empty();
    let machine = test_env.create_machine("laptop");
    machine.write_file("package.json", r#"{"scripts": {"ship": "npm run up --", "up": "git up"}}"#);
    machine.run_shell("git init -q && git config alias.up push");
    let project = ProjectResolver::new(machine.run_shell("pwd").as_ref());
    let options = AnalysisOptions { resolver: Some(&project), ..AnalysisOptions::for_terminal() };
    assert_eq!(
        [match_force_push("npm run ship -- -f", &options), match_force_push("yarn up2; npm run ship", &options)],
        [MatchResult::Yes, MatchResult::No]
    );
    assert_eq!(match_force_push("cd \"$somewhere\" && npm run ship", &options), MatchResult::Unknown);
    let invocation_list = list_invocations("git -C . up \"$x\" main", &options);
    assert_eq!(
        invocation_list.invocations.last().unwrap().iter_known_words().collect::<Vec<_>>(),
        [Some("git"), Some("push"), None, Some("main")]
    );
}

fn match_force_push(line: &str, options: &AnalysisOptions) -> MatchResult {
    list_invocations(line, options).match_pattern(&"git push --force".parse().unwrap())
}

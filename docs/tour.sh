#!/bin/sh
# Builds git-majordomus and plays it on two machines, in a temporary folder that is removed afterwards.
# MAJORDOMUS_BINARY names a binary to use instead of building one.
set -eu

if [ -z "${MAJORDOMUS_BINARY:-}" ]; then
    project=$(cd "$(dirname "$0")/.." && pwd)
    target=${CARGO_TARGET_DIR:-$project/target}
    cargo build --locked --manifest-path "$project/Cargo.toml" --target-dir "$target"
    MAJORDOMUS_BINARY=$target/debug/git-majordomus
fi
PATH=$(cd "$(dirname "$MAJORDOMUS_BINARY")" && pwd):$PATH

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
unset XDG_STATE_HOME XDG_CONFIG_HOME MAJORDOMUS_DEVICE_KEY GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
unset CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME
export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL="$stage/gitconfig" GIT_PAGER=cat
git config --global user.name Tour
git config --global user.email tour@example.invalid
git config --global init.defaultBranch main

# Each machine has its own home, and so its own key.
on() {
    machine=$1
    export HOME="$stage/$machine"
    mkdir -p "$HOME/project"
    cd "$HOME/project"
}

say() {
    printf '\n# %s\n' "$*"
}

# Shows a command and runs it. It must end with the status in $2, or 0.
play() {
    printf '\n%s$ %s\n' "$machine" "$1"
    status=0
    eval "$1" || status=$?
    if [ "$status" -ne "${2:-0}" ]; then
        echo "The tour expected exit status ${2:-0}, not $status." >&2
        exit 1
    fi
}

git init -q --bare "$stage/remote.git"
on laptop
git init -q
git remote add origin "$stage/remote.git"
echo '# A parser' >README.md
git add . && git commit -qm 'Start the project' && git push -qu origin main

on desktop
git clone -q "$stage/remote.git" .
desktop_key=$(git majordomus device | head -n 1)

on laptop
laptop_key=$(git majordomus device | head -n 1)
say 'A laptop and a desktop share an ordinary git remote. The trunk lists the keys of both.'
play "git majordomus trust add laptop '$laptop_key'"
play "git majordomus trust add desktop '$desktop_key'"
play 'git add .majordomus && git commit -qm "Trust both machines" && git push -q'

say 'Work stops half way on the laptop.'
play 'git switch -qc feature/lexer && echo "fn lex() {}" >lexer.rs'
play 'git add . && git commit -qm "Sketch the lexer" && git push -qu origin feature/lexer'
cat >handover.md <<'END'
# Objective
Parse nested comments.

# Next Action
Count the depth of `/*` in lex().

# Decisions
No regular expressions: they cannot count.
END
play 'cat handover.md'
play 'git majordomus continuity publish handover.md --sync'

say 'A handover that would leak is refused, and nothing is written.'
play 'git majordomus continuity publish -m "The log is in $HOME/build.log"' 10

on desktop
say 'The desktop is on another branch. The plan says what to type; it never runs anything itself.'
play 'git majordomus continuity resume --sync' 10
play 'git switch -qc feature/lexer --track origin/feature/lexer'
play 'git majordomus continuity resume'

say 'It carries on, and hands back.'
play 'echo "// depth" >>lexer.rs && git commit -qam "Count the depth" && git push -q'
printf '# Objective\nParse nested comments.\n\n# Next Action\nTest an unclosed comment.\n' >handover.md
play 'git majordomus continuity publish handover.md --sync'

on laptop
play 'rm handover.md && git pull -q'
play 'git majordomus continuity resume --sync'
play 'git majordomus continuity log'

say 'An agent that starts here is told where the work stands.'
play 'git majordomus brief'

say 'A command that would wait for a key is caught before it runs.'
play "git majordomus check 'git log -3'" 10

say 'An agent asks. Silence is no yes: the status is 11, and nothing is deployed.'
ssh-keygen -q -t ed25519 -N '' -C '' -f "$stage/person"
play 'git majordomus trust add person "$stage/person.pub" --approver --personal'
play "git majordomus decision ask 'Deploy the parser?' --wait 1s && echo Deployed." 11
request=$(git majordomus decision list | awk 'NR == 1 { print $1 }')

say 'The person signs an answer with a key of their own.'
play "git majordomus decision answer $request --allow --key \"\$stage/person\""
play "git majordomus decision wait $request && echo Deployed."

say "One command gives all of this to an agent. Its guard then answers the agent's hook events."
play 'git majordomus agent install claude'
event='{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "tail -f build.log"}}'
play "echo '$event' | git majordomus hook claude"

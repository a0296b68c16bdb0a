# github.com runs no server hook. Save this as .github/workflows/majordomus.yml and make it a required check.
# Require review of .github/workflows/ and .majordomus/, since a pull request runs its own copy of this file.
# Set the repository variable MAJORDOMUS_SOURCE to the git URL that you install git majordomus from.
name: majordomus

on:
  pull_request:
  push:
  # Pushing a record starts no workflow.
  schedule:
    - cron: "17 4 * * *"

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      SOURCE: ${{ vars.MAJORDOMUS_SOURCE }}
      TRUNK: ${{ github.event.repository.default_branch || github.ref_name }}
    steps:
      - id: installed
        uses: actions/cache@v5
        with:
          path: ~/.cargo/bin/git-majordomus
          # Change the key to take a newer release.
          key: git-majordomus-1
      # Before the checkout, so that no file of the pull request can affect the build.
      - if: steps.installed.outputs.cache-hit != 'true'
        run: |
          rustup toolchain install 1.100 --profile minimal
          cargo +1.100 install --locked --git "$SOURCE" git-majordomus
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - run: git majordomus scan --format github
      # The scan above reads the pull request's own settings and baseline. This one reads those of its base.
      - run: git majordomus hook pull-request "refs/remotes/origin/${GITHUB_BASE_REF:-$TRUNK}"
      - run: git config majordomus.trunk "refs/remotes/origin/$TRUNK"
      - run: git fetch --no-tags origin '+refs/majordomus/*:refs/majordomus-remotes/origin/*'
      - run: git majordomus continuity verify

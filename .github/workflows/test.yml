name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    # This image comes with Chrome and PostgreSQL's server programs, which the tests find by themselves.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: "22"
          cache: npm
          cache-dependency-path: frontend/package-lock.json
      # scripts/install-test-servers.sh installs Redis with it.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
          generate-run-shell: false
      - name: Install bubblewrap
        # Ubuntu's AppArmor otherwise denies it the user namespace that the shell's sandbox needs.
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap pgbouncer
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run every check and test
        # With GITHUB_ACTIONS set, Typer colours the help and the errors that tests read.
        run: env -u GITHUB_ACTIONS bash .ci/run
        env:
          DEEPNODE_TEST_CHROMIUM: google-chrome

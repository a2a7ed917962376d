name: Test

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: Some tests use GNU sed and setsid
        if: runner.os == 'macOS'
        run: |
          brew install gnu-sed util-linux
          ln -s "$(brew --prefix util-linux)/bin/setsid" "$(brew --prefix gnu-sed)/libexec/gnubin"
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >>"$GITHUB_PATH"
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast
      - run: cargo test --locked --test it -- --ignored
        if: runner.os == 'Windows'
      - run: scripts/release.sh
      - name: Install the archive, run it and remove it
        if: runner.os != 'Windows'
        run: |
          ./install.sh --prefix "$RUNNER_TEMP/prefix" target/dist/agent-*.tar.gz
          "$RUNNER_TEMP/prefix/bin/openjiuwen" --version
          ./install.sh --prefix "$RUNNER_TEMP/prefix" --uninstall
      - name: The same, in Windows PowerShell
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          ./install.ps1 -Prefix "$env:RUNNER_TEMP/prefix" (Get-Item target/dist/agent-*.tar.gz).FullName
          & "$env:RUNNER_TEMP/prefix/bin/openjiuwen.exe" --version
          ./install.ps1 -Prefix "$env:RUNNER_TEMP/prefix" -Uninstall
      - name: The binary needs only libc
        if: runner.os == 'Linux'
        run: scripts/check-binary.sh
      - uses: actions/upload-artifact@v4
        with:
          name: agent-${{ matrix.system }}
          path: target/dist

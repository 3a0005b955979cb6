# Copy this to .github/workflows/, and set the repository variable STEADFAST_GIT to the git URL
# that you install steadfast from.
name: flake-hunt

on:
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: flake-hunt-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: Swatinem/rust-cache@v2
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-nextest
      - name: Build the hunter and the tests, once
        env:
          STEADFAST_GIT: ${{ vars.STEADFAST_GIT }}
        run: |
          cargo install --locked --git "${STEADFAST_GIT:?set this repository variable}" cargo-steadfast
          mkdir "$RUNNER_TEMP/kit"
          cp "$(command -v cargo-steadfast)" "$RUNNER_TEMP/kit"
          cargo nextest archive --workspace --archive-file "$RUNNER_TEMP/kit/tests.tar.zst"
      - uses: actions/upload-artifact@v7
        with:
          name: kit
          path: ${{ runner.temp }}/kit
          retention-days: 1
          overwrite: true

  hunt:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(github.event_name == 'pull_request' && '[1, 2]' || '[1, 2, 3, 4, 5, 6, 7, 8]') }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # --since needs the history
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: kit
          path: ${{ runner.temp }}/kit
      - name: Unpack the programs whose paths the tests have compiled in
        run: |
          tar --extract --file "$RUNNER_TEMP/kit/tests.tar.zst" --exclude '*/deps/*'
          mkdir -p target/tmp
      - name: Hunt
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          scope=(--budget 60m)
          if [ -n "$BASE" ]; then scope=(--budget 3m --since "$BASE"); fi
          chmod +x "$RUNNER_TEMP/kit/cargo-steadfast"
          # The merge judges both the findings, which give status 1, and what the budget covered.
          "$RUNNER_TEMP/kit/cargo-steadfast" flake-hunt "${scope[@]}" \
            --archive "$RUNNER_TEMP/kit/tests.tar.zst" --shard "$SHARD/$SHARDS" \
            --partial --no-annotations --report "$RUNNER_TEMP/shard-$SHARD.json" || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json
          overwrite: true

  merge:
    needs: [build, hunt]
    # After a shard has failed too, so that it is named.
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7 # for the settings, and the source lines on the page
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: "{kit,shard-*}"
          merge-multiple: true
          path: ${{ runner.temp }}/kit
      - name: Merge
        env:
          EVENT: ${{ github.event_name }}
        run: |
          # A pull request passes only if the tests that it adds or edits went through the whole
          # plan. A nightly hunt may end with its budget; a shard that is lost fails its own job.
          coverage=(--partial)
          if [ "$EVENT" = pull_request ]; then coverage=(); fi
          chmod +x "$RUNNER_TEMP/kit/cargo-steadfast"
          "$RUNNER_TEMP/kit/cargo-steadfast" merge "${coverage[@]}" "$RUNNER_TEMP"/kit/shard-*.json \
            --report flake-hunt/report.json --html flake-hunt/report.html --junit flake-hunt/junit.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: flake-hunt
          path: flake-hunt
          overwrite: true

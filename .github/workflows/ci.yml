name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests unpack packages from Debian, make namespaces, and leave orphans for an init to reap.
    container:
      image: buildpack-deps:bookworm-scm
      options: --privileged --init
    env:
      TFKEEP_DEV_CACHE: /var/cache/tfkeep-dev
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            /var/cache/tfkeep-dev/ccache
            /var/cache/tfkeep-dev/tidy
          key: compiled-${{ github.sha }}
          restore-keys: compiled-
      - name: Let root use the runner's checkout
        run: chown -R root:root .
      - run: .ci/run

  # The whole suite needs Linux on x86-64, where all its peers exist. These build each package, and apply with it.
  package:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false
      - run: ./dev test unit
        if: runner.os == 'Linux'
      - run: ./dev package
      - name: Save a plan and apply it, with the packaged program
        run: |
          mkdir "$RUNNER_TEMP/installed" "$RUNNER_TEMP/stack"
          tar -xzf build/package/*.tar.gz -C "$RUNNER_TEMP/installed" --strip-components=1
          export PATH=$RUNNER_TEMP/installed/bin:$PATH CI=false
          cd "$RUNNER_TEMP/stack"
          echo 'resource "terraform_data" "thing" {}' >main.tf
          tfkeep plan -out=plan
          tfkeep review plan
          tfkeep apply plan
          tfkeep doctor
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: build/package/tfkeep*

  release:
    if: github.ref_type == 'tag'
    needs: [ci, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_REPO: ${{ github.repository }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Check that the tag names the version that was built
        run: ls "tfkeep-${GITHUB_REF_NAME#v}"-*.tar.gz
      - run: sha256sum tfkeep* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes tfkeep* SHA256SUMS

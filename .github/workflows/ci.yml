name: CI

on:
  push:
    branches: [main]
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

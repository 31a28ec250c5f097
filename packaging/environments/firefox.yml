# What drives Firefox in the soak. Firefox itself comes from Debian, by tests/fetch-programs.sh.
channels: [conda-forge, nodefaults]
dependencies:
  - geckodriver=0.37.1

# What lets Linux compile for macOS, and edit a Mac's programs as `./dev package` does there.
channels: [conda-forge, nodefaults]
dependencies:
  - zig=0.15.2
  - llvm-tools=22.1.0

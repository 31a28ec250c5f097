# What turns a built tfkeep into an installed one.
channels: [conda-forge, nodefaults]
dependencies:
  - binutils=2.46.1  # [linux]
  - patchelf=0.19.2  # [linux]
  - llvm-tools=22.1.0  # [osx]
  - python=3.14

# The compiler and every library that tfkeep and its unit tests link.
# In any of these files, a line that ends in a platform is for that one alone.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=16.2.0  # [linux]
  - sysroot_linux-64=2.28  # [linux-64]
  - sysroot_linux-aarch64=2.28  # [linux-aarch64]
  - clangxx=22.1.0  # [osx]
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - libboost-devel=1.91.0
  - libcurl=8.23.0
  - libpq=18.6
  - aws-crt-cpp=0.43.6
  - azure-identity-cpp=1.13.3
  - openssl=3.6.5
  - simdjson=4.6.11
  - nlohmann_json=3.12.0
  - libsqlite=3.53.4=*_102  # The build without ICU, which would add a tenth to the start of every command.
  - zstd=1.5.7
  - zlib=1.3
  - re2=2023.03.02  # Later ones load 38 libraries of Abseil, which adds a third to the start of every command.
  - tomlplusplus=3.3.0
  - yaml-cpp-static=0.8.0
  - inja=3.5.0
  - cli11=2.7.2
  - jwt-cpp=0.7.2
  - prometheus-cpp=1.3.0
  - libarchive=3.8.*=lgpl_*
  - gtest=1.17.0
  - gmock=1.17.0

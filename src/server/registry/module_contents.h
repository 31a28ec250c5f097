#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "json/fields.h"

namespace tfkeep::server {

// What an archive of a module holds. All but the digest are of its top folder.
struct ModuleContents {
  static constexpr std::size_t kMaxArchive = std::size_t{32} << 20;

  struct Input {
    std::string name;
    std::string type;
    std::string description;
    std::string default_value;  // As it is written. Empty if the input is required.
  };
  struct Output {
    std::string name;
    std::string description;
  };

  std::string digest;  // Of every file's path and contents, and so the same however they were packed.
  std::string readme;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
};
TFKEEP_FIELDS(ModuleContents::Input, name, type, description, default_value)
TFKEEP_FIELDS(ModuleContents::Output, name, description)
TFKEEP_FIELDS(ModuleContents, digest, readme, inputs, outputs)

// kInvalid unless `archive` is a gzipped tar that has a configuration file, and that is safe to unpack.
Result<ModuleContents> read_module(std::string_view archive);

}  // namespace tfkeep::server

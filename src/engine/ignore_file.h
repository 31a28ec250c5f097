#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "os/files.h"

namespace tfkeep::engine {

// The rules of a .terraformignore, which are those of a .gitignore.
class IgnoreFile {
 public:
  static constexpr std::string_view kName = ".terraformignore";

  explicit IgnoreFile(std::string_view text);

  // `path` is relative to the file's folder. What is in an ignored folder need not be asked about.
  bool ignores(const Path& path, bool is_folder) const;

 private:
  struct Rule {
    std::vector<std::string> segments;  // `**` stands for any number of them.
    bool is_negated = false;
    bool is_for_folders = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace tfkeep::engine

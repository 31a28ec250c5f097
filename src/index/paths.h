#pragma once

#include <string>
#include <string_view>

#include "json/reader.h"
#include "review/plan/sensitivity.h"
#include "review/plan/tree.h"
#include "secrets/scan/memo.h"
#include "tfstate/contents.h"

namespace tfkeep::index {

// Writes addresses and paths as `diff` does, without any key that is a secret.
class Paths {
 public:
  // Finds the secrets in `contents`, which must outlive this.
  explicit Paths(const tfstate::Contents& contents);

  review::Sensitivity& sensitivity() { return sensitivity_; }
  std::string address(std::string_view address);
  // Adds one step to `path`. `level` is that of the object that has `member`.
  void append_key(std::string& path, json::Value member, review::Level level);
  static void append_index(std::string& path, std::size_t index);

 private:
  review::Sensitivity sensitivity_;
  secrets::KeyMemo<bool> is_secret_key_;
};

}  // namespace tfkeep::index

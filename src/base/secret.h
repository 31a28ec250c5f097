#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace tfkeep {

// Key material or a password. It cannot be copied by accident or formatted, and is wiped when it goes.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string&& bytes) : bytes_(std::move(bytes)) { wipe(bytes); }  // NOLINT(bugprone-use-after-move)
  Secret(Secret&& other) noexcept : Secret(std::move(other.bytes_)) {}
  Secret& operator=(Secret&& other) noexcept {
    bytes_.swap(other.bytes_);
    wipe(other.bytes_);
    return *this;
  }
  Secret(const Secret&) = delete;
  Secret& operator=(const Secret&) = delete;
  ~Secret() { wipe(bytes_); }

  static Secret copy_of(std::string_view bytes) { return Secret(std::string(bytes)); }
  Secret clone() const { return copy_of(bytes_); }

  std::string_view expose() const { return bytes_; }
  bool empty() const { return bytes_.empty(); }

 private:
  // Covers the whole capacity: a moved-from short string keeps its old characters.
  static void wipe(std::string& bytes);

  std::string bytes_;
};

}  // namespace tfkeep

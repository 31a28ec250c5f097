#include "base/base_testing.h"

#include <cstdlib>

#include "os/platform.h"

namespace tfkeep {
namespace {

// A path that was compiled in would keep checkouts from sharing the compiler's cache.
Path checkout() { return resolve("/", os::this_program()).parent_path().parent_path().parent_path(); }

}  // namespace

std::ostream& operator<<(std::ostream& out, const Error& error) {
  return out << "error " << static_cast<int>(error.code) << ": " << error.message << " (" << error.hint << ")";
}

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "tfkeep-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = std::filesystem::canonical(name);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void FakeConsole::write(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  text_ += text;
}

std::string FakeConsole::text() {
  const std::scoped_lock lock(mutex_);
  return text_;
}

Result<Secret> FakeConsole::ask_secret(std::string_view prompt) {
  if (answers_.empty()) return fail(Code::kWrongKey, "there is no terminal to ask on");
  write(prompt);
  Secret answer(std::move(answers_.front()));
  answers_.pop_front();
  return answer;
}

Path fixture(const Path& name) { return checkout() / "tests/fixtures" / name; }

std::optional<Path> corpus(const Path& name) {
  const Path folder = checkout() / "../shared/corpus" / name;
  return path_exists(folder) ? std::optional(folder) : std::nullopt;
}

}  // namespace tfkeep

#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/sink.h"

namespace tfkeep {

using Path = std::filesystem::path;

// Above the largest state, with room for encryption and armour.
inline constexpr std::size_t kMaxFileSize = std::size_t{3} << 29;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

 private:
  int fd_ = -1;
};

// Repeats a system call for as long as a signal interrupts it.
auto despite_signals(const auto& call) {
  for (;;) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

struct Pipe {
  Fd read;
  Fd write;
};
// Neither end is inherited across exec. `flags` are status flags, such as O_NONBLOCK.
Result<Pipe> make_pipe(int flags = 0);

// "cannot ACTION PATH: " and errno's text. kNotFound for ENOENT, and kNoSpace for a full disk.
std::unexpected<Error> fail_errno(std::string_view action, const Path& path = {});

Result<std::string> read_all(int fd, const Path& name, std::size_t limit = kMaxFileSize);
// Passes on what can be read without waiting, up to a limit. Answers whether there was anything.
bool read_available(int fd, const Sink& sink);
Result<> write_all(int fd, std::string_view bytes, const Path& name);

// kNotFound if there is no such file; kInvalid if it is larger than `limit`.
Result<std::string> read_file(const Path& path, std::size_t limit = kMaxFileSize);
Result<std::optional<std::string>> read_file_if_present(const Path& path, std::size_t limit = kMaxFileSize);
// For a small file that a person may have saved: without its byte-order mark, and kInvalid if it is in UTF-16.
Result<std::string> read_text_file(const Path& path, std::size_t limit = std::size_t{1} << 20);

struct WriteOptions {
  mode_t mode = 0600;
  bool replace = true;  // If false, an existing file is kept and the result is kConflict.
  bool durable = true;  // If false, a power cut may undo the write.
  bool sweeps = true;   // Whether to call `remove_dead_drafts` first, which reads the whole folder.
};
// Readers see the old file or the new one, never a part. Creates missing folders, private to the user.
Result<> write_file(const Path& path, std::string_view bytes, WriteOptions options = {});
Result<> write_file(const Path& path, const Producer& produce, WriteOptions options = {});
// A write goes to a draft beside its file. This removes the drafts in `folder` whose writers were killed.
void remove_dead_drafts(const Path& folder);

Result<> make_directories(const Path& path);
Result<> rename_file(const Path& from, const Path& to);
// Removing what is not there succeeds.
Result<> remove_file(const Path& path);

Result<> remove_tree(const Path& path);
// At any depth, without following links.
std::vector<Path> files_named(std::string_view name, const Path& folder);
// Sorted. A folder that does not exist has no entries.
Result<std::vector<Path>> list_directory(const Path& path);

// These follow links, and answer false for what cannot be examined.
bool path_exists(const Path& path);
bool is_file(const Path& path);

// Empty if `link` is not a symbolic link.
Path link_target(const Path& link);

// `base / path`, with links resolved as far as it exists and no trailing slash.
Path resolve(const Path& base, const Path& path);

// The nearest of `start` and its ancestors that has an entry called `name`.
std::optional<Path> find_upward(const Path& start, std::string_view name);

// Holds flock(2) `operation` on a file or folder until the result is destroyed. kLocked if it would have to wait
// and `operation` has LOCK_NB.
Result<Fd> lock_path(const Path& path, int operation);

}  // namespace tfkeep

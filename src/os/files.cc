#include "os/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <system_error>

#include "base/text.h"
#include "os/platform.h"

namespace tfkeep {
namespace {

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : Path("."); }

// A new or renamed entry survives a power cut only once its folder has been synced.
Result<> sync_folder_of(const Path& path) {
  const Fd folder(::open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || os::flush_to_disk(folder.get()) != 0) return fail_errno("sync", folder_of(path));
  return {};
}

constexpr std::string_view kDraftPrefix = ".tfkeep-draft-";

struct Draft {
  std::string path;
  Fd file;  // Locked for as long as its writer lives.
};

Result<Draft> begin_draft(const Path& path) {
  for (;;) {
    Draft draft{.path = folder_of(path) / std::format("{}XXXXXX", kDraftPrefix)};
    draft.file = Fd(::mkostemp(draft.path.data(), O_CLOEXEC));
    if (!draft.file) return fail_errno("write", path);
    // Where locks do not work, nobody can take this one either, and so nobody removes the draft.
    despite_signals([&] { return ::flock(draft.file.get(), LOCK_EX); });
    if (path_exists(draft.path)) return draft;  // Otherwise it was swept away just before it was locked.
  }
}

Result<> fill_and_publish(const Fd& file, const Path& draft, const Path& path, const Producer& produce,
                          WriteOptions options) {
  Result<> written;
  produce([&](std::string_view piece) {
    if (written) written = write_all(file.get(), piece, path);
  });
  TRY(written);
  if (::fchmod(file.get(), options.mode) != 0) return fail_errno("set the mode of", path);
  if (options.durable && os::flush_to_disk(file.get()) != 0) return fail_errno("sync", path);
  if ((options.replace ? ::rename(draft.c_str(), path.c_str()) : ::link(draft.c_str(), path.c_str())) == 0) return {};
  if (errno == EEXIST) return fail(Code::kConflict, std::format("{} already exists", path.string()));
  return fail_errno("write", path);
}

}  // namespace

void Fd::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Result<Pipe> make_pipe(int flags) {
  std::array<int, 2> ends{};
  if (os::open_pipe(ends) != 0) return fail_errno("create a pipe");
  for (const int end : ends) ::fcntl(end, F_SETFL, flags);
  return Pipe{.read = Fd(ends[0]), .write = Fd(ends[1])};
}

std::unexpected<Error> fail_errno(std::string_view action, const Path& path) {
  const int cause = errno;
  std::string message = std::format("cannot {}{}{}: {}", action, path.empty() ? "" : " ", path.string(),
                                    std::generic_category().message(cause));
  if (cause == ENOSPC || cause == EDQUOT) return fail(Code::kNoSpace, std::move(message), "Free some space there.");
  return fail(cause == ENOENT ? Code::kNotFound : Code::kFailed, std::move(message));
}

Result<std::string> read_all(int fd, const Path& name, std::size_t limit) {
  const auto too_large = [&] {
    return fail(Code::kInvalid, std::format("{} is larger than the limit of {} bytes", name.string(), limit));
  };
  struct stat status{};
  if (::fstat(fd, &status) != 0) return fail_errno("read", name);
  if (std::cmp_greater(status.st_size, limit)) return too_large();

  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(status.st_size) + 1);  // The read that finds the end needs room too.
  os::prefer_huge_pages(bytes);
  for (;;) {
    const std::size_t used = bytes.size();
    if (used == bytes.capacity()) bytes.reserve(used * 2);
    ssize_t count = 0;
    bytes.resize_and_overwrite(bytes.capacity(), [&](char* data, std::size_t capacity) {
      count = despite_signals([&] { return ::read(fd, data + used, capacity - used); });
      return used + static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    });
    if (count < 0) return fail_errno("read", name);
    if (count == 0) return bytes;
    if (bytes.size() > limit) return too_large();
  }
}

bool read_available(int fd, const Sink& sink) {
  pollfd readable{.fd = fd, .events = POLLIN};
  std::array<char, std::size_t{64} << 10> buffer{};
  const ssize_t count = ::poll(&readable, 1, 0) > 0 ? ::read(fd, buffer.data(), buffer.size()) : 0;
  if (count > 0) sink({buffer.data(), static_cast<std::size_t>(count)});
  return count > 0;
}

Result<> write_all(int fd, std::string_view bytes, const Path& name) {
  while (!bytes.empty()) {
    const ssize_t count = despite_signals([&] { return ::write(fd, bytes.data(), bytes.size()); });
    if (count < 0) return fail_errno("write", name);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return {};
}

Result<std::string> read_file(const Path& path, std::size_t limit) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return fail_errno("read", path);
  return read_all(file.get(), path, limit);
}

Result<std::string> read_text_file(const Path& path, std::size_t limit) {
  std::string text = TRY(read_file(path, limit));
  if (text.contains('\0')) return fail(Code::kInvalid, path.string() + " is not UTF-8 text", "Save it as UTF-8.");
  text.erase(0, text.size() - without_byte_order_mark(text).size());
  return text;
}

Result<std::optional<std::string>> read_file_if_present(const Path& path, std::size_t limit) {
  Result<std::string> bytes = read_file(path, limit);
  if (failed_with(bytes, Code::kNotFound)) return std::nullopt;
  return bytes;
}

Result<> write_file(const Path& path, std::string_view bytes, WriteOptions options) {
  return write_file(path, [&](const Sink& sink) { sink(bytes); }, options);
}

Result<> write_file(const Path& path, const Producer& produce, WriteOptions options) {
  TRY(make_directories(folder_of(path)));
  if (options.sweeps) remove_dead_drafts(folder_of(path));
  const auto [draft, file] = TRY(begin_draft(path));
  const Result<> published = fill_and_publish(file, draft, path, produce, options);
  if (!published || !options.replace) ::unlink(draft.c_str());
  TRY(published);
  return options.durable ? sync_folder_of(path) : Result<>{};
}

void remove_dead_drafts(const Path& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (!at->path().filename().native().starts_with(kDraftPrefix) || !is_file(at->path())) continue;
    if (const Result<Fd> unused = lock_path(at->path(), LOCK_SH | LOCK_NB)) ::unlink(at->path().c_str());
  }
}

Result<> make_directories(const Path& path) {
  if (path_exists(path)) return {};
  if (path != folder_of(path)) TRY(make_directories(folder_of(path)));
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return fail_errno("create", path);
  return sync_folder_of(path);
}

Result<> rename_file(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) return fail_errno("rename", from);
  return sync_folder_of(to);
}

Result<> remove_file(const Path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("remove", path);
  return {};
}

Result<> remove_tree(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return error ? fail(Code::kFailed, std::format("cannot remove {}: {}", path.string(), error.message())) : Result<>{};
}

std::vector<Path> files_named(std::string_view name, const Path& folder) {
  std::vector<Path> found;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator walk(folder, error); !error && walk != std::default_sentinel;
       walk.increment(error)) {
    if (walk->path().filename() == name && !walk->is_symlink(error)) found.push_back(walk->path());
  }
  return found;
}

Result<std::vector<Path>> list_directory(const Path& path) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    entries.push_back(at->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    return fail(Code::kFailed, std::format("cannot list {}: {}", path.string(), error.message()));
  }
  std::ranges::sort(entries);
  return entries;
}

bool path_exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

Path link_target(const Path& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

Path resolve(const Path& base, const Path& path) {
  std::error_code error;
  Path resolved = std::filesystem::weakly_canonical(base / path, error);
  if (error) resolved = (base / path).lexically_normal();
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

std::optional<Path> find_upward(const Path& start, std::string_view name) {
  for (Path folder = start;; folder = folder.parent_path()) {
    if (path_exists(folder / name)) return folder;
    if (folder == folder.parent_path()) return std::nullopt;
  }
}

Result<Fd> lock_path(const Path& path, int operation) {
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return fail_errno("open", path);
  if (despite_signals([&] { return ::flock(file.get(), operation); }) == 0) return file;
  if (errno == EWOULDBLOCK) return fail(Code::kLocked, std::format("{} is in use", path.string()));
  return fail_errno("lock", path);
}

}  // namespace tfkeep

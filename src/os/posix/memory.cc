// Without memfd_create, a file that an engine can open by name and seek in must be in a file system. So it goes into
// one that is itself in memory.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <format>

#include "base/text.h"
#include "os/platform.h"
#include "os/process.h"

namespace tfkeep::os {
namespace {

constexpr std::string_view kPrefix = "tfkeep-memory-";
constexpr std::string_view kPrefixOfKept = "tfkeep-memory-kept-";

bool is_mount_point(const Path& folder) {
  struct stat inner{};
  struct stat outer{};
  return ::stat(folder.c_str(), &inner) == 0 && ::stat(folder.parent_path().c_str(), &outer) == 0 &&
         inner.st_dev != outer.st_dev;
}

// A shell that is not a login shell may lack the system's own folders on PATH.
std::optional<Path> find_tool(std::string_view name, const Environment& environment) {
  return find_program(name, {{"PATH", environment.get("PATH").value_or("/bin") + ":/usr/bin:/sbin"}});
}

Result<std::string> output_of(std::string_view tool, std::vector<std::string> arguments,
                              const Environment& environment) {
  const std::optional<Path> program = find_tool(tool, environment);
  if (!program) return fail(Code::kFailed, std::format("there is no {}", tool));
  const Captured answer =
      TRY(capture({.program = *program, .arguments = std::move(arguments), .environment = environment}));
  if (answer.exit_code == 0) return std::string(trim(answer.output));
  return fail(Code::kFailed, std::format("{} ended with {}", tool, answer.exit_code));
}

// Any user of macOS may make one. It takes memory only as it fills, and lasts until the machine restarts.
Result<Path> ram_disk(const Environment& environment) {
  const Path home = TRY(environment.state_home());
  Path folder = home / "memory";
  TRY(make_directories(folder));
  if (::chmod(home.c_str(), 0700) != 0) return fail_errno("set the mode of", home);  // Such a volume ignores owners.
  const Fd turn = TRY(lock_path(home, LOCK_EX));
  if (is_mount_point(folder)) return folder;
  const std::string device = TRY(output_of("hdiutil", {"attach", "-nomount", "ram://4194304"}, environment));  // 2 GiB.
  Result<std::string> mounted = output_of("newfs_hfs", {device}, environment);
  if (mounted) mounted = output_of("mount", {"-t", "hfs", "-o", "nobrowse", device, folder}, environment);
  if (mounted && !is_mount_point(folder)) mounted = fail(Code::kFailed, "nothing is mounted on " + folder.string());
  if (!mounted) best_effort(output_of("hdiutil", {"detach", device}, environment));
  TRY(mounted);
  return folder;
}

// It never falls back on a disk by itself.
Result<Path> memory_folder() {
  const Environment environment = Environment::of_this_process();
  if (const std::optional<std::string> chosen = environment.get("TFKEEP_MEMORY_DIR")) return resolve(".", *chosen);
  if (!find_tool("hdiutil", environment) && is_mount_point("/dev/shm")) return "/dev/shm";
  Result<Path> made = ram_disk(environment);
  if (made) return made;
  return fail(Code::kFailed, "cannot make a RAM disk, which keeps plans off the real one: " + made.error().message,
              "Set TFKEEP_MEMORY_DIR to a folder that may hold plans and states in the clear while a command runs.");
}

void remove_those_of_dead_processes(const Path& folder) {
  for (const Path& entry : list_directory(folder).value_or(std::vector<Path>())) {
    const std::string name = entry.filename();
    if (!name.starts_with(kPrefix) || name.starts_with(kPrefixOfKept)) continue;
    if (const Result<Fd> unused = lock_path(entry, LOCK_EX | LOCK_NB)) best_effort(remove_tree(entry));
  }
}

}  // namespace

// Each file has a folder of its own, so that once it is removed, a link to it cannot be written through.
Result<Memory> make_memory(IfKilled if_killed) {
  const Path parent = TRY(memory_folder());
  remove_those_of_dead_processes(parent);
  for (;;) {
    std::string folder = parent / std::format("{}XXXXXX", if_killed == IfKilled::kKeep ? kPrefixOfKept : kPrefix);
    if (::mkdtemp(folder.data()) == nullptr) return fail_errno("create a folder in", parent);
    Result<Fd> hold = lock_path(folder, LOCK_SH);
    if (!path_exists(folder)) continue;  // It was swept away just before it was locked.
    const auto held = std::make_shared<Fd>(TRY(std::move(hold)));
    Memory memory{.path = Path(folder) / "file",
                  .owner = {held.get(), [held, folder](void*) { best_effort(remove_tree(folder)); }}};
    memory.fd = Fd(::open(memory.path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!memory.fd) return fail_errno("create", memory.path);
    return memory;
  }
}

bool is_memory_path(const Path& path) { return path.parent_path().filename().native().starts_with(kPrefix); }

bool is_kept_memory(const Path& path) {
  struct stat status{};
  return path.parent_path().filename().native().starts_with(kPrefixOfKept) && ::stat(path.c_str(), &status) == 0 &&
         status.st_size > 0 && lock_path(path.parent_path(), LOCK_EX | LOCK_NB).has_value();
}

}  // namespace tfkeep::os

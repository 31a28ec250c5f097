#include "archive/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <format>

#include "base/handle.h"
#include "os/lazy_library.h"

namespace tfkeep {
namespace {

constexpr const char* kLibarchive = TFKEEP_LIBRARY("archive", "13");
TFKEEP_LAZY(kLibarchive, archive_entry_filetype);
TFKEEP_LAZY(kLibarchive, archive_entry_free);
TFKEEP_LAZY(kLibarchive, archive_entry_hardlink);
TFKEEP_LAZY(kLibarchive, archive_entry_new);
TFKEEP_LAZY(kLibarchive, archive_entry_pathname);
TFKEEP_LAZY(kLibarchive, archive_entry_perm);
TFKEEP_LAZY(kLibarchive, archive_entry_set_mode);
TFKEEP_LAZY(kLibarchive, archive_entry_set_pathname);
TFKEEP_LAZY(kLibarchive, archive_entry_set_size);
TFKEEP_LAZY(kLibarchive, archive_entry_set_symlink);
TFKEEP_LAZY(kLibarchive, archive_entry_size);
TFKEEP_LAZY(kLibarchive, archive_entry_symlink);
TFKEEP_LAZY(kLibarchive, archive_error_string);
TFKEEP_LAZY(kLibarchive, archive_read_data);
TFKEEP_LAZY(kLibarchive, archive_read_free);
TFKEEP_LAZY(kLibarchive, archive_read_new);
TFKEEP_LAZY(kLibarchive, archive_read_next_header);
TFKEEP_LAZY(kLibarchive, archive_read_open_memory);
TFKEEP_LAZY(kLibarchive, archive_read_support_filter_gzip);
TFKEEP_LAZY(kLibarchive, archive_read_support_format_tar);
TFKEEP_LAZY(kLibarchive, archive_read_support_format_zip);
TFKEEP_LAZY(kLibarchive, archive_write_add_filter_gzip);
TFKEEP_LAZY(kLibarchive, archive_write_close);
TFKEEP_LAZY(kLibarchive, archive_write_data);
TFKEEP_LAZY(kLibarchive, archive_write_free);
TFKEEP_LAZY(kLibarchive, archive_write_header);
TFKEEP_LAZY(kLibarchive, archive_write_new);
TFKEEP_LAZY(kLibarchive, archive_write_open);
TFKEEP_LAZY(kLibarchive, archive_write_set_bytes_in_last_block);
TFKEEP_LAZY(kLibarchive, archive_write_set_format_pax_restricted);

namespace fs = std::filesystem;

// libarchive converts names to and from the thread's locale.
class Utf8Names {
 public:
  Utf8Names() : ours_(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), before_(::uselocale(ours_.get())) {}
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() { ::uselocale(before_); }

 private:
  Handle<std::remove_pointer_t<locale_t>, ::freelocale> ours_;
  locale_t before_;
};

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

std::unexpected<Error> fail_damaged(archive* reader) {
  return fail(Code::kInvalid, "the archive is damaged: " + or_empty(archive_error_string(reader)));
}

std::unexpected<Error> refuse(const Path& name, std::string_view why) {
  return fail(Code::kInvalid, std::format("the archive's entry {} {}", name.string().substr(0, 200), why));
}

bool leads_outside(const Path& root, const Path& link) {
  std::error_code error;
  const Path target = fs::read_symlink(link, error);
  const Path end = fs::weakly_canonical(link.parent_path() / target, error);
  return error || target.is_absolute() || !std::ranges::starts_with(end, root);
}

// Each new folder counts as an entry, because one name can imply many.
Result<> make_folders(const Path& path, std::size_t& allowance) {
  std::error_code error;
  for (Path above = path; !fs::exists(above, error) && above.has_relative_path(); above = above.parent_path()) {
    if (allowance == 0) return fail(Code::kInvalid, "the archive has too many folders");
    --allowance;
  }
  fs::create_directories(path, error);
  return error ? fail(Code::kInvalid, std::format("cannot create {}: {}", path.string(), error.message())) : Result<>{};
}

using Links = std::vector<std::pair<std::string, std::string>>;  // Names and targets.

Result<> note_link(Links& links, const Path& name, std::string target) {
  if (name.native().size() + target.size() > 2048) return refuse(name, "is a link that is too long");
  links.emplace_back(name.string(), std::move(target));
  return {};
}

Result<> read_data(archive* reader, std::uint64_t& allowance, const std::function<Result<>(std::string_view)>& take) {
  std::array<char, std::size_t{64} << 10> buffer{};
  for (;;) {
    const la_ssize_t count = archive_read_data(reader, buffer.data(), buffer.size());
    if (count < 0) return fail_damaged(reader);
    if (count == 0) return {};
    const auto size = static_cast<std::size_t>(count);
    if (size > allowance) return fail(Code::kInvalid, "the archive expands beyond its limit");
    allowance -= size;
    TRY(take({buffer.data(), size}));
  }
}

Result<> copy_data(archive* reader, const Path& path, bool is_executable, std::uint64_t& allowance) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_executable ? 0755 : 0644));
  if (!file) return fail_errno("create", path);
  return read_data(reader, allowance, [&](std::string_view bytes) { return write_all(file.get(), bytes, path); });
}

// A file, a folder or a symbolic link, whose name stays inside the archive.
struct ArchiveMember {
  archive* reader;
  Path name;
  mode_t type;
  bool is_executable;
  std::string target;  // Of a link.
};

Result<> for_each_member(std::string_view bytes, std::size_t& allowance,
                         const std::function<Result<>(const ArchiveMember&)>& visit) {
  const Utf8Names names;
  const Handle<archive, archive_read_free> reader(archive_read_new());
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_zip(reader.get());
  if (archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK)
    return fail_damaged(reader.get());
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    if (status < ARCHIVE_WARN) return fail_damaged(reader.get());
    const Path name = or_empty(archive_entry_pathname(entry));
    const auto depth = static_cast<std::size_t>(std::ranges::distance(name));
    if (name.empty() || name.is_absolute() || std::ranges::contains(name, ".."))
      return refuse(name, "leads outside it");
    if (allowance == 0 || depth > 100) return refuse(name, "is one too many, or too deep");
    --allowance;
    const mode_t type = archive_entry_hardlink(entry) == nullptr ? archive_entry_filetype(entry) : 0;
    if (type != AE_IFDIR && type != AE_IFREG && type != AE_IFLNK)
      return refuse(name, "is no file, folder or symbolic link");
    if (type != AE_IFREG && archive_entry_size(entry) > 4096) return refuse(name, "is no file, and has contents");
    TRY(visit({reader.get(), name, type, (archive_entry_perm(entry) & S_IXUSR) != 0,
               or_empty(archive_entry_symlink(entry))}));
  }
  return {};
}

la_ssize_t append_to(archive* /*writer*/, void* text, const void* data, std::size_t size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  return static_cast<la_ssize_t>(size);
}

Result<> add(archive* writer, const Path& root, const Path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  const Handle<archive_entry, archive_entry_free> entry(archive_entry_new());
  const std::string data = TRY(fs::is_regular_file(status) ? read_file(path) : std::string());
  if (fs::is_regular_file(status)) {
    archive_entry_set_mode(entry.get(), AE_IFREG | static_cast<mode_t>(status.permissions()));
  } else if (fs::is_directory(status)) {
    archive_entry_set_mode(entry.get(), AE_IFDIR | 0755);
  } else if (fs::is_symlink(status) && !leads_outside(root, path)) {
    archive_entry_set_mode(entry.get(), AE_IFLNK | 0777);
    archive_entry_set_symlink(entry.get(), fs::read_symlink(path, ignored).c_str());
  } else {
    return {};
  }
  archive_entry_set_pathname(entry.get(), path.lexically_relative(root).c_str());
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(data.size()));
  if (archive_write_header(writer, entry.get()) >= ARCHIVE_WARN &&
      archive_write_data(writer, data.data(), data.size()) >= 0)
    return {};
  return fail(Code::kFailed, std::format("cannot pack {}: {}", path.string(), or_empty(archive_error_string(writer))));
}

}  // namespace

Result<std::map<std::string, ArchivedFile>> files_in(std::string_view archive, ArchiveLimits limits) {
  std::map<std::string, ArchivedFile> files;
  TRY(for_each_member(archive, limits.entries, [&](const ArchiveMember& member) -> Result<> {
    if (member.type == AE_IFDIR) return {};
    const Path name = member.name.lexically_normal();
    const bool is_link = member.type == AE_IFLNK;
    const Path end = (name.parent_path() / member.target).lexically_normal();
    if (is_link && (end.is_absolute() || std::ranges::contains(end, "..")))
      return refuse(name, "is a link that leads outside it");
    const auto [file, is_new] = files.try_emplace(name.string(), member.target, member.is_executable, is_link);
    if (!is_new) return refuse(name, "is there twice");
    std::string& contents = file->second.contents;
    return read_data(member.reader, limits.bytes, [&](std::string_view bytes) -> Result<> {
      contents += bytes;
      return {};
    });
  }));
  return files;
}

Result<> unpack(std::string_view archive, const Path& folder, ArchiveLimits limits) {
  TRY(make_directories(folder));
  const Path root = resolve(".", folder);
  // Links are made last, when every folder is real, so that nothing is ever written through one.
  Links links;
  TRY(for_each_member(archive, limits.entries, [&](const ArchiveMember& member) -> Result<> {
    const auto& [reader, name, type, is_executable, target] = member;
    TRY(make_folders(root / (type == AE_IFDIR ? name : name.parent_path()), limits.entries));
    if (type == AE_IFLNK) return note_link(links, name, target);
    return type == AE_IFREG ? copy_data(reader, root / name, is_executable, limits.bytes) : Result<>{};
  }));
  for (const auto& [name, target] : links) {
    if (::symlink(target.c_str(), (root / name).c_str()) != 0)
      return refuse(name, "is a link in the place of another entry");
  }
  for (const auto& [name, target] : links) {
    if (leads_outside(root, root / name)) return refuse(name, "is a link that leads outside it");
  }
  return {};
}

Result<std::string> pack(const Path& folder, const std::function<bool(const Path&)>& leaves_out) {
  const Utf8Names names;
  const Path root = resolve(".", folder);
  std::string bytes;
  const Handle<archive, archive_write_free> writer(archive_write_new());
  archive_write_add_filter_gzip(writer.get());
  archive_write_set_format_pax_restricted(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  archive_write_open(writer.get(), &bytes, nullptr, append_to, nullptr);
  std::error_code error;
  for (fs::recursive_directory_iterator walk(root, error); !error && walk != std::default_sentinel;
       walk.increment(error)) {
    if (leaves_out && leaves_out(walk->path().lexically_relative(root))) {
      walk.disable_recursion_pending();
    } else {
      TRY(add(writer.get(), root, walk->path()));
    }
  }
  if (!error && archive_write_close(writer.get()) == ARCHIVE_OK) return bytes;
  return fail(Code::kFailed, std::format("cannot pack {}: {}", root.string(), error.message()));
}

}  // namespace tfkeep

#include "wrapper/project/backend_file.h"

#include <format>
#include <ranges>

#include "base/text.h"
#include "crypto/encoding.h"
#include "state/format/naming.h"

namespace tfkeep::wrapper {
namespace {

constexpr std::size_t kFingerprintSize = 32;
constexpr std::size_t kMaxBackendFileSize = std::size_t{1} << 20;

constexpr std::string_view kIntroduction =
    R"(# tfkeep keeps this folder's state. Commit this file, and do not edit it.
# Run tfkeep in place of terraform or tofu, which on their own now stop instead of planning from nothing.
#
)";
constexpr std::string_view kBlock = "terraform {\n  backend \"http\" {}\n}\n";

std::string without_spaces(std::string_view text) {
  std::string kept(text);
  std::erase_if(kept, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
  return kept;
}

std::unexpected<Error> malformed(std::string what) {
  return fail(Code::kInvalid, std::move(what), "Restore it from version control, or delete it and run: tfkeep trust");
}

// "FIRST the rest".
std::pair<std::string, std::string> first_word_and_rest(std::string_view text) {
  const std::size_t space = std::min(text.find_first_of(" \t"), text.size());
  return {to_lower(text.substr(0, space)), std::string(trim(text.substr(space)))};
}

Result<> read_field(BackendFile& backend_file, std::string_view name, std::string_view value) {
  if (name == "replaces") backend_file.replaces = to_lower(value);
  if (name == "store") {
    backend_file.store_id = to_lower(value);
    if (!crypto::from_hex(value)) return malformed("its store id is not hexadecimal");
  }
  if (name == "folder") {
    const auto [base, path] = first_word_and_rest(value);
    backend_file.folder = {.base = base, .path = percent_decode(path).value_or("")};
  }
  if (name == "repository") backend_file.repository = to_lower(value);
  if (name == "backend") {
    const auto [digests, state_name] = first_word_and_rest(value);
    const std::vector<std::string_view> parts = split(digests, '-');
    if (parts.size() != 3) return malformed("a `backend:` line is not three digests and a name");
    backend_file.backends.emplace(state_name,
                                  BackendId(std::string(parts[0]), std::string(parts[1]), std::string(parts[2])));
  }
  if (name == "state") {
    const auto [fingerprint, state_name] = first_word_and_rest(value);
    if (crypto::from_hex(fingerprint).value_or("").size() != kFingerprintSize ||
        !state::naming::check_name(state_name)) {
      return malformed("a `state:` line is not a fingerprint and a name");
    }
    if (backend_file.fingerprints.emplace(state_name, fingerprint).first->second != fingerprint) {
      return malformed(std::format("it gives two fingerprints for \"{}\"", state_name));
    }
  }
  return {};
}

}  // namespace

FolderId FolderId::of(const Path& folder, const std::optional<Path>& settings_root) {
  if (const std::optional<Path> git = find_upward(folder, ".git")) {
    return {.base = std::string(kGit), .path = folder.lexically_relative(*git)};
  }
  // A tfkeep.toml in the folder itself would be copied along with it, and so proves nothing.
  if (settings_root && *settings_root != folder) {
    return {.base = std::string(kSettings), .path = folder.lexically_relative(*settings_root)};
  }
  return {.base = std::string(kRoot), .path = folder};
}

Result<BackendFile> BackendFile::parse(std::string_view text) {
  BackendFile backend_file;
  std::string format;
  std::string code;
  for (const std::string_view line : lines(text)) {
    if (!line.starts_with('#')) code += line;
    const std::size_t colon = line.find(':');
    if (!line.starts_with('#') || colon == std::string_view::npos) continue;
    const std::string name = to_lower(trim(line.substr(1, colon - 1)));
    const std::string_view value = trim(line.substr(colon + 1));
    if (name == "tfkeep-marker") format = value;
    TRY(read_field(backend_file, name, value));
  }
  if (parse_unsigned(format) > 2) return fail(Code::kInvalid, "it is in a newer format", "Upgrade tfkeep.");
  if (without_spaces(code) != without_spaces(kBlock)) {
    return malformed("it holds something other than an empty http backend (a merge conflict, or not UTF-8?)");
  }
  for (const auto& [name, id] : backend_file.backends) {
    if (!backend_file.fingerprints.contains(name))
      return malformed("a `backend:` line names a state that no `state:` line does");
  }
  if ((format != "1" && format != "2") || backend_file.fingerprints.empty() || backend_file.folder.path.empty()) {
    return malformed("the comments that name its folder and state are missing");
  }
  return backend_file;
}

std::string BackendFile::names() const {
  return join(fingerprints | std::views::keys | std::ranges::to<std::vector>(), ", ");
}

std::string BackendFile::to_text() const {
  // A release that knows only format 1 would not heed the `backend:` lines, and so might use the wrong state.
  std::string text = std::format("{}# tfkeep-marker: {}\n# folder: {} {}\n", kIntroduction, backends.empty() ? 1 : 2,
                                 folder.base, percent_encode(folder.path, "/"));
  if (!repository.empty()) text += std::format("# repository: {}\n", printable(repository));
  if (!store_id.empty()) text += std::format("# store: {}\n", store_id);
  if (!replaces.empty()) text += std::format("# replaces: {}\n", printable(replaces));
  for (const auto& [name, fingerprint] : fingerprints) text += std::format("# state: {} {}\n", fingerprint, name);
  for (const auto& [name, id] : backends) {
    text += std::format("# backend: {}-{}-{} {}\n", id.all, id.in_block, id.given, name);
  }
  return text.append(kBlock);
}

Result<std::optional<BackendFile>> read_backend_file(const Path& file) {
  const std::optional<std::string> text = TRY(read_file_if_present(file, kMaxBackendFileSize));
  if (!text) return std::nullopt;
  Result<BackendFile> backend_file = BackendFile::parse(*text);
  if (!backend_file) return fail(std::format("cannot use {}", file.string()), backend_file.error());
  return *std::move(backend_file);
}

}  // namespace tfkeep::wrapper

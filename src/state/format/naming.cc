#include "state/format/naming.h"

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "json/message.h"
#include "state/format/trouble.h"

namespace tfkeep::state::naming {
namespace {

constexpr std::size_t kMaxEncodedName = 240;
constexpr std::size_t kFingerprintInBodyName = 8;

// One path segment, and never "." or "..".
std::string segment(std::string_view name) {
  return name.starts_with('.') ? "%2E" + percent_encode(name.substr(1)) : percent_encode(name);
}

}  // namespace

Result<> check_name(std::string_view name) {
  if (!name.empty() && trim(name) == name && printable(name) == name && json::as_stored(name) == name &&
      segment(name).size() <= kMaxEncodedName) {
    return {};
  }
  return fail_with(Trouble::Kind::kBadName, Code::kInvalid, std::format("\"{}\" cannot be the name of a state", name));
}

std::string head(std::string_view name) { return std::format("{}{}", kHeads, segment(name)); }
std::string versions(std::string_view name) { return std::format("versions/{}/", segment(name)); }
std::string version(std::string_view name, std::uint64_t number) {
  return std::format("{}{:010}", versions(name), number);
}

std::string folder(std::string_view name) { return std::format("states/{}/", segment(name)); }
std::string view(std::string_view name) { return folder(name) + "view.json"; }
std::string keyring_copies(std::string_view name) { return folder(name) + "keyring-"; }
std::string backend_file_copy(std::string_view name) { return folder(name) + "marker"; }
std::string promised_keys(std::string_view name) { return folder(name) + "promised-keys"; }
std::string restore_notice(std::string_view name) { return folder(name) + "restored"; }
std::string old_copy(std::string_view name) { return folder(name) + "old-copy"; }
std::string sent_outputs(std::string_view name) { return folder(name) + "sent-outputs"; }

std::string origins(std::string_view name) { return folder(name) + "origin-"; }

std::string origin(std::string_view name, std::uint64_t number, std::string_view mac) {
  return std::format("{}{}-{:.16}", origins(name), number, mac);
}

std::string index(std::string_view name) { return folder(name) + "index-"; }

std::string new_body_name(std::uint64_t number, std::uint64_t generation, std::string_view fingerprint) {
  return std::format("{}-{}-{}{}.age", number, generation, fingerprint.substr(0, kFingerprintInBodyName),
                     crypto::random_hex(8));
}

std::optional<std::uint64_t> generation_of_body(std::string_view body_name, std::string_view fingerprint) {
  const std::vector<std::string_view> parts = split(body_name, '-');
  if (parts.size() != 3 || !parts[2].starts_with(fingerprint.substr(0, kFingerprintInBodyName)) ||
      !parts[2].ends_with(".age"))
    return std::nullopt;
  return parse_unsigned(parts[1]);
}

}  // namespace tfkeep::state::naming

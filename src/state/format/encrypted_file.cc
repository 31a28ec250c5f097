#include "state/format/encrypted_file.h"

#include <array>
#include <format>

#include "archive/compress.h"
#include "crypto/digest.h"
#include "json/message.h"
#include "os/files.h"

namespace tfkeep::state {
namespace {

// The label is a zstd "skippable frame" of fixed form, so stock zstd passes over it.
constexpr std::string_view kSkippableMagic = "\x50\x2A\x4D\x18";
constexpr std::size_t kLengthSize = 4;
constexpr std::size_t kMacSize = 64;

std::string_view to_string(FileKind kind) {
  return std::to_array<std::string_view>({"plan", "state", "server", "old copy", "origin", "index"})
      .at(std::to_underlying(kind));
}

std::string file_mac(const Keyring& keyring, std::string_view label, std::string_view bytes) {
  return keyring.mac("parcel", std::vector{std::string(label), crypto::sha256(bytes)});
}

std::string skippable_frame(std::string_view contents) {
  std::string frame(kSkippableMagic);
  for (std::size_t at = 0; at < kLengthSize; ++at) frame += static_cast<char>(contents.size() >> (8 * at));
  return frame.append(contents);
}

// Empty if `rest` does not start with one.
std::string_view take_skippable_frame(std::string_view& rest) {
  const std::size_t start = kSkippableMagic.size() + kLengthSize;
  if (!rest.starts_with(kSkippableMagic) || rest.size() < start) return {};
  std::size_t size = 0;
  for (std::size_t at = 0; at < kLengthSize; ++at) {
    size |= std::size_t{static_cast<unsigned char>(rest[kSkippableMagic.size() + at])} << (8 * at);
  }
  const std::string_view contents = rest.substr(start, size);
  rest.remove_prefix(start + contents.size());
  return contents;
}

}  // namespace

std::string encrypt_file(const Keyring& keyring, const Label& label, std::string_view bytes) {
  const std::string text = json::to_text({{"tfkeep_parcel", 1},
                                          {"kind", to_string(label.kind)},
                                          {"state", label.state_name},
                                          {"base", label.base.number},
                                          {"base_mac", label.base.mac},
                                          {"lock_id", label.lock_id},
                                          {"created", format_time(label.created)}});
  std::vector<crypto::Recipient> also;
  if (label.kind == FileKind::kState) {
    for (const std::string& spec : keyring.keys().present) {
      if (const Result<crypto::Recipient> recipient = crypto::Recipient::parse(spec)) also.push_back(*recipient);
    }
  }
  return keyring.encrypt(skippable_frame(file_mac(keyring, text, bytes) + text) + compress(bytes), std::move(also));
}

Result<DecryptedFile> decrypt_file(const Keyring& keyring, FileKind kind, std::string_view file) {
  const Result<std::string> frames = keyring.decrypt(file);
  if (failed_with(frames, Code::kWrongKey)) return fail(Code::kWrongKey, "it was encrypted for another state");
  if (!frames) return std::unexpected(frames.error());

  std::string_view rest = *frames;
  const std::string_view signed_label = take_skippable_frame(rest);
  if (signed_label.size() < kMacSize) return fail(Code::kCorrupt, "it has no label");
  const std::string_view text = signed_label.substr(kMacSize);
  std::string bytes = TRY(decompress(rest, kMaxFileSize));
  if (!crypto::equal_in_constant_time(signed_label.substr(0, kMacSize), file_mac(keyring, text, bytes))) {
    return fail(Code::kCorrupt, "it was not encrypted with this state's keyring");
  }
  return json::decode(text, "its label", [&](const Message& label) -> Result<DecryptedFile> {
    if (label.at("tfkeep_parcel") != 1) return fail(Code::kInvalid, "it is in a newer format", "Upgrade tfkeep.");
    if (label.at("kind") != to_string(kind)) {
      return fail(Code::kInvalid,
                  std::format("it is an encrypted {}, not a {}", label.at("kind").get<std::string>(), to_string(kind)));
    }
    return DecryptedFile{.label = {.kind = kind,
                                   .state_name = label.at("state"),
                                   .base = {label.at("base"), label.value("base_mac", "")},
                                   .lock_id = label.at("lock_id"),
                                   .created = parse_time(label.at("created").get<std::string>()).value_or(Time())},
                         .bytes = std::move(bytes)};
  });
}

}  // namespace tfkeep::state

#include "server/backup/manifest.h"

#include <format>
#include <vector>

#include "base/text.h"

namespace tfkeep::server {
namespace {

constexpr std::string_view kManifestHeading = "tfkeep-manifest 1\n";

}  // namespace

bool Manifest::can_hold(std::string_view key) {
  return !key.starts_with('/') && !key.starts_with('.') && !key.contains("/.") &&
         key.find_first_of(" \r\n") == std::string_view::npos;
}

std::string Manifest::to_text() const {
  std::string text(kManifestHeading);
  for (const auto& [kind, part] : {std::pair("record", &records), std::pair("blob", &blobs)}) {
    for (const std::string& folder : part->folders) text += std::format("{} {} folder\n", kind, folder);
    for (const auto& [key, digest] : part->digests) text += std::format("{} {} {}\n", kind, key, digest);
  }
  return text;
}

Result<Manifest> Manifest::parse(std::string_view text) {
  if (!take(text, kManifestHeading)) return fail(Code::kInvalid, "the backup is in a newer format", "Upgrade tfkeep.");
  Manifest manifest;
  for (const std::string_view line : lines(text)) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() != 3 || !can_hold(words[1]))
      return fail(Code::kCorrupt, "the backup's manifest is malformed", "Use another backup.");
    Part& part = words[0] == "record" ? manifest.records : manifest.blobs;
    if (words[2] == "folder") {
      part.folders.emplace(words[1]);
    } else {
      part.digests.emplace(words[1], words[2]);
    }
  }
  return manifest;
}

}  // namespace tfkeep::server

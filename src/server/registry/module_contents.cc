#include "server/registry/module_contents.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "archive/archive.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "hcl/blocks.h"

namespace tfkeep::server {
namespace {

constexpr ArchiveLimits kModuleLimits{.bytes = std::uint64_t{128} << 20, .entries = 20'000};
constexpr std::size_t kLongestReadme = std::size_t{512} << 10;

bool is_configuration(std::string_view path) {
  if (path.ends_with(".json")) path.remove_suffix(5);
  return path.ends_with(".tf") || path.ends_with(".tofu");
}

std::vector<hcl::Block> blocks_in_json(std::string_view text) {
  std::vector<hcl::Block> blocks;
  const Message file = json::parse_message(without_byte_order_mark(text));
  for (const char* type : {"variable", "output"}) {
    if (!file.contains(type) || !file.at(type).is_object()) continue;
    for (const auto& [label, body] : file.at(type).items()) {
      hcl::Block& block = blocks.emplace_back(type, label);
      for (const auto& [name, value] : body.items()) block.attributes[name] = json::to_text(value);
    }
  }
  return blocks;
}

void add_blocks(std::vector<hcl::Block> blocks, ModuleContents& contents) {
  for (hcl::Block& block : blocks) {
    auto& given = block.attributes;
    const std::string description = hcl::readable(given["description"]);
    if (block.type == "output") contents.outputs.push_back({block.label, description});
    if (block.type != "variable") continue;
    const bool is_hidden = given["sensitive"] == "true" && !given["default"].empty() && given["default"] != "null";
    contents.inputs.push_back(
        {block.label, hcl::readable(given["type"]), description, is_hidden ? "(sensitive)" : given["default"]});
  }
}

}  // namespace

Result<ModuleContents> read_module(std::string_view archive) {
  if (!archive.starts_with("\x1f\x8b")) return fail(Code::kInvalid, "a module's archive must be a gzipped tar");
  const std::map<std::string, ArchivedFile> files = TRY(files_in(archive, kModuleLimits));
  if (std::ranges::none_of(files | std::views::keys, is_configuration))
    return fail(Code::kInvalid, "the module has no .tf file", "Publish the folder that has its configuration.");
  ModuleContents contents;
  std::string listing;
  for (const auto& [path, file] : files) {
    listing += std::format("{}{}{}{}", path, '\0', file.is_link ? 'l' : 'f', crypto::sha256(file.contents));
    if (path.contains('/') || file.is_link) continue;
    if (to_lower(path) == "readme.md" || (contents.readme.empty() && to_lower(path).starts_with("readme"))) {
      contents.readme = without_byte_order_mark(file.contents).substr(0, kLongestReadme);
      std::erase(contents.readme, '\r');
    }
    if (is_configuration(path))
      add_blocks(path.ends_with(".json") ? blocks_in_json(file.contents) : hcl::blocks_in(file.contents), contents);
  }
  std::ranges::stable_sort(contents.inputs, {},
                           [](const auto& one) { return std::pair(!one.default_value.empty(), one.name); });
  std::ranges::stable_sort(contents.outputs, {}, &ModuleContents::Output::name);
  contents.digest = crypto::sha256_hex(listing);
  return contents;
}

}  // namespace tfkeep::server

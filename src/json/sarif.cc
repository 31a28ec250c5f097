#include "json/sarif.h"

#include <array>
#include <set>
#include <utility>

#include "base/text.h"
#include "json/message.h"

namespace tfkeep::json {
namespace {

constexpr auto kSarifLevels = std::to_array<std::string_view>({"note", "warning", "error"});

// Even a plain message has links, as [text](target), and placeholders, as {0}.
Message message_of(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  return {{"text", escaped}};
}

}  // namespace

std::string to_sarif(std::span<const SarifResult> results, std::span<const std::string> notes, bool is_successful) {
  Message rules = Message::array();
  Message entries = Message::array();
  Message notifications = Message::array();
  std::set<std::string_view> described;
  for (const SarifResult& result : results) {
    if (described.insert(result.rule).second) {
      rules.push_back({{"id", result.rule}, {"shortDescription", message_of(result.title)}});
    }
    Message location;
    location["physicalLocation"] = {{"artifactLocation", {{"uri", percent_encode(result.file, "/")}}},
                                    {"region", {{"startLine", 1}}}};
    location["logicalLocations"][0]["fullyQualifiedName"] = result.object;
    entries.push_back({{"ruleId", result.rule},
                       {"level", kSarifLevels.at(std::to_underlying(result.level))},
                       {"message", message_of(result.message)},
                       {"locations", Message::array({location})},
                       {"partialFingerprints", {{"object/v1", result.object}}}});
  }
  for (const std::string& note : notes) notifications.push_back({{"level", "note"}, {"message", message_of(note)}});

  Message run;
  run["tool"]["driver"] = {{"name", "tfkeep"}, {"rules", std::move(rules)}};
  run["invocations"][0] = {{"executionSuccessful", is_successful},
                           {"toolExecutionNotifications", std::move(notifications)}};
  run["results"] = std::move(entries);
  return to_indented_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                           {"version", "2.1.0"},
                           {"runs", Message::array({std::move(run)})}});
}

}  // namespace tfkeep::json

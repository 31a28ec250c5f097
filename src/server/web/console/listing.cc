#include "server/web/console/listing.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace tfkeep::server::console {
Message describe_section(const Call& call, const Section& section, const std::string& parameter) {
  Message described = section;
  described["list"] = paged(call, section.rows, parameter);
  described["has_actions"] = std::ranges::any_of(section.rows, [](const Row& row) { return !row.actions.empty(); });
  return described;
}

Result<Response> show_listing(const Call& call, std::string_view place, const std::vector<Section>& sections) {
  Message data = {{"tab", place}, {"title", sections.front().title}};
  for (const Section& section : sections) {
    const std::size_t before = data["sections"].size();
    data["sections"].push_back(
        describe_section(call, section, before == 0 ? "page" : std::format("page{}", before + 1)));
  }
  return call.access.workspace.key.empty() ? show(call, "listing", std::move(data))
                                           : show_in_workspace(call, "listing", std::move(data));
}

std::string admin_path(const Call& call, std::string_view rest) {
  return std::format("/admin/{}/{}", call.organization.name, rest);
}

std::string tags_in_words(const std::map<std::string, std::string>& tags) {
  std::vector<std::string> words;
  words.reserve(tags.size());
  for (const auto& [tag, value] : tags) words.push_back(value.empty() ? tag : std::format("{}={}", tag, value));
  return join(words, ", ");
}

std::map<std::string, std::string> tags_from_words(std::string_view words) {
  std::map<std::string, std::string> tags;
  for (const std::string& word : comma_separated(words)) {
    const std::size_t equals = std::min(word.find('='), word.size());
    tags[word.substr(0, equals)] = word.substr(std::min(equals + 1, word.size()));
  }
  return tags;
}

Row row_of_variable(const Variable& variable, const secrets::Masker& masker, const std::string& path) {
  Cell value{masker.mask(variable.value), "pre"};
  if (variable.sensitive) value = variable.is_missing ? Cell{"needs its value", "bad"} : Cell{"(sensitive)", "plain"};
  Row row{{{.text = variable.key, .kind = "code", .note = variable.description},
           value,
           {std::format("{}{}", variable.category == "env" ? "environment" : "input", variable.hcl ? ", HCL" : "")}}};
  const std::string own = std::format("{}/{}", path, variable.id);
  if (!path.empty()) row.actions = {{"Edit", own}, {"Remove", own + "/remove"}};
  return row;
}

}  // namespace tfkeep::server::console

#include "tfstate/fence.h"

#include <format>

#include "json/message.h"
#include "json/writer.h"
#include "tfstate/layout.h"

namespace tfkeep::tfstate {
namespace {

std::string fence_provider_address() { return std::format("provider[\"{}\"]", kFenceProvider); }

Result<> for_each_output(std::string_view state, const auto& visit) {
  const std::string stripped = TRY(outputs_only(state));
  const json::Document document = TRY(json::Document::parse(stripped));
  const json::Value outputs = document.root().find("outputs").value();
  for (const json::Value output : outputs) visit(output);
  return {};
}

}  // namespace

Result<std::string> outputs_of(std::string_view state, Outputs which) {
  if (which == Outputs::kNone) return "{}";
  json::Writer out(json::Writer::Style::kIndented);
  out.open(json::Kind::kObject);
  TRY(for_each_output(state, [&](json::Value output) {
    if (which == Outputs::kAll || !is_sensitive_output(output)) out.key(output.key()).raw(output.raw());
  }));
  out.close(json::Kind::kObject);
  return std::move(out).finish();
}

std::vector<std::string> sensitive_outputs(std::string_view state) {
  std::vector<std::string> names;
  best_effort(for_each_output(state, [&](json::Value output) {
    if (is_sensitive_output(output)) names.emplace_back(output.key());
  }));
  return names;
}

std::string make_fence(std::string_view outputs, std::uint64_t serial, std::string_view lineage) {
  return std::format(R"({{"version":4,"terraform_version":"1.0.0","serial":{},"lineage":{},"outputs":{},)"
                     R"("resources":[{{"mode":"managed","type":"tfkeep_fence","name":"moved","provider":{},)"
                     R"("instances":[{{"schema_version":0,"attributes":{{"id":"moved"}}}}]}}]}})",
                     serial, json::to_text(lineage), outputs, json::to_text(fence_provider_address()));
}

bool is_fence(std::string_view state) {
  if (!state.contains(kFenceProvider)) return false;
  const Result<json::Document> document = parse_state(state);
  const auto resources = document ? document->root().find("resources", json::Kind::kArray) : std::nullopt;
  return resources && resources->has_children() && std::ranges::all_of(*resources, [](json::Value resource) {
           const std::optional<json::Value> provider = resource.find("provider", json::Kind::kString);
           return provider && provider->text() == fence_provider_address();
         });
}

}  // namespace tfkeep::tfstate

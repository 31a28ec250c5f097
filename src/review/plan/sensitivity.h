#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "json/reader.h"
#include "review/plan/members.h"
#include "secrets/finder.h"

namespace tfkeep::review {

// What is secret in a plan, and in the JSON documents that its strings hold. The plan must outlive it.
class Sensitivity {
 public:
  // JSON in a string in JSON is read this many levels down. Below that it is text.
  static constexpr int kMaxEmbedding = 3;

  explicit Sensitivity(json::Value plan);

  std::optional<secrets::Reason> why(json::Value value);
  std::optional<secrets::Reason> why(std::string_view text);

  // The document in `string`, if it holds one.
  json::Field embedded(json::Value string) const;
  // How a value with this very text was marked, if one was and the text is a document.
  std::optional<secrets::Reason> original_of(std::string_view document) const;

 private:
  void mark(json::Value value, secrets::Reason reason);
  void mark_mirrored(json::Field value, json::Field mirror, secrets::Reason reason);
  void mark_across(json::Field value, json::Field other, json::Field others_mirror);
  void mark_declared(json::Value value, std::string_view path);
  void mark_declared_attributes(json::Value resource, json::Field attributes);
  void mark_change(json::Value resource, json::Field change);
  void mark_provider_copies(json::Value resource);
  void mark_data_sources(json::Field module);
  void search(json::Field value, std::string_view name, int embedding = 0);

  secrets::Finder finder_;
  secrets::Names names_;
  secrets::Memo<std::optional<secrets::Reason>> copies_;
  secrets::Memo<std::optional<secrets::Reason>> texts_;
  std::unordered_map<const char*, json::Document> embedded_;  // By where the string is written.
  std::unordered_map<std::string_view, secrets::Reason> marked_documents_;
};

}  // namespace tfkeep::review

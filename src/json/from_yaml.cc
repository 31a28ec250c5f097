#include "json/from_yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <sstream>
#include <stdexcept>

#include "base/text.h"
#include "json/writer.h"

namespace tfkeep::json {
namespace {

bool is_yaml_tag(std::string_view tag) { return !tag.empty() && tag != "?" && tag != "!"; }

// As YAML 1.1 reads it, which Helm, Kubernetes and cloud-init follow. A plain 0755 is not the same as "0755".
std::string typed_scalar(const std::string& tag, const std::string& text) {
  constexpr auto kTrue =
      std::to_array<std::string_view>({"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"});
  constexpr auto kFalse =
      std::to_array<std::string_view>({"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"});
  if (is_yaml_tag(tag)) return quote(std::format("{} {}", tag, text));
  if (tag == "!") return quote(text);
  if (std::ranges::contains(kTrue, text)) return "true";
  if (std::ranges::contains(kFalse, text)) return "false";
  if (is_number(text)) return text;
  const bool has_base = text.starts_with("0x") || text.starts_with("0o") || parse_unsigned(text);
  return quote(has_base ? "!!int " + text : text);
}

// Writes JSON as the parser goes, because the library's own tree takes several times as long to build.
class YamlConverter : public YAML::EventHandler {
 public:
  explicit YamlConverter(const YamlOptions& options) : options_(options) {}

  std::vector<std::string> documents;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
  void OnDocumentEnd() override { documents.push_back(std::exchange(out_, {})); }
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    put_value(wants_key() ? R"("null")" : "null", anchor);
  }
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    put_value(options_.is_typed && !wants_key() ? typed_scalar(tag, value) : quote(value), anchor);
  }
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw std::length_error("it contains itself");
    put_value(out_.substr(found->second.first, found->second.second), YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(false, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(true, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Container {
    bool is_map;
    bool is_tagged;
    YAML::anchor_t anchor;
    std::size_t start;
    std::size_t count = 0;  // Of keys and values.
  };

  bool wants_key() const { return !open_.empty() && open_.back().is_map && open_.back().count % 2 == 0; }

  void put(std::string_view json) {
    spent_ += json.size();
    if (spent_ > options_.limit) throw std::length_error("too large");
    out_ += json;
  }

  void separate(bool is_string) {
    if (open_.empty()) return;
    if (wants_key() && !is_string) throw YAML::ParserException(YAML::Mark(), "a key is not text");
    if (open_.back().count > 0) put(open_.back().is_map && !wants_key() ? ":" : ",");
    ++open_.back().count;
  }

  void put_value(std::string_view json, YAML::anchor_t anchor) {
    separate(json.starts_with('"'));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {out_.size(), json.size()};
    put(json);
  }

  void open(bool is_map, const std::string& tag, YAML::anchor_t anchor) {
    separate(false);
    if (open_.size() > kMaxYamlDepth) throw std::length_error("too deep");
    open_.push_back({is_map, options_.is_typed && is_yaml_tag(tag), anchor, out_.size()});
    if (open_.back().is_tagged) put(std::format("{{{}:", quote(tag)));
    put(is_map ? "{" : "[");
  }

  void close() {
    const Container& closed = open_.back();
    put(closed.is_map ? "}" : "]");
    if (closed.is_tagged) put("}");
    if (closed.anchor != YAML::NullAnchor) anchors_[closed.anchor] = {closed.start, out_.size() - closed.start};
    open_.pop_back();
  }

  const YamlOptions& options_;
  std::string out_;
  std::size_t spent_ = 0;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, std::pair<std::size_t, std::size_t>> anchors_;  // Where each is in `out_`, and its size.
};

}  // namespace

Result<std::vector<std::string>> from_yaml(std::string_view yaml, const YamlOptions& options) try {
  std::istringstream stream{std::string(yaml)};
  YAML::Parser parser(stream);
  YamlConverter converter(options);
  while (parser.HandleNextDocument(converter)) {
    // On some bad input, the parser gives empty documents without end.
    if (converter.documents.size() > yaml.size()) throw YAML::ParserException(YAML::Mark(), "it does not advance");
  }
  if (converter.documents.empty()) converter.documents.emplace_back("null");
  return std::move(converter.documents);
} catch (const std::length_error&) {
  return fail(Code::kInvalid, std::format("{} nests deeper than {}, or expands to more than {} MiB", options.name,
                                          kMaxYamlDepth, options.limit >> 20U));
} catch (const YAML::Exception& error) {
  return fail(Code::kInvalid, std::format("{}:{}: this is not YAML", options.name, error.mark.line + 1),
              "Check that line's indentation and quotes.");
}

}  // namespace tfkeep::json

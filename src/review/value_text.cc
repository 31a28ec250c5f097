#include "review/value_text.h"

#include <format>

#include "base/text.h"
#include "json/writer.h"
#include "review/report.h"
#include "secrets/scan/characters.h"

namespace tfkeep::review {
namespace {

using Kind = Value::Kind;
using Encoding = Value::Encoding;

// The words that stand for `node`, if it cannot be shown.
std::optional<std::string_view> words_for(const Value& node, const ValueText& style) {
  if (node.is(Kind::kUnknown)) return kUnknownText;
  if (node.is(Kind::kHidden)) return "(unchanged)";
  return node.secret && !node.masked ? std::optional(style.stand_in) : std::nullopt;
}

void write_json(const Value& node, const ValueText& style, json::Writer& out) {
  if (const auto words = words_for(node, style)) {
    out.string(*words);
  } else if (node.is(Kind::kString)) {
    out.string(style.contents_of(node).value_or(std::string(style.stand_in)));
  } else if (node.is(Kind::kMap) || node.is(Kind::kList)) {
    const json::Kind container = node.is(Kind::kMap) ? json::Kind::kObject : json::Kind::kArray;
    out.open(container);
    for (const Value& child : node.children)
      write_json(child, style, node.is(Kind::kMap) ? out.key(style.key_of(child)) : out);
    out.close(container);
  } else {
    out.raw(node.is(Kind::kNull) ? "null" : node.text);
  }
}

std::string key_text(const Value& member, const ValueText& style) {
  return is_identifier(style.key_of(member)) ? std::string(style.key_of(member)) : json::quote(style.key_of(member));
}

void write_text(const Value& node, const ValueText& style, std::string& out);

void write_members(const Value& map, const ValueText& style, std::string& out) {
  std::string_view separator;
  out += '{';
  for (const Value& child : map.children) {
    if (!style.exact && child.is_blank() && child.text.empty()) continue;
    out.append(std::exchange(separator, ", ")).append(key_text(child, style));
    // A lone block is written as it is in a configuration.
    const bool is_block = !style.exact && !child.secret && child.is(Kind::kList) && child.children.size() == 1 &&
                          child.children[0].is(Kind::kMap);
    out += is_block ? " " : " = ";
    write_text(is_block ? child.children[0] : child, style, out);
  }
  out += '}';
}

std::string_view function_of(Encoding encoding) {
  if (encoding == Encoding::kJson) return "jsonencode";
  if (encoding == Encoding::kYaml) return "yamlencode";
  return encoding == Encoding::kGzip ? "base64gzip" : "base64encode";
}

void write_text(const Value& node, const ValueText& style, std::string& out) {
  if (const auto words = words_for(node, style)) {
    out += *words;
  } else if (node.masked) {
    out += json::quote(*node.masked);
  } else if (node.document && (!style.exact || node.is_canonical || node.holds_secret)) {
    out.append(function_of(node.encoding)).append("(");
    write_text(*node.document, {style.stand_in, /*exact=*/!node.document->document || style.exact}, out);
    out += ')';
  } else if (node.is(Kind::kString)) {
    out += json::quote(node.text);
  } else if (node.is(Kind::kMap)) {
    write_members(node, style, out);
  } else if (node.is(Kind::kList)) {
    out += '[';
    for (std::string_view separator; const Value& child : node.children) {
      out += std::exchange(separator, ", ");
      write_text(child, style, out);
    }
    out += ']';
  } else {
    out += node.is(Kind::kNull) ? "null" : node.text;
  }
}

// `lead` is what stands before the node on its line, and `indent` is that of the lines below.
void write_yaml(const Value& node, const ValueText& style, std::string lead, const std::string& indent,
                std::string& out) {
  const bool is_open = !words_for(node, style);
  const std::optional<std::string> text = node.is(Kind::kString) ? style.contents_of(node) : std::nullopt;
  if (is_open && !node.children.empty()) {
    if (lead.ends_with(": ")) out.append(std::exchange(lead, indent)).back() = '\n';
    for (const Value& child : node.children) {
      const std::string name = node.is(Kind::kMap) ? key_text(child, style) + ": " : "- ";
      write_yaml(child, style, std::exchange(lead, indent) + name, indent + "  ", out);
    }
  } else if (text && trim(*text).contains('\n')) {
    out += lead + "|\n";
    for (const std::string_view line : split(trim(*text), '\n')) out += std::format("{}{}\n", indent, line);
  } else {
    out += std::format("{}{}\n", lead, is_open ? style.as_json(node) : style.as_text(node));
  }
}

}  // namespace

bool is_identifier(std::string_view text) {
  static constexpr secrets::Characters kInIdentifier = secrets::kAlphanumeric.with("_-");
  return !text.empty() && !secrets::kDigit(text.front()) && kInIdentifier.covers(text);
}

std::string ValueText::as_json(const Value& node) const {
  json::Writer out(json::Writer::Style::kCompact);
  write_json(node, *this, out);
  return std::move(out).finish();
}

std::string ValueText::as_json(Elements list) const {
  json::Writer out(json::Writer::Style::kCompact);
  out.open(json::Kind::kArray);
  for (const Value& element : list) write_json(element, *this, out);
  out.close(json::Kind::kArray);
  return std::move(out).finish();
}

std::string ValueText::as_text(const Value& node) const {
  std::string text;
  write_text(node, *this, text);
  return text;
}

std::optional<std::string> ValueText::contents_of(const Value& string) const {
  if (string.secret) return string.masked ? std::optional(*string.masked) : std::nullopt;
  // Plan text has a placeholder for what it leaves out of a document.
  if (string.encoding == Encoding::kJson && (string.holds_secret || string.text.contains("\\u0000")))
    return as_json(*string.document);
  if (!string.holds_secret) return std::string(string.text);
  if (string.encoding != Encoding::kYaml) return std::nullopt;
  std::string yaml;
  const Value& root = *string.document;
  for (const Value& document : root.is_stream ? Elements(root.children) : Elements(&root, 1)) {
    if (!yaml.empty()) yaml += "---\n";
    write_yaml(document, *this, "", "", yaml);
  }
  return yaml;
}

}  // namespace tfkeep::review

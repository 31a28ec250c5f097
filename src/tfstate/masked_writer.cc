#include "tfstate/masked_writer.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "secrets/scan/characters.h"

namespace tfkeep::tfstate {
namespace {

using json::Kind;

constexpr std::string_view kQuotedHidden = "\"(sealed)\"";
constexpr std::string_view kHiddenKeyPrefix = "(sealed ";

std::string hidden_key(std::size_t position) { return std::string(kHiddenKeyPrefix) + std::to_string(position) + ")"; }

// Names, versions, numbers and addresses outside their quotes use no other ASCII characters.
bool is_notation(std::string_view text) {
  static constexpr secrets::Characters kAllowed = secrets::kAlphanumeric.with("_-.+*[]");
  return std::ranges::all_of(text, [](char c) { return kAllowed(c) || static_cast<unsigned char>(c) >= 0x80; });
}

bool is_address(std::string_view text) { return is_notation(text.substr(0, text.find('"'))); }

}  // namespace

void MaskedWriter::write(json::Value value, Part part) {
  switch (part) {
    case Part::kAttributes: write_data(value, Keys::kSchema); return;
    case Part::kFlatAttributes: write_flat(value); return;
    case Part::kLabels: write_labels(value, false); return;
    case Part::kType:
    case Part::kPrivate:
    case Part::kData: write_data(value, Keys::kUser); return;
    default: break;
  }
  if (value.is_container()) {
    write_record(value, part);
  } else if (is_notation(value.text())) {
    out_.raw(value.raw());
  } else if (part == Part::kAddress && is_address(value.text())) {
    out_.string(mask_.address(value.text()));
  } else {
    out_.raw(kQuotedHidden);
  }
}

void MaskedWriter::write_member(json::Value member, std::size_t position, json::Value parent, Part parent_part) {
  const std::string_view key = member.key();
  const Part part = part_of(member, parent, parent_part);
  const bool is_name = (parent_part == Part::kOutputs || parent_part == Part::kLegacyResources) && is_notation(key);
  write_key(member, position, is_name || is_defined_member(parent_part, key) || mask_.shows_key(key));
  if (part == Part::kType) {
    write_type(member, parent);
  } else {
    write(member, part);
  }
}

void MaskedWriter::write_record(json::Value record, Part part) {
  out_.open(record.kind());
  for (std::size_t position = 1; const json::Value child : record) {
    if (record.is(Kind::kObject)) {
      write_member(child, position++, record, part);
    } else {
      write(child, part_of(child, record, part));
    }
  }
  out_.close(record.kind());
}

// For an array, `keys` describes the objects in it.
void MaskedWriter::write_data(json::Value value, Keys keys) {
  if (!mask_.shows(value)) {
    out_.raw(kQuotedHidden);
  } else if (!value.is_container()) {
    out_.raw(value.raw());
  } else if (value.is(Kind::kArray)) {
    out_.open(Kind::kArray);
    for (const json::Value element : value) write_data(element, keys);
    out_.close(Kind::kArray);
  } else if (keys != Keys::kSchema && keys != Keys::kSecrets && dynamic_value(value)) {
    write_typed(value);
  } else {
    const bool is_block = keys == Keys::kSchema || keys == Keys::kBlock;
    out_.open(Kind::kObject);
    for (std::size_t position = 1; const json::Value member : value) {
      write_key(member, position++, shows_key(member, keys));
      const Keys inner = member.is(Kind::kArray) ? Keys::kBlock : Keys::kUser;
      write_data(member, is_block ? inner : keys);
    }
    out_.close(Kind::kObject);
  }
}

void MaskedWriter::write_typed(json::Value holder) {
  out_.open(Kind::kObject);
  for (const json::Value member : holder) {
    out_.key(member.key());
    if (member.key() == "type") {
      write_type(member, holder);
    } else {
      write_data(member, Keys::kUser);
    }
  }
  out_.close(Kind::kObject);
}

// An object's type repeats its keys. `holder` has the value that `type` describes.
void MaskedWriter::write_type(json::Value type, json::Value holder) {
  const bool has_keys = type.raw().contains('{');
  write_data(type, has_keys && hides_keys(holder) ? Keys::kSecrets : Keys::kUser);
}

void MaskedWriter::write_flat(json::Value attributes) {
  out_.open(Kind::kObject);
  for (std::size_t position = 1; const json::Value member : attributes) {
    out_.key(flat_key(member.key(), position++));
    write_data(member, Keys::kUser);
  }
  out_.close(Kind::kObject);
}

// A label is a list of steps. Only the first is sure to be a name from the schema.
void MaskedWriter::write_labels(json::Value value, bool in_first_step) {
  if (!value.is_container()) {
    const bool is_name = (in_first_step && is_identifier(value.text())) ||
                         (value.key() == "type" && (value.text() == "get_attr" || value.text() == "index"));
    if (is_name || mask_.shows_key(value.text())) {
      out_.raw(value.raw());
    } else {
      out_.raw(kQuotedHidden);
    }
    return;
  }
  out_.open(value.kind());
  for (std::size_t position = 1; const json::Value child : value) {
    if (value.is(Kind::kObject)) write_key(child, position, child.key() == "type" || child.key() == "value");
    const bool is_first_step = value.is(Kind::kArray) && position == 1 && child.string_at("type") == "get_attr";
    write_labels(child, is_first_step || (in_first_step && !child.is_container()));
    ++position;
  }
  out_.close(value.kind());
}

void MaskedWriter::write_key(json::Value member, std::size_t position, bool visible) {
  if (visible && !member.key().starts_with(kHiddenKeyPrefix)) {
    out_.key_of(member);
  } else {
    out_.key(hidden_key(position));
  }
}

bool MaskedWriter::shows_key(json::Value member, Keys keys) {
  switch (keys) {
    case Keys::kSchema: return mask_.shows_attribute_name(member);
    case Keys::kBlock: return mask_.shows_block_key_of(member);
    case Keys::kUser: return mask_.shows_key_of(member);
    case Keys::kSecrets: return false;
  }
  std::unreachable();
}

bool MaskedWriter::hides_keys(json::Value value) const {
  if (!value.is_container()) return false;
  return !mask_.shows(value) || std::ranges::any_of(value, [&](json::Value child) { return hides_keys(child); });
}

// NAME, any number of .INDEX.NAME, and then perhaps an index, a count or a map's key, which may have dots of its own.
// A set's index is a hash of its element, so an index counts as a value.
std::string MaskedWriter::flat_key(std::string_view key, std::size_t position) {
  const auto next_step = [&] { return key.substr(0, key.find('.')); };
  if (!is_identifier(next_step())) return hidden_key(position);
  std::string shown(next_step());
  key.remove_prefix(shown.size());
  if (key.size() > 1 && mask_.is_secret_key(key.substr(1))) return shown + "." + hidden_key(position);

  for (bool after_index = false; take(key, ".");) {
    const bool is_index = parse_unsigned(next_step()).has_value();
    const std::string_view step = is_index || after_index ? next_step() : key;
    const bool visible =
        step == "#" || step == "%" || (after_index ? mask_.shows_block_key(step) : mask_.shows_key(step));
    shown.append(".").append(visible && !step.starts_with(kHiddenKeyPrefix) ? std::string(step) : hidden_key(position));
    key.remove_prefix(step.size());
    after_index = is_index;
  }
  return shown;
}

}  // namespace tfkeep::tfstate

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "secrets/masker.h"
#include "secrets/reason.h"

namespace tfkeep::index {

// Tells whether two secrets are the same. It must never be shown, because it would confirm a guess.
using Digest = std::uint64_t;
Digest digest_of(std::string_view text);

// The resources and outputs of one version of a state, as rows. No text in it is a secret.
// docs/design/formats.md specifies the encoding.
class Facts {
 public:
  using Text = std::uint32_t;  // Stands for one of the texts.

  enum class Kind : std::uint8_t { kManaged, kData, kOutput };
  struct Object {
    Text address = 0;
    Text type = 0;
    Text name = 0;
    Text provider = 0;
    // Where its rows end. They begin where those of the object before it end.
    std::uint32_t attributes_end = 0;
    std::uint32_t dependencies_end = 0;
    std::uint32_t secrets_end = 0;
    Kind kind = Kind::kManaged;
    std::uint8_t is_tainted = 0;
    std::uint16_t unused = 0;
    std::uint64_t hash = 0;  // Of its values as they were written.
  };
  // A value that is neither null nor a collection, or else a collection that is a secret as a whole.
  struct Attribute {
    Text path = 0;
    Text value = 0;
  };
  // A value that is masked, wholly or in part. It has one of these for itself, and then one for each secret inside it.
  struct Secret {
    Digest digest = 0;
    Text path = 0;
    secrets::Reason reason = {};
    std::uint8_t is_telling = 0;  // Two values are not the same by chance.
    std::uint16_t unused = 0;
  };

  // kInvalid if `state` cannot be interpreted.
  static Result<Facts> of(std::string_view state);
  // Only the addresses and the paths of these are masked. They must never be stored or shown.
  static Result<Facts> with_secrets_of(std::string_view state);

  std::string encode() const;
  static Result<Facts> decode(std::string_view bytes);
  // What `all_texts` would give, for a third of the work.
  static Result<std::string> decode_texts(std::string_view bytes);

  std::string_view text(Text id) const {
    const std::size_t begin = id == 0 ? 0 : ends_[id - 1] + 1;
    return std::string_view(texts_).substr(begin, ends_[id] - begin);
  }
  std::size_t text_count() const { return ends_.size(); }
  // One after another, each followed by a zero byte.
  std::string_view all_texts() const { return texts_; }
  std::size_t bytes() const;

  // In the order of their addresses. Two have the same one if their instance keys are masked.
  std::span<const Object> objects() const { return objects_; }
  std::span<const Object> objects_at(std::string_view address) const;
  std::string_view address_of(const Object& object) const { return text(object.address); }
  // `object` is one of `objects()`.
  std::span<const Attribute> attributes_of(const Object& object) const {
    return rows_of(object, attributes_, &Object::attributes_end);
  }
  std::span<const Text> dependencies_of(const Object& object) const {
    return rows_of(object, dependencies_, &Object::dependencies_end);
  }
  std::span<const Secret> secrets_of(const Object& object) const {
    return rows_of(object, secrets_, &Object::secrets_end);
  }
  std::span<const Secret> secrets() const { return secrets_; }
  // Empty if there is none.
  std::string_view value_at(const Object& object, std::string_view path) const;

  // The objects that `other` lacks, or has with other values.
  Facts without(const Facts& other) const;
  // Also masks the secrets that `masker` knows.
  void mask(const secrets::Masker& masker);

 private:
  friend class FactsBuilder;

  template <typename Row>
  std::span<const Row> rows_of(const Object& object, const std::vector<Row>& rows, std::uint32_t Object::* end) const {
    const std::uint32_t begin = &object == objects_.data() ? 0 : (&object - 1)->*end;
    return std::span(rows).subspan(begin, object.*end - begin);
  }
  Text add_text(std::string_view text);

  std::string texts_;
  std::vector<std::uint32_t> ends_;
  std::vector<Object> objects_;
  std::vector<Attribute> attributes_;
  std::vector<Text> dependencies_;
  std::vector<Secret> secrets_;
};

// Whether `path` is `outer`, or names something inside it. This holds for addresses too.
bool is_within(std::string_view path, std::string_view outer);

// Several byte strings as one, and back. Missing ones are empty.
std::string joined_sections(std::span<const std::string> sections);
std::vector<std::string_view> sections_in(std::string_view bytes, std::size_t count);

}  // namespace tfkeep::index

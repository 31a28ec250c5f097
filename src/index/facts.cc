// Facts: the rows and their encoding. flatten.cc makes them from a state.
#include "index/facts.h"

#include <algorithm>
#include <bit>

#include "archive/compress.h"
#include "crypto/digest.h"
#include "index/facts_builder.h"

namespace tfkeep::index {
namespace {

static_assert(std::endian::native == std::endian::little, "rows are stored as they are in memory");
constexpr std::size_t kSections = 6;
constexpr std::size_t kLargestSection = UINT32_MAX;

template <typename Row>
std::string packed(const std::vector<Row>& rows) {
  static_assert(std::has_unique_object_representations_v<Row>);
  return compress({reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Row)});
}

template <typename Row>
Result<> unpack(std::string_view section, std::vector<Row>& rows) {
  const std::string bytes = TRY(decompress(section, kLargestSection));
  rows.resize(bytes.size() / sizeof(Row));
  std::copy_n(bytes.data(), rows.size() * sizeof(Row), reinterpret_cast<char*>(rows.data()));
  return {};
}

}  // namespace

Digest digest_of(std::string_view text) { return word_at<Digest>(crypto::sha256(text), 0); }

bool is_within(std::string_view path, std::string_view outer) {
  return path.starts_with(outer) &&
         (outer.empty() || path.size() == outer.size() || std::string_view(".[ ").contains(path[outer.size()]));
}

std::string joined_sections(std::span<const std::string> sections) {
  std::string bytes;
  for (const std::string& section : sections) {
    bytes.append_range(std::bit_cast<std::array<char, sizeof(std::uint64_t)>>(std::uint64_t{section.size()}));
    bytes += section;
  }
  return bytes;
}

std::vector<std::string_view> sections_in(std::string_view bytes, std::size_t count) {
  std::vector<std::string_view> sections;
  while (bytes.size() >= sizeof(std::uint64_t) && sections.size() < count) {
    sections.push_back(bytes.substr(sizeof(std::uint64_t), word_at<std::uint64_t>(bytes, 0)));
    bytes.remove_prefix(sizeof(std::uint64_t) + sections.back().size());
  }
  sections.resize(count);
  return sections;
}

std::string Facts::encode() const {
  return joined_sections(std::array<std::string, kSections>{
      compress(texts_), packed(ends_), packed(objects_), packed(attributes_), packed(dependencies_), packed(secrets_)});
}

Result<std::string> Facts::decode_texts(std::string_view bytes) {
  return decompress(sections_in(bytes, 1)[0], kLargestSection);
}

// Whoever has a state's key can write its index, so no number in it is taken on trust.
Result<Facts> Facts::decode(std::string_view bytes) {
  const std::vector<std::string_view> sections = sections_in(bytes, kSections);
  Facts facts;
  facts.texts_ = TRY(decode_texts(bytes));
  TRY(unpack(sections[1], facts.ends_));
  TRY(unpack(sections[2], facts.objects_));
  TRY(unpack(sections[3], facts.attributes_));
  TRY(unpack(sections[4], facts.dependencies_));
  TRY(unpack(sections[5], facts.secrets_));

  const auto are_texts = [&](auto... ids) { return ((ids < facts.ends_.size()) && ...); };
  const auto rise_to = [&](std::uint32_t Object::* end, std::size_t size) {
    return std::ranges::is_sorted(facts.objects_, {}, end) &&
           (facts.objects_.empty() || facts.objects_.back().*end == size);
  };
  const bool is_sound =
      std::ranges::adjacent_find(facts.ends_, std::greater_equal()) == facts.ends_.end() &&
      (facts.ends_.empty() || facts.ends_.back() < facts.texts_.size()) &&
      rise_to(&Object::attributes_end, facts.attributes_.size()) &&
      rise_to(&Object::dependencies_end, facts.dependencies_.size()) &&
      rise_to(&Object::secrets_end, facts.secrets_.size()) &&
      std::ranges::all_of(facts.objects_,
                          [&](const Object& one) {
                            return are_texts(one.address, one.type, one.name, one.provider) &&
                                   one.kind <= Kind::kOutput;
                          }) &&
      std::ranges::all_of(facts.attributes_, [&](Attribute one) { return are_texts(one.path, one.value); }) &&
      std::ranges::all_of(facts.dependencies_, are_texts) &&
      std::ranges::all_of(facts.secrets_, [&](const Secret& one) {
        return are_texts(one.path) && one.reason <= secrets::Reason::kTooDeeplyEncoded;
      });
  if (!is_sound) return fail(Code::kCorrupt, "the index is damaged");
  return facts;
}

std::size_t Facts::bytes() const {
  return texts_.size() + std::span(ends_).size_bytes() + std::span(objects_).size_bytes() +
         std::span(attributes_).size_bytes() + std::span(dependencies_).size_bytes() + std::span(secrets_).size_bytes();
}

std::span<const Facts::Object> Facts::objects_at(std::string_view address) const {
  return std::ranges::equal_range(objects_, address, {}, [this](const Object& one) { return address_of(one); });
}

std::string_view Facts::value_at(const Object& object, std::string_view path) const {
  for (const Attribute attribute : attributes_of(object)) {
    if (text(attribute.path) == path) return text(attribute.value);
  }
  return {};
}

Facts::Text Facts::add_text(std::string_view text) {
  ends_.push_back(static_cast<std::uint32_t>(texts_.append(text).size()));
  texts_ += '\0';
  return static_cast<Text>(ends_.size() - 1);
}

void FactsBuilder::copy(const Facts& from, const Facts::Object& object,
                        const std::map<Facts::Text, std::string_view>& shown) {
  const auto ours = [&](Facts::Text id) { return text(from.text(id)); };
  for (const auto [path, value] : from.attributes_of(object))
    add(Facts::Attribute{ours(path), shown.contains(path) ? text(shown.at(path)) : ours(value)});
  for (const Facts::Text address : from.dependencies_of(object)) add_dependency(ours(address));
  for (Facts::Secret secret : from.secrets_of(object)) {
    if (shown.contains(secret.path)) continue;
    secret.path = ours(secret.path);
    add(secret);
  }
  Facts::Object copied = object;
  for (Facts::Text* const id : {&copied.address, &copied.type, &copied.name, &copied.provider}) *id = ours(*id);
  add(copied);
}

Facts Facts::without(const Facts& other) const {
  FactsBuilder builder;
  for (std::size_t at = 0; at < objects_.size();) {
    const std::span<const Object> ours = objects_at(address_of(objects_[at]));
    const std::span<const Object> theirs = other.objects_at(address_of(objects_[at]));
    if (!std::ranges::equal(ours, theirs, {}, &Object::hash, &Object::hash)) {
      for (const Object& object : ours) builder.copy(*this, object);
    }
    at += std::max<std::size_t>(ours.size(), 1);
  }
  return std::move(builder).finish();
}

void Facts::mask(const secrets::Masker& masker) {
  if (masker.is_empty() || masker.mask(texts_) == texts_) return;
  Facts masked = *this;
  masked.texts_.clear();
  masked.ends_.clear();
  for (Text id = 0; id < ends_.size(); ++id) masked.add_text(masker.mask(text(id)));

  // A masked instance key may have changed the order.
  std::vector<const Object*> in_order;
  in_order.reserve(masked.objects_.size());
  for (const Object& object : masked.objects_) in_order.push_back(&object);
  std::ranges::stable_sort(in_order, {}, [&](const Object* one) { return masked.address_of(*one); });
  FactsBuilder builder;
  for (const Object* const object : in_order) builder.copy(masked, *object);
  *this = std::move(builder).finish();
}

}  // namespace tfkeep::index

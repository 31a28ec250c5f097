// Facts: making them from a state.
#include <algorithm>

#include "base/text.h"
#include "index/facts.h"
#include "index/facts_builder.h"
#include "index/paths.h"
#include "review/address.h"
#include "review/value_text.h"
#include "secrets/harmless.h"
#include "secrets/names.h"
#include "tfstate/layout.h"
#include "tfstate/mask.h"

namespace tfkeep::index {
namespace {

using review::Level;

bool is_telling(std::string_view secret) {
  constexpr std::size_t kShortest = 6;
  return secret.size() >= kShortest && !secrets::is_harmless(secret);
}

// HOST/NAMESPACE/TYPE, or in an old state only the type.
std::string_view source_of(std::string_view provider) {
  constexpr std::string_view kStart = "provider[\"";
  const std::size_t start = provider.rfind(kStart);
  if (start == std::string_view::npos) return take(provider, "provider.") ? split(provider, '.').front() : "";
  provider.remove_prefix(start + kStart.size());
  return provider.substr(0, provider.find('"'));
}

class Flattener {
 public:
  Flattener(const tfstate::Contents& contents, std::size_t state_size, bool masks_values)
      : contents_(contents), paths_(contents), room_((8 * state_size) + (64U << 20U)), masks_values_(masks_values) {}

  Result<Facts> run() && {
    std::vector<std::pair<std::string, const tfstate::Object*>> objects;
    objects.reserve(contents_.objects.size());
    for (const tfstate::Object& object : contents_.objects)
      objects.emplace_back(paths_.address(object.address), &object);
    std::ranges::sort(objects);
    for (const auto& [address, object] : objects) add_object(address, *object);
    if (room_ == 0) return fail(Code::kInvalid, "the paths of its values are too long to be listed");
    return std::move(builder_).finish();
  }

 private:
  // What stands for a value, and why, if that is not the value itself.
  struct Shown {
    Facts::Text text = 0;
    std::optional<secrets::Reason> reason;
  };

  void add_object(const std::string& address, const tfstate::Object& object) {
    const std::optional<json::Value> values = object.values();
    const bool has_schema = !object.is_output() && !(object.record.find("attributes_flat") || object.record.find("id"));
    if (values) add_below(*values, has_schema ? Level::kResource : Level::kValue);
    for (const std::string_view needed : object.dependencies()) {
      const auto [known, is_new] = dependencies_.try_emplace(needed);
      if (is_new) known->second = builder_.text(review::resource_of(needed));
      builder_.add_dependency(known->second);
    }
    Facts::Kind kind = object.is_data_source ? Facts::Kind::kData : Facts::Kind::kManaged;
    if (object.is_output()) kind = Facts::Kind::kOutput;
    const bool is_tainted = !object.is_output() && object.is_tainted();
    builder_.add(Facts::Object{.address = builder_.text(address),
                               .type = builder_.text(object.type),
                               .name = builder_.text(object.name),
                               .provider = builder_.text(source_of(object.provider)),
                               .kind = kind,
                               .is_tainted = static_cast<std::uint8_t>(is_tainted),
                               .hash = quick_hash(values ? values->raw() : "") + (is_tainted ? 1 : 0)});
  }

  void add_below(json::Value value, Level level) {
    if (value.is(json::Kind::kNull) || room_ == 0) return;
    const bool is_marked = masks_values_ && paths_.sensitivity().finder().is_marked(value);
    if (is_marked || !value.is_container()) {
      add_value(value, is_marked);
      return;
    }
    if (const std::optional<json::Value> inner =
            level == Level::kResource ? std::nullopt : tfstate::dynamic_value(value)) {
      add_below(*inner, level);
      return;
    }
    const std::size_t size = path_.size();
    const bool is_list = value.is(json::Kind::kArray);
    for (std::size_t index = 0; const json::Value child : value) {
      if (is_list) Paths::append_index(path_, index++);
      if (!is_list) paths_.append_key(path_, child, level);
      add_below(child, is_list ? Level::kElement : Level::kValue);
      path_.resize(size);
    }
  }

  void add_value(json::Value value, bool is_marked) {
    room_ -= std::min(room_, path_.size());
    const Facts::Text path = builder_.text(path_);
    Shown shown;
    if (is_marked) {
      shown = show(value);
    } else {
      // Only its text decides.
      const auto [known, is_new] = shown_.try_emplace(value.text());
      if (is_new) known->second = show(value);
      shown = known->second;
    }
    builder_.add(Facts::Attribute{path, shown.text});
    if (!shown.reason) return;
    const json::Value whole = tfstate::dynamic_value(value).value_or(value);
    add_secret(whole.is_container() ? whole.raw() : whole.text(), path, *shown.reason, !whole.is_container());
    add_secrets_inside(whole, path, *shown.reason);
  }

  void add_secret(std::string_view text, Facts::Text path, secrets::Reason reason, bool may_tell) {
    builder_.add(Facts::Secret{digest_of(text), path, reason, static_cast<std::uint8_t>(may_tell && is_telling(text))});
  }

  void add_secrets_inside(json::Value value, Facts::Text path, secrets::Reason reason) {
    for (const std::string& part : secrets::secrets_within(value.text())) {
      if (part != value.text() && is_telling(part)) add_secret(part, path, reason, /*may_tell=*/true);
    }
    for (const json::Value child : value) {
      // A secret map has its user and its host beside its password.
      if (is_telling(child.text()) && (!secrets::is_wordy(child.text()) || secrets::is_secret_name(child.key())))
        add_secret(child.text(), path, reason, /*may_tell=*/true);
      add_secrets_inside(child, path, reason);
    }
  }

  Shown show(json::Value value) {
    if (!masks_values_) return {builder_.new_text(value.text())};
    review::Sensitivity& sensitivity = paths_.sensitivity();
    const std::optional<secrets::Reason> reason = sensitivity.why(value);
    if (!reason && sensitivity.embedded(value) == nullptr) return {builder_.new_text(value.text())};
    if (!value.is(json::Kind::kString)) return {builder_.text(tfstate::kHidden), reason};
    const review::Value tree = review::TreeBuilder(sensitivity, review::TreeBuilder::Source::kState).build(value);
    if (!reason && !tree.holds_secret) return {builder_.new_text(value.text())};
    const std::optional<std::string> text = review::ValueText{tfstate::kHidden}.contents_of(tree);
    return {builder_.text(text && tree.holds_secret ? *text : tfstate::kHidden),
            reason.value_or(secrets::Reason::kEmbedded)};
  }

  const tfstate::Contents& contents_;
  Paths paths_;
  std::size_t room_;  // For paths, since each repeats the keys above it.
  bool masks_values_;
  FactsBuilder builder_;
  std::string path_;
  ByText<std::string_view, Shown> shown_;
  ByText<std::string_view, Facts::Text> dependencies_;
};

Result<Facts> flatten(std::string_view state, bool masks_values) {
  const json::Document document = TRY(tfstate::parse_state(state));
  const tfstate::Contents contents = tfstate::contents_of(document);
  return Flattener(contents, state.size(), masks_values).run();
}

}  // namespace

Result<Facts> Facts::of(std::string_view state) { return flatten(state, /*masks_values=*/true); }

Result<Facts> Facts::with_secrets_of(std::string_view state) { return flatten(state, /*masks_values=*/false); }

}  // namespace tfkeep::index

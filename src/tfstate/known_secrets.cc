#include "tfstate/known_secrets.h"

#include <algorithm>

#include "secrets/scan/decode.h"
#include "secrets/shapes.h"
#include "tfstate/sensitivity.h"

namespace tfkeep::tfstate {
namespace {

using secrets::Masker;

// Of a script or a document, only the words that are secrets.
void add_parts(std::string_view text, Masker& masker) {
  const auto add = [&](std::string_view part) {
    if (part.size() >= Masker::kShortestInDocument) masker.add(part);
  };
  std::ignore = secrets::for_each_form(text, {.shortest = Masker::kShortestInDocument}, [&](std::string_view form) {
    std::ranges::for_each(secrets::find_named_values(form), add);
    std::ranges::for_each(secrets::find_shaped_values(form), add);
  });
}

void add_marked(json::Value value, const secrets::Finder& finder, bool is_secret, Masker& masker) {
  if (finder.is_marked(value)) {
    const std::optional<secrets::Reason> reason = finder.why(value);
    is_secret = is_secret || reason == secrets::Reason::kLabelled || reason == secrets::Reason::kDeclared ||
                reason == secrets::Reason::kNamed;
    if (reason == secrets::Reason::kEmbedded || reason == secrets::Reason::kShaped) add_parts(value.text(), masker);
  }
  if (is_secret && value.is(json::Kind::kString) && value.text().size() >= Masker::kShortestInDocument)
    masker.add(value.text());
  for (const json::Value inner : value) add_marked(inner, finder, is_secret, masker);
}

}  // namespace

void add_secrets_of(std::string_view state, Masker& masker) {
  const Result<json::Document> document = parse_state(state);
  if (!document) return;
  secrets::Finder finder;
  find_secrets(contents_of(*document), finder);
  add_marked(document->root(), finder, /*is_secret=*/false, masker);
}

}  // namespace tfkeep::tfstate

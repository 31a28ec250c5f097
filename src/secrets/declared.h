#pragma once

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "json/field.h"

namespace tfkeep::secrets {

// The attributes that the provider declares sensitive in resources or data sources of `type`, as dotted paths without
// list indexes. Old engines never label these, and OpenTofu does not in data sources.
// Covers the providers named in declared_table.inc.
std::vector<std::string_view> declared_sensitive(std::string_view type);

// The value that the provider declares sensitive for the sake of other resources of its type, if this one has any.
json::Field needlessly_declared(std::string_view type, json::Field attributes);

// The random provider calls its results public, but people make tokens and keys of them. These are the attributes to
// hide if the resource's `name` says so.
std::vector<std::string_view> generated_secrets(std::string_view type, std::string_view name);

// Providers fill the second attribute from the first, and the labels stay behind.
inline constexpr auto kProviderCopies = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"tags", "tags_all"},
    {"input", "output"},
    {"labels", "effective_labels"},
    {"labels", "terraform_labels"},
});

}  // namespace tfkeep::secrets

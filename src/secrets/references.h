#pragma once

#include <string_view>

#include "json/reader.h"

// Values that have the name of a secret, or stand under one, and only say where the secret is kept.
namespace tfkeep::secrets {

// True of `existingSecret: shop-db` and `imagePullSecrets: regcred`.
bool names_a_secret(std::string_view name, std::string_view value);

// Whether `member` of `object` is such a value, or a setting such as `auth.username`.
bool is_about_a_secret(json::Value member, json::Value object);

// True of what a shell, a template or a service replaces: $TOKEN, $(cat token), {{ .token }}.
bool is_placeholder(std::string_view value);
// What ends the placeholder that `text` starts with; empty if it starts with none that has brackets.
std::string_view closing_of_placeholder(std::string_view text);

}  // namespace tfkeep::secrets

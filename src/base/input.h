#pragma once

#include <string>
#include <utility>

#include "base/result.h"

// Says which of several inputs a refusal is about, so that a form can show it beside that field.
namespace tfkeep {

struct Input {
  std::string name;
};

template <typename T>
Result<T> of_input(std::string name, Result<T> result) {
  if (!result) result.error().detail = Input{std::move(name)};
  return result;
}

// kInvalid.
inline std::unexpected<Error> fail_input(std::string name, std::string message, std::string hint = {}) {
  return std::unexpected(Error{Code::kInvalid, std::move(message), std::move(hint), Input{std::move(name)}});
}

// Empty if it is about none.
inline std::string input_of(const Error& error) {
  const auto* const input = std::any_cast<Input>(&error.detail);
  return input == nullptr ? "" : input->name;
}

}  // namespace tfkeep

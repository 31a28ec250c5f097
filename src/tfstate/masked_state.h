#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tfstate/contents.h"
#include "tfstate/mask.h"

namespace tfkeep::tfstate {

// A state as a person may be shown it, piece by piece: without what a redacted view would hide.
// For one thread at a time.
class MaskedState {
 public:
  struct Instance {
    std::string address;
    const Object* object;

    bool is_tainted() const { return object->is_tainted(); }
  };
  struct Value {
    std::string name;
    std::string json;  // Indented.
  };

  // `state` must outlive the result. kInvalid if it cannot be interpreted.
  static Result<std::unique_ptr<MaskedState>> of(std::string_view state);
  explicit MaskedState(json::Document document);

  // In the state's order.
  std::vector<Instance> instances() const;
  // Those that are not null.
  std::vector<Value> attributes_of(const Instance& instance);
  std::vector<Value> outputs();

 private:
  std::string masked(json::Value value, Part part);

  json::Document document_;
  Contents contents_ = contents_of(document_);
  secrets::Finder finder_;
  Mask mask_{finder_, ViewMode::kRedacted};
};

}  // namespace tfkeep::tfstate

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "json/reader.h"
#include "json/writer.h"
#include "tfstate/layout.h"
#include "tfstate/mask.h"

namespace tfkeep::tfstate {

// Copies parts of a state, with "(sealed)" for each value that a mask hides, and "(sealed N)" for the Nth key of an
// object, so that keys stay distinct.
class MaskedWriter {
 public:
  MaskedWriter(json::Writer& out, Mask& mask) : out_(out), mask_(mask) {}

  void write(json::Value value, Part part);
  // Writes a member's key, too. `position` counts from 1.
  void write_member(json::Value member, std::size_t position, json::Value parent, Part parent_part);

 private:
  // Who chose the keys of an object.
  enum class Keys : std::uint8_t {
    kSchema,   // The provider.
    kBlock,    // Probably the provider.
    kUser,     // Possibly a user.
    kSecrets,  // They repeat those of a hidden value.
  };

  void write_record(json::Value record, Part part);
  void write_data(json::Value value, Keys keys);
  void write_typed(json::Value holder);
  void write_type(json::Value type, json::Value holder);
  void write_flat(json::Value attributes);
  void write_labels(json::Value value, bool in_first_step);
  void write_key(json::Value member, std::size_t position, bool visible);

  bool shows_key(json::Value member, Keys keys);
  bool hides_keys(json::Value value) const;
  std::string flat_key(std::string_view key, std::size_t position);

  json::Writer& out_;
  Mask& mask_;
};

}  // namespace tfkeep::tfstate

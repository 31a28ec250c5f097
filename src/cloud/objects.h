#pragma once

#include <string>

#include "base/clock.h"

// What the buckets of all clouds give.
namespace tfkeep::cloud {

struct Object {
  std::string bytes;
  std::string etag;
};

struct ObjectVersion {
  std::string id;
  Time created;
};

}  // namespace tfkeep::cloud

#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "json/writer.h"
#include "review/text/resource.h"
#include "review/text/sides.h"

namespace tfkeep::review::text {

// What a plan says beside its changes.
struct Remarks {
  bool errored = false;
  bool is_targeted = false;
  std::vector<std::string> failed_checks;  // Their addresses.
  std::vector<std::string> deferred;
};

// Writes changes, one at a time, in the shape of `show -json`.
class PlanWriter {
 public:
  // Every replacement path repeats the names above it, so their total is held in proportion to `text_size`.
  explicit PlanWriter(std::size_t text_size);

  Result<> add_resource(Resource resource);
  // A name that an earlier plan used gets a number: "url (2)".
  void add_output(const Entry& output);

  std::string finish(const Remarks& remarks) &&;

 private:
  bool write_replace_paths(json::Writer& out, const Value& value, std::string& path);

  json::Writer changes_{json::Writer::Style::kCompact};
  json::Writer drift_{json::Writer::Style::kCompact};
  json::Writer outputs_{json::Writer::Style::kCompact};
  std::map<std::string, std::size_t> output_uses_;
  std::size_t path_bytes_left_;
};

}  // namespace tfkeep::review::text

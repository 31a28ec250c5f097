#pragma once

#include <functional>
#include <string>

#include "node/entry_point.h"
#include "protocol/api/nodes.h"
#include "secrets/masker.h"
#include "wrapper/project/host.h"

namespace tfkeep::node {

// The bundles on this host. Each is unpacked into a folder of its own, and the link `current` leads to the last that
// succeeded, so changing that link is the one step by which a configuration takes the place of another.
class Releases {
 public:
  Releases(Path data, const wrapper::Host& host, std::function<bool()> should_stop)
      : data_(std::move(data)), host_(host), should_stop_(std::move(should_stop)) {}

  Result<api::Configuration> applied() const;

  // Runs a new bundle. If that fails, the last good one runs again, to undo what it can. The log has no string of the
  // outputs in it.
  Result<Ending> apply(const api::Order& order, std::string_view archive, std::string_view outputs) const;

 private:
  Result<Ending> run(const Path& release, const secrets::Masker& masker) const;
  Result<> make_current(const Path& release) const;
  Result<> remove_unused() const;

  Path data_;
  const wrapper::Host& host_;
  std::function<bool()> should_stop_;
};

}  // namespace tfkeep::node

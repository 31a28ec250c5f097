#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/secret.h"
#include "os/files.h"

namespace tfkeep::node {

struct Options {
  std::vector<std::string> addresses;
  Path ca_file;  // The only authority that is trusted.
  std::string organization;
  std::string role;
  std::string name;
  Secret join_token;  // If empty, the host joins as its IAM role.
  Path data;
  Duration interval = std::chrono::seconds(30);
  bool is_once = false;  // Stop when there is nothing to do, or an attempt has been reported.
};

}  // namespace tfkeep::node

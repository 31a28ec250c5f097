#pragma once

#include <string>

#include "json/message.h"

namespace tfkeep::server {

// Which entries of the audit log someone wants. An empty member accepts any.
struct AuditFilter {
  // In these three, * stands for any text.
  std::string actor;  // Also whoever started or approved a run.
  std::string action;
  std::string workspace;
  std::string token;  // The id of the one that was used.
  std::string text;   // Any part of the detail, in any letter case.

  bool operator()(const Message& entry) const;
};

}  // namespace tfkeep::server

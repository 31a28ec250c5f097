#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compliance/survey.h"
#include "server/findings/managed_objects.h"

namespace tfkeep::server {

// By the name of the workspace.
using AllManagedObjects = std::map<std::string, std::vector<ManagedObject>>;

// Says which resource manages each object of one cluster.
class Managers {
 public:
  // `objects` must outlive this.
  Managers(const AllManagedObjects& objects, std::span<const compliance::Item> inventory);

  // Null, or {workspace, address, matched_by}.
  Message of(const compliance::Item& item) const;

 private:
  struct Candidate {
    const std::string* workspace;
    const ManagedObject* managed;
    bool is_proven;  // Its workspace has the uid of something in this cluster.
  };

  Message of(const compliance::Object& object, std::string_view uid) const;

  std::map<std::string_view, Candidate> by_uid_;
  std::map<compliance::Object, Candidate> by_name_;
};

}  // namespace tfkeep::server

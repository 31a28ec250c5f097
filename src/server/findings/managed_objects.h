#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/budget.h"
#include "compliance/findings.h"
#include "index/facts.h"
#include "server/workspaces/workspaces.h"

namespace tfkeep::server {

// A state's word that it manages a Kubernetes object.
struct ManagedObject {
  compliance::Object object;
  std::string uid;      // Empty if its type of resource records none.
  std::string address;  // Without the state's secrets.
};

std::vector<ManagedObject> managed_objects_in(const index::Facts& facts);

// Reads a state's index once for each version. Safe to call from any thread.
class ManagedObjects {
 public:
  ManagedObjects(Workspaces& workspaces, Budget& reading) : workspaces_(workspaces), reading_(reading) {}

  // Of its current version.
  Result<std::vector<ManagedObject>> of(const Workspace& workspace);

 private:
  struct Known {
    std::string mac;  // Of the version that was read.
    std::vector<ManagedObject> objects;
  };

  Workspaces& workspaces_;
  Budget& reading_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;  // By the name of the state. Guarded by mutex_.
};

}  // namespace tfkeep::server

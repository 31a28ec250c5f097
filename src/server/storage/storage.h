#pragma once

#include "server/storage/artifacts.h"
#include "server/storage/documents.h"
#include "server/storage/encrypted_lists.h"
#include "server/storage/root.h"

namespace tfkeep::server {

// All that a server keeps beside its states. Nothing here checks a permission, so a route never gets hold of it.
struct Storage {
  explicit Storage(Root& shared_root) : root(shared_root), clock(*root.context().clock) {}

  Root& root;
  Clock& clock;
  Documents documents{root.context().store, root.keyring(), clock};
  EncryptedLists encrypted_lists{root, documents};
  Artifacts artifacts{root, documents};
};

}  // namespace tfkeep::server

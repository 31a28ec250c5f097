#pragma once

#include "cloud/aws/identity_proof.h"
#include "server/auth/tokens.h"
#include "server/storage/signed_tokens.h"
#include "server/storage/storage.h"
#include "server/workspaces/guarded_state.h"

namespace tfkeep::server {

// The parts of a server that the code for nodes uses.
struct Fleet {
  Storage& storage;
  Clock& clock;
  Audit& audit;
  Catalog& catalog;  // These two are for the outputs that roles read.
  Workspaces& workspaces;
  Tokens& tokens;  // These four are for joining.
  const SignedTokens& signed_tokens;
  const aws::StsEndpoint& sts;
  net::Transport transport;
};

}  // namespace tfkeep::server

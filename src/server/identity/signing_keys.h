#pragma once

#include <string>
#include <vector>

#include "server/auth/audit.h"
#include "server/storage/encrypted_lists.h"

namespace tfkeep::server {

// An RSA key. Each is first `next`, then `current`, and then `retired` until its last token has expired.
struct SigningKey {
  std::string id;
  std::string status;
  Time since;                // It has had that status.
  bool is_exported = false;  // Someone has been given the documents that name it, to host them elsewhere.
  std::string modulus;       // These two are as a JSON Web Key has them.
  std::string exponent;
  std::string private_key;  // Empty once it is retired.
};
TFKEEP_FIELDS(SigningKey, id, status, since, is_exported, modulus, exponent, private_key)

// The keys that sign workload identity tokens, encrypted in one record. A key is published a whole period before it
// signs anything, so a cloud that caches the keys never meets one that it lacks. Safe to call from any thread.
class SigningKeys {
 public:
  static constexpr std::chrono::days kPeriod{90};
  static constexpr std::chrono::hours kRetiredKept{25};

  SigningKeys(EncryptedLists& lists, Audit& audit, Clock& clock) : lists_(lists), audit_(audit), clock_(clock) {}

  // Makes the first two if there are none.
  Result<std::vector<SigningKey>> list();
  // Lists them, and notes that they have been exported.
  Result<std::vector<SigningKey>> export_all(const Caller& caller);

  // A JSON Web Token, signed with the current key.
  Result<std::string> sign(const Message& claims);

  // Makes the next key the current one. With `discards`, both are made anew, and no earlier one stays published.
  Result<> rotate(const Caller& caller, bool discards);
  // Rotates if the period is over, and drops what has been retired for long enough. With `needs_export`, the next key
  // must have been exported first.
  Result<> rotate_if_due(bool needs_export);

 private:
  using Keys = std::vector<SigningKey>;

  void move_on(Keys& keys) const;

  EncryptedLists& lists_;
  Audit& audit_;
  Clock& clock_;
};

}  // namespace tfkeep::server

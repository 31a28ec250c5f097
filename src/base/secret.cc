#include "base/secret.h"

#include <openssl/crypto.h>

namespace tfkeep {

void Secret::wipe(std::string& bytes) {
  ::OPENSSL_cleanse(bytes.data(), bytes.capacity());
  bytes.clear();
}

}  // namespace tfkeep

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/console.h"
#include "crypto/age_header.h"
#include "os/environment.h"

// The client's side of age's plugin protocol (c2sp.org/age-plugin), by which hardware keys are used.
namespace tfkeep::keys {

// The NAME of a valid "age1NAME1…", and that of a valid "AGE-PLUGIN-NAME-1…". Each is in lower case.
std::optional<std::string> plugin_of_recipient(std::string_view recipient);
std::optional<std::string> plugin_of_identity(std::string_view identity);

// The program age-plugin-NAME, which is started for each call. It may ask the person at the console for a PIN.
class Plugin {
 public:
  Plugin(std::string name, Environment environment, Console& console);

  Result<std::vector<crypto::Stanza>> wrap(const Secret& file_key, const std::string& recipient);
  // None if no stanza is for that identity.
  Result<std::optional<Secret>> unwrap(std::span<const crypto::Stanza> stanzas, const Secret& identity);

 private:
  // Sends `requests`, and gives each of the plugin's commands that is called `wanted`, without its first two words.
  Result<std::vector<crypto::Stanza>> converse(std::string_view state_machine, std::vector<crypto::Stanza> requests,
                                               std::string_view wanted);
  Result<std::vector<crypto::Stanza>> serve(int from, int to, std::string_view wanted);
  crypto::Stanza answer_to(const crypto::Stanza& command);

  std::string program_;
  Environment environment_;
  Console& console_;
};

}  // namespace tfkeep::keys

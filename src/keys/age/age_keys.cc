#include "keys/age/age_keys.h"

#include <format>

#include "crypto/age.h"
#include "crypto/digest.h"

namespace tfkeep::keys {
namespace {

using crypto::Identity;

constexpr std::size_t kMaxKeyFileSize = std::size_t{1} << 20;

Result<> add_identities(std::vector<Identity>& identities, const Secret& text, std::string_view source) {
  Result<std::vector<Identity>> parsed = crypto::parse_identities(text.expose());
  if (!parsed) return fail(source, parsed.error());
  std::ranges::move(*parsed, std::back_inserter(identities));
  return {};
}

class AgeKey final : public Key {
 public:
  AgeKey(std::optional<crypto::Recipient> recipient, Environment environment)
      : recipient_(std::move(recipient)), environment_(std::move(environment)) {}

  Result<std::string> wrap(const Secret& identity, std::string_view /*state_name*/) override {
    return crypto::encrypt(identity.expose(), {&recipient_.value(), 1});
  }

  Result<Secret> unwrap(std::string_view wrapped, std::string_view /*state_name*/) override {
    std::vector<Identity> identities = TRY(identities_in_environment(environment_));
    std::string looked_in = "TFKEEP_AGE_KEY, TFKEEP_AGE_KEY_FILE";
    // A default key that cannot be read matters only if no key that was named outright serves.
    Result<> default_key;
    if (const Result<Path> path = default_key_path(environment_); path && !environment_.in_ci()) {
      looked_in += ", " + path->string();
      default_key = read_text_file(*path, kMaxKeyFileSize).and_then([&](std::string text) {
        return add_identities(identities, Secret(std::move(text)), path->string());
      });
    }
    if (recipient_) {
      std::erase_if(identities, [&](const Identity& one) { return one.recipient().bytes() != recipient_->bytes(); });
    }
    Result<std::string> identity = crypto::decrypt(wrapped, identities);
    if (failed_with(identity, Code::kWrongKey)) {
      if (!failed_with(default_key, Code::kNotFound)) TRY(default_key);
      return fail(Code::kWrongKey, std::format("no {}identity in {}", identities.empty() ? "" : "matching ", looked_in),
                  "Set TFKEEP_AGE_KEY_FILE to a key of this state, or restore the key from your backup.");
    }
    return Secret(TRY(std::move(identity)));
  }

 private:
  std::optional<crypto::Recipient> recipient_;
  Environment environment_;
};

class PassphraseKey final : public Key {
 public:
  PassphraseKey(const Environment& environment, Console& console)
      : passphrase_(environment.get("TFKEEP_PASSPHRASE").value_or("")),
        replacement_(environment.get("TFKEEP_NEW_PASSPHRASE").value_or("")),
        console_(console) {}

  Result<std::string> wrap(const Secret& identity, std::string_view state_name) override {
    if (!replacement_.empty()) return crypto::encrypt(identity.expose(), replacement_);
    if (passphrase_.empty()) {
      Secret chosen = TRY(ask(std::format("New passphrase for {}: ", state_name)));
      if (!crypto::equal_in_constant_time(chosen.expose(), TRY(ask("The same again: ")).expose())) {
        return fail(Code::kInvalid, "the two passphrases differ", "Run the command again.");
      }
      passphrase_ = std::move(chosen);
    }
    return crypto::encrypt(identity.expose(), passphrase_);
  }

  Result<Secret> unwrap(std::string_view wrapped, std::string_view state_name) override {
    if (!replacement_.empty()) {
      if (Result<std::string> identity = crypto::decrypt(wrapped, replacement_)) return Secret(*std::move(identity));
    }
    if (passphrase_.empty()) passphrase_ = TRY(ask(std::format("Passphrase for {}: ", state_name)));
    Result<std::string> identity = crypto::decrypt(wrapped, passphrase_);
    if (failed_with(identity, Code::kWrongKey)) return fail(Code::kWrongKey, "it is wrong", "Check the passphrase.");
    return Secret(TRY(std::move(identity)));
  }

 private:
  Result<Secret> ask(std::string_view prompt) {
    Result<Secret> answer = console_.ask_secret(prompt);
    if (!answer) return fail(Code::kWrongKey, answer.error().message, "Set TFKEEP_PASSPHRASE.");
    if (answer->empty()) return fail(Code::kWrongKey, "nothing was typed", "Run the command again.");
    return answer;
  }

  Secret passphrase_;
  Secret replacement_;
  Console& console_;
};

}  // namespace

Result<std::vector<Identity>> identities_in_environment(const Environment& environment) {
  std::vector<Identity> identities;
  if (auto text = environment.get("TFKEEP_AGE_KEY")) {
    TRY(add_identities(identities, Secret(*std::move(text)), "TFKEEP_AGE_KEY"));
  }
  if (const auto path = environment.get("TFKEEP_AGE_KEY_FILE")) {
    if (path->contains("AGE-SECRET-KEY-")) {
      return fail(Code::kInvalid, "TFKEEP_AGE_KEY_FILE holds a key, not a path", "Put the key in TFKEEP_AGE_KEY.");
    }
    Result<std::string> file = read_text_file(*path, kMaxKeyFileSize);
    if (!file) return fail(Code::kInvalid, file.error().message, "Correct TFKEEP_AGE_KEY_FILE.");
    TRY(add_identities(identities, Secret(*std::move(file)), *path));
  }
  return identities;
}

Result<Path> default_key_path(const Environment& environment) { return TRY(environment.config_home()) / "key.txt"; }

std::unique_ptr<Key> age_key(std::optional<crypto::Recipient> recipient, Environment environment) {
  return std::make_unique<AgeKey>(std::move(recipient), std::move(environment));
}

std::unique_ptr<Key> passphrase_key(const Environment& environment, Console& console) {
  return std::make_unique<PassphraseKey>(environment, console);
}

}  // namespace tfkeep::keys

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/secret.h"
#include "os/environment.h"

namespace tfkeep::aws {

// ~/.aws/config and ~/.aws/credentials. The names of settings are in lower case, and a nested one is "s3.endpoint_url".
// An empty setting counts as unset. Copies share the contents.
class Profiles {
 public:
  enum class Kind : std::uint8_t { kInCredentials, kInConfig, kSsoSession, kServices };
  struct File {
    Path path;  // Only for messages.
    std::string_view text;
  };

  // A line that cannot be read is an error. Skipping it could leave a profile empty, and the chain free to go on.
  static Result<Profiles> parse(const File& config, const File& credentials);
  static Result<Profiles> load(const Environment& environment);

  bool has(Kind kind, const std::string& name) const { return contents_->sections.contains({kind, name}); }
  std::optional<std::string> get(Kind kind, const std::string& name, const std::string& setting) const;

  // These two look at a profile in both files. The credentials file wins.
  bool has(const std::string& profile) const;
  std::optional<std::string> get(const std::string& profile, const std::string& setting) const;

  // Whether the profile has any setting that belongs to a source of credentials, even to half of one.
  bool names_a_source(const std::string& profile) const;
  // Fails if the AWS CLI and the AWS provider would read different sources of credentials from the profile's text.
  Result<> check_is_unambiguous(const std::string& profile) const;

 private:
  class Reader;
  using Section = std::map<std::string, Secret>;
  struct Contents {
    std::map<std::pair<Kind, std::string>, Section> sections;
    std::map<std::string, Error> doubts;  // By profile.
  };

  std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
};

// `below` in ~/.aws, unless the variable `variable` names another place.
Path aws_path(const Environment& environment, std::string_view below, std::string_view variable = {});

}  // namespace tfkeep::aws

#pragma once

#include <map>
#include <string>

#include "json/fields.h"

namespace tfkeep::server {

// A workspace's record. Its lock and its versions are in its state's head.
struct Workspace {
  std::string key;  // The random part of its id, and of the ids of whatever belongs to it.
  std::string organization;
  std::string name;
  std::map<std::string, std::string> tags;  // A plain tag has an empty value.
  Message settings = Message::object();     // Those that were set, by the names that the TFE API uses.
  Time created;
  std::uint64_t first_version = 0;  // Earlier versions of its state are those of a deleted workspace of the same name.

  std::string id() const { return "ws-" + key; }
  std::string state_name() const { return organization + '/' + name; }

  // Every setting, with defaults filled in.
  Message all_settings() const;
  // One that is text.
  std::string setting(const char* which) const;
  // One that is true or false.
  bool is_on(const char* which) const;
  // The id of the pool that its runs go to. Empty if they are local.
  std::string pool() const;
  std::optional<Duration> drift_interval() const;
  std::optional<Duration> job_timeout() const;
  // Takes the settings among `attributes`, and ignores the rest.
  Result<> configure(const Message& attributes);
  Result<> add_tag(const std::string& tag, const std::string& value);
};
TFKEEP_FIELDS(Workspace, key, organization, name, tags, settings, created, first_version)

}  // namespace tfkeep::server

#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "os/memory_file.h"
#include "protocol/api/client.h"

// What the `tfkeep admin` commands share. They work only through a server's API.
namespace tfkeep::cli {

struct Admin {
  const Invocation& invocation;
  api::Client server;
  std::string organization;
  std::optional<os::MemoryFile> trusted;  // Read by `server`.

  static Result<Admin> connect(const Invocation& invocation);

  // An operand or an option that is required.
  std::string text(std::string_view name) const { return invocation.value(name).value(); }

  // Paths below the organization, in our own API and in the TFE one.
  std::string ours(std::string_view rest) const;
  std::string tfe(std::string_view rest) const;

  // The `data` of every page of a list in the TFE API.
  Result<json::Message> all_pages(const std::string& path) const;

  // Ids, by name.
  Result<std::string> workspace_id(const std::string& name) const;
  Result<std::string> pool_id(const std::string& name) const;

  Result<std::optional<bool>> yes_or_no(std::string_view option) const;
  // Puts --lifetime into a request. Without it, the server's default holds.
  Result<> add_lifetime(json::Message& request) const;

  // Prints `items` as JSON, or else these members of them as a table.
  Result<int> list(const json::Message& items, const std::vector<std::string>& columns) const;
  Result<int> report(std::string_view message, std::string_view hint = {}) const;
};

// The attributes of TFE resources, each with its id.
json::Message flattened(const json::Message& resources);

// Declares "admin NAME", with the options that say where the server is.
template <Result<int> (*kRun)(const Admin&)>
Command admin_command(const std::string& name, std::string summary, std::vector<Parameter> parameters = {}) {
  parameters.push_back({"--org", "the organization (default: TFKEEP_ORGANIZATION, or `default`)", "NAME"});
  parameters.push_back({"--data", "take the address, the CA and the token from a server's folder", "DIR"});
  return {"admin " + name, std::move(summary), std::move(parameters),
          [](const Invocation& invocation) { return Admin::connect(invocation).and_then(kRun); }};
}

inline Parameter operand(std::string name, std::string help) {
  return {std::move(name), std::move(help), "", Count::kRequired};
}

}  // namespace tfkeep::cli

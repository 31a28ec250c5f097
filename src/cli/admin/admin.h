#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "os/memory_file.h"
#include "protocol/api/client.h"

// What the `tfkeep admin` commands share. They work only through a server's API.
namespace tfkeep::cli {

struct Admin : Invocation {
  std::shared_ptr<api::Client> server;
  std::string organization;
  bool is_organization_named = false;       // Otherwise it is `default`.
  std::shared_ptr<os::MemoryFile> trusted;  // Read by `server`.

  Result<> connect(const std::optional<std::string>& named_organization, const std::optional<Path>& data);
  Result<Message> call(std::string_view method, const std::string& path, const Message& body = nullptr) const {
    return server->call(method, path, body);
  }
  Result<std::string> send(std::string_view method, const std::string& path, std::string_view body = {}) const {
    return server->send(method, path, body);
  }

  // Paths below the organization, in our own API and in the TFE one.
  std::string ours(std::string_view rest) const;
  std::string tfe(std::string_view rest) const;

  Result<Message> all_pages(const std::string& path) const { return server->all_pages(path); }

  // Ids, by name.
  Result<std::string> workspace_id(const std::string& name) const;
  Result<std::string> pool_id(const std::string& name) const { return id_in("agent-pools", "pool", name); }
  Result<std::string> project_id(const std::string& name) const { return id_in("projects", "project", name); }
  // `list` is below the organization in the TFE API, and `group` is the `admin` command that lists it.
  Result<std::string> id_in(std::string_view list, std::string_view group, const std::string& name) const;

  Result<int> report(std::string_view message, std::string_view hint = {}) const;
};

// Prints `items` as JSON, or else these members of them as a table.
Result<int> print_list(bool as_json, const Message& items, const std::vector<std::string>& columns);

template <typename Options = Admin>
struct Listing : WithJson<Options> {
  Result<int> list(const Message& items, const std::vector<std::string>& columns) const {
    return print_list(this->as_json, items, columns);
  }
};

// A request of the TFE API.
Message request_with(Message attributes, Message relationships = Message::object());
// A relationship to these.
Message linking(std::string_view type, const std::vector<std::string>& ids);

// The attributes of TFE resources, each with its id.
Message flattened(const Message& resources);
// `request`, with the --lifetime if one was given. Otherwise the server's default holds.
Message with_lifetime(std::optional<Duration> lifetime, Message request = Message::object());

// Declares "admin NAME", with the options that say where the server is.
template <typename Options>
Command admin_command(const std::string& name, std::string summary, Result<int> (*run)(const Options&)) {
  struct Connected : Options {
    std::optional<std::string> org =
        this->text({"--org", "the organization (default: TFKEEP_ORGANIZATION, or `default`)", "NAME"});
    std::optional<Path> data =
        this->folder({"--data", "take the address, the CA and the token from a server's folder", "DIR"});
    Result<> prepare() { return this->connect(org, data); }
  };
  return command<Options, Connected>("admin " + name, std::move(summary), run);
}

}  // namespace tfkeep::cli

#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/secret.h"
#include "json/message.h"
#include "net/client.h"

namespace tfkeep::cli::importing {

// Null if `resource` has no such attribute.
Message attribute_of(const Message& resource, const char* name);
// Empty if it is null.
std::string text_of(const Message& resource, const char* name);
// The ids in a relationship, to one or to many.
std::vector<std::string> ids_of(const Message& resource, const char* relationship);
// Empty if there is none.
std::string id_of(const Message& resource, const char* relationship);

struct Resources {
  std::vector<Message> all;
  std::map<std::string, Message> included;  // By id.

  // The included resource that a relationship leads to. An empty one if there is none.
  Message behind(const Message& resource, const char* relationship) const;
};

// The host to import from. It waits as long as the host's rate limit says, and sends the token to that host alone.
// The API answers 404, and so kNotFound, also for what the token may not see. For one thread at a time.
class Source {
 public:
  static Result<Source> connect(std::string_view address, Secret token, net::Transport transport);

  const std::string& address() const { return address_; }
  bool is_tfkeep() const { return is_tfkeep_; }

  // Paths follow /api/v2/.
  Result<Message> get(const std::string& path);
  // Every page.
  Result<Resources> list(const std::string& path, net::Form query = {});
  // Empty if the host lacks the feature, or the token may not see it.
  Result<Resources> list_if_there(const std::string& path, net::Form query = {});
  Result<Message> post(const std::string& path, const Message& body);

  // Follows redirects. No error has the URL, which is often a secret.
  Result<std::string> download(std::string url);
  // `module` is NAMESPACE/NAME/PROVIDER/VERSION.
  Result<std::string> download_module(const std::string& module);

 private:
  Source(std::string address, Secret token, net::Transport transport)
      : address_(std::move(address)), token_(std::move(token)), transport_(std::move(transport)) {}

  std::string whole(std::string_view url) const;
  Result<net::Response> send(std::string_view method, const std::string& url, std::string_view body = {});
  Result<Message> ask(std::string_view method, const std::string& url, std::string_view body = {});

  std::string address_;
  Secret token_;
  net::Transport transport_;
  std::string api_;
  std::string registry_;
  bool is_tfkeep_ = false;
  SteadyTime quiet_until_;
};

}  // namespace tfkeep::cli::importing

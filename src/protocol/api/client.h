#pragma once

#include <string>
#include <string_view>

#include "base/secret.h"
#include "index/question.h"
#include "json/message.h"
#include "net/client.h"

namespace tfkeep::api {

struct Access {
  std::string address;  // https://HOST:PORT
  Secret token;
  std::string ca_file;  // If empty, SSL_CERT_FILE or the system's.
};

// "HOST:PORT" or a URL, as an origin. A token is never sent off this machine without TLS unless `allows_plain_http`.
Result<std::string> canonical_address(std::string_view text, bool allows_plain_http = false);

// A tfkeep server, as our own programs call it. A refusal is an Error with the server's words and its kind.
class Client {
 public:
  Client(Access access, net::Transport transport) : access_(std::move(access)), transport_(std::move(transport)) {}

  // Only a GET is tried again.
  Result<std::string> send(std::string_view method, std::string_view path, std::string_view body = {}) const;
  // Once, for a request that may be repeated.
  Result<std::string> attempt(std::string_view method, std::string_view path, std::string_view body,
                              std::function<bool()> gives_up) const;
  // Puts a question to every workspace of an organization, and gives one part of the answer.
  Result<index::Answer> ask(std::string_view organization, const index::Question& question) const;
  // Null for an empty answer.
  Result<Message> call(std::string_view method, std::string_view path, const Message& body = nullptr) const;
  // The `data` of every page of a list in the TFE API.
  Result<Message> all_pages(const std::string& path, net::Form query = {}) const;

 private:
  net::Call call_for(std::string_view method, std::string_view path, std::string_view body) const;
  Result<net::Response> send_once(const net::Call& call) const;

  Access access_;
  net::Transport transport_;
};

}  // namespace tfkeep::api

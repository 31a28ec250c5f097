#pragma once

#include <memory>
#include <string>

#include "hcl/attributes.h"
#include "protocol/api/client.h"
#include "wrapper/project/project.h"

namespace tfkeep::wrapper {

// A host that speaks the TFE API.
class TfeHost {
 public:
  // Asks the host what it offers. With no `token`, it takes the one that the engine would. kNotFound if the host
  // answers, and is not such a one.
  static Result<TfeHost> reach(const Project& project, const std::string& address, const std::string& token = {});
  // The host that the settings of a `cloud` or a `remote` block name.
  static Result<TfeHost> named_by(const Project& project, const hcl::Attributes& settings);

  bool is_tfkeep() const { return is_tfkeep_; }
  std::string name() const { return origin_.substr(origin_.find("://") + 3); }
  // The path of `rest` in the TFE API.
  std::string tfe(std::string_view rest) const { return api_path_ + std::string(rest); }

  Result<std::string> send(std::string_view method, const std::string& path, std::string_view body = {}) const;
  Result<Message> call(std::string_view method, const std::string& path, const Message& body = nullptr) const;
  Result<index::Answer> ask(std::string_view organization, const index::Question& question) const;
  Result<Message> all_pages(const std::string& path, net::Form query = {}) const;
  // Follows redirects. The token goes only to this host.
  Result<std::string> download(std::string url) const;

 private:
  TfeHost() = default;

  template <typename T>
  Result<T> with_hint(Result<T> result) const;

  std::string origin_;
  std::string api_path_;
  bool is_tfkeep_ = false;
  std::shared_ptr<Secret> token_;
  net::Transport transport_;
  std::shared_ptr<api::Client> client_;
};

}  // namespace tfkeep::wrapper

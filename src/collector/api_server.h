#pragma once

#include <functional>
#include <vector>

#include "collector/kubeconfig.h"
#include "compliance/kinds.h"
#include "os/memory_file.h"

namespace tfkeep::collector {

// A Kubernetes API server, from which one can only list.
class ApiServer {
 public:
  static Result<ApiServer> connect(Kubeconfig config, net::Transport transport, std::size_t page_size);

  // The 35 of Kubernetes 1.35. Zero if the server does not tell.
  Result<std::uint64_t> minor_version();

  // Holds one page at a time. If the list outlasts the server's memory of it, an object may be visited twice.
  Result<> list(const compliance::Kind& kind, const std::function<void(json::Field)>& visit);

 private:
  ApiServer(Kubeconfig config, net::Transport transport, std::size_t page_size)
      : config_(std::move(config)), transport_(std::move(transport)), page_size_(page_size) {}

  Result<> renew_credentials();
  Result<net::Response> get_once(const std::string& target);
  Result<net::Response> get(const std::string& target);

  Kubeconfig config_;
  net::Transport transport_;
  std::size_t page_size_;
  std::vector<os::MemoryFile> files_;  // What `config_.tls` names. A path that was used again would pass for the old.
};

}  // namespace tfkeep::collector

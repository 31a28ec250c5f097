#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

namespace tfkeep::server {

// Labels come from the table of routes, never from a request. Safe to call from any thread.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void observe(std::string_view method, std::string_view route, int status, std::chrono::duration<double> time);

  // In Prometheus's text format.
  std::string report() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace tfkeep::server

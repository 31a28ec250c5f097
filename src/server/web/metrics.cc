#include "server/web/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace tfkeep::server {

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests =
      prometheus::BuildCounter().Name("tfkeep_requests_total").Help("Requests answered.").Register(registry);
  prometheus::Family<prometheus::Histogram>& seconds = prometheus::BuildHistogram()
                                                           .Name("tfkeep_request_seconds")
                                                           .Help("Time to answer a request that has been read.")
                                                           .Register(registry);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::observe(std::string_view method, std::string_view route, int status, std::chrono::duration<double> time) {
  prometheus::Labels labels = {{"method", std::string(method)}, {"route", std::string(route)}};
  families_->seconds.Add(labels, prometheus::Histogram::BucketBoundaries{0.005, 0.025, 0.1, 0.5, 2.5, 10})
      .Observe(time.count());
  labels["status"] = std::to_string(status);
  families_->requests.Add(labels).Increment();
}

std::string Metrics::report() const { return prometheus::TextSerializer().Serialize(families_->registry.Collect()); }

}  // namespace tfkeep::server

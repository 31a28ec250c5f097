#pragma once

#include <functional>
#include <string>

#include "net/http.h"
#include "server/findings/collectors.h"
#include "server/findings/managers.h"

namespace tfkeep::server {

// What collectors have reported, as docs/reference/collector.md shows it, and only as far as `rights` reach: what a
// workspace manages takes `read` there, and all else takes `read` everywhere. `filters` may have cluster, status,
// severity and unmanaged.
class Findings {
 public:
  Findings(Storage& storage, Audit& audit, Catalog& catalog, Variables& variables, ManagedObjects& managed_objects)
      : storage_(storage), audit_(audit), catalog_(catalog), variables_(variables), managed_objects_(managed_objects) {}

  Collectors collectors_in(const std::string& organization) const { return {storage_, audit_, organization}; }

  Result<Message> query_findings(const std::string& organization, const Rights& rights, net::Form filters);
  Result<Message> query_inventory(const std::string& organization, const Rights& rights, net::Form filters);
  Result<Message> query_collectors(const std::string& organization, const Rights& rights);

 private:
  // Gives the cluster, silence and manager of an object; null if it is not to be listed.
  using Place = std::function<Message(const compliance::Object&)>;

  Result<AllManagedObjects> managed_objects_of(const std::string& organization);
  Result<> for_each_ledger(const std::string& organization, const Rights& rights, net::Form& filters,
                           const std::function<void(const Ledger&, const Place&)>& visit);

  Storage& storage_;
  Audit& audit_;
  Catalog& catalog_;
  Variables& variables_;
  ManagedObjects& managed_objects_;
};

}  // namespace tfkeep::server

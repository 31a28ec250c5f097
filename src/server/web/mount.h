#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "server/web/route.h"

namespace tfkeep::server {

// Work that every server repeats in the background. It must be safe for several servers to do at once.
struct Chore {
  std::string doing;  // For the log.
  Duration interval;
  std::function<Result<>(const std::stop_token&)> work;
  bool needs_settled_clock = false;
};

// What a feature is given when the server starts. It adds its routes, pages and chores here, and subscribes to
// `services.feed`. This outlives all of them.
class Mount {
 public:
  Mount(Services& its_services, Storage& its_storage, net::Transport outward)
      : services(its_services), storage(its_storage), transport(std::move(outward)) {}

  // Makes an object that lives as long as this does.
  template <typename T>
  T& own(auto&&... arguments) {
    const std::shared_ptr<T> made = std::make_shared<T>(std::forward<decltype(arguments)>(arguments)...);
    owned_.push_back(made);
    return *made;
  }

  void add_routes(const std::vector<Route>& more) { routes.append_range(more); }
  // Pages of the console, which take a session's cookie in place of a token.
  void add_pages(std::vector<Route> pages) {
    for (Route& page : pages) {
      page.rule.is_by_session = true;
      page.options.client = Client::kBrowser;
    }
    add_routes(pages);
  }
  // An hourly chore that removes what is old, and so must not run while the clock may be wrong.
  void add_sweep(std::string doing, const std::function<Result<>()>& sweep) {
    chores.push_back(
        {std::move(doing), std::chrono::hours(1), [sweep](const std::stop_token&) { return sweep(); }, true});
  }

  Services& services;
  Storage& storage;
  net::Transport transport;
  std::vector<Route> routes;
  std::vector<Chore> chores;

 private:
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace tfkeep::server

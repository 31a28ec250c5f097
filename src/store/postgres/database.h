#pragma once

#include <mutex>
#include <semaphore>
#include <string>
#include <vector>

#include "net/client.h"
#include "store/postgres/connection.h"

namespace tfkeep::store::postgres {

// A pool of connections to a database's primary. Safe to call from any thread.
class Database {
 public:
  static constexpr int kMostConnections = 16;

  Database(std::string uri, net::Transport transport) : uri_(std::move(uri)), transport_(std::move(transport)) {}

  // Runs one transaction, durably, and tries again as `Transport::retry` does. Gives the last statement's rows.
  // kNotFound if a table or the schema is missing.
  Result<Rows> run(std::vector<Statement> statements, bool is_conditional_write = false);

  const std::string& uri() const { return uri_; }

 private:
  Result<Connection> borrow();
  Result<Rows> attempt(std::span<const Statement> statements);

  std::string uri_;
  net::Transport transport_;
  std::counting_semaphore<kMostConnections> turns_{kMostConnections};
  std::mutex mutex_;  // Guards all below.
  std::vector<Connection> idle_;
  pid_t process_ = 0;  // That opened them.
};

}  // namespace tfkeep::store::postgres

#pragma once

#include <libpq-fe.h>
#include <sys/types.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace tfkeep::store::postgres {

// Parameters and results are in the binary format, in which `text` and `bytea` are just their bytes. So cast each to
// one of those two.
struct Statement {
  std::string sql;
  std::vector<std::string_view> parameters;
};
using Rows = std::vector<std::vector<std::string>>;

// What a transaction came to, if the server has answered.
struct Answer {
  std::vector<Rows> results;  // One for each statement, up to any that failed.
  std::string sql_state;      // Empty if it was committed.
  std::string message;
};

// kInvalid unless libpq can read it. The error does not repeat it.
Result<> check_uri(const std::string& uri);

// For one thread at a time.
class Connection {
 public:
  // Reaches the primary among the URI's hosts. kUnavailable if that may work later.
  static Result<Connection> open(const std::string& uri);

  // One transaction, in one round trip. After a failure, which is kOutcomeUnknown, the connection is of no more use.
  Result<Answer> transact(std::span<const Statement> statements);
  // The payloads that LISTEN has brought, after waiting up to `patience` for any.
  Result<std::vector<std::string>> notifications(Duration patience);
  // As the other end gave it when we connected. A pooler makes one up.
  std::string backend_id() const;

 private:
  // A process that has forked must not close its parent's connection.
  struct Close {
    pid_t owner;
    void operator()(PGconn* connection) const;
  };

  explicit Connection(PGconn* opened);

  std::unexpected<Error> fail_lost() const;
  bool wait_for(short events, Duration patience) const;
  Result<> exchange_until_ready();

  std::unique_ptr<PGconn, Close> connection_;
};

}  // namespace tfkeep::store::postgres

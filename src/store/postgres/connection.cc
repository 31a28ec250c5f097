#include "store/postgres/connection.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <format>

#include "base/text.h"
#include "net/client.h"
#include "os/files.h"
#include "os/lazy_library.h"

namespace tfkeep::store::postgres {
namespace {

namespace pq {
constexpr const char* kLibrary = TFKEEP_LIBRARY("pq", "5");
TFKEEP_LAZY(kLibrary, PQbackendPID);
TFKEEP_LAZY(kLibrary, PQclear);
TFKEEP_LAZY(kLibrary, PQconnectdbParams);
TFKEEP_LAZY(kLibrary, PQconninfoFree);
TFKEEP_LAZY(kLibrary, PQconninfoParse);
TFKEEP_LAZY(kLibrary, PQconsumeInput);
TFKEEP_LAZY(kLibrary, PQenterPipelineMode);
TFKEEP_LAZY(kLibrary, PQerrorMessage);
TFKEEP_LAZY(kLibrary, PQfinish);
TFKEEP_LAZY(kLibrary, PQflush);
TFKEEP_LAZY(kLibrary, PQfreemem);
TFKEEP_LAZY(kLibrary, PQgetResult);
TFKEEP_LAZY(kLibrary, PQgetlength);
TFKEEP_LAZY(kLibrary, PQgetvalue);
TFKEEP_LAZY(kLibrary, PQisBusy);
TFKEEP_LAZY(kLibrary, PQnfields);
TFKEEP_LAZY(kLibrary, PQnotifies);
TFKEEP_LAZY(kLibrary, PQntuples);
TFKEEP_LAZY(kLibrary, PQpipelineSync);
TFKEEP_LAZY(kLibrary, PQresultErrorField);
TFKEEP_LAZY(kLibrary, PQresultStatus);
TFKEEP_LAZY(kLibrary, PQsendQueryParams);
TFKEEP_LAZY(kLibrary, PQsetNoticeProcessor);
TFKEEP_LAZY(kLibrary, PQsetnonblocking);
TFKEEP_LAZY(kLibrary, PQsocket);
TFKEEP_LAZY(kLibrary, PQstatus);
}  // namespace pq

constexpr Duration kLongestStall = 20s;

Rows rows_of(const PGresult* result) {
  Rows rows(static_cast<std::size_t>(pq::PQntuples(result)));
  for (int row = 0; std::vector<std::string>& values : rows) {
    values.resize(static_cast<std::size_t>(pq::PQnfields(result)));
    for (int column = 0; std::string& value : values) {
      value.assign(pq::PQgetvalue(result, row, column), static_cast<std::size_t>(pq::PQgetlength(result, row, column)));
      ++column;
    }
    ++row;
  }
  return rows;
}

std::string field_of(const PGresult* result, char field) {
  const char* const text = pq::PQresultErrorField(result, int{field});
  return text == nullptr ? "" : text;
}

bool send(PGconn* connection, const Statement& statement) {
  std::vector<const char*> values;
  std::vector<int> sizes;
  values.reserve(statement.parameters.size());
  sizes.reserve(statement.parameters.size());
  for (const std::string_view one : statement.parameters) {
    values.push_back(one.empty() ? "" : one.data());  // A null pointer would be NULL.
    sizes.push_back(static_cast<int>(one.size()));
  }
  const std::vector<int> binary(values.size(), 1);
  return pq::PQsendQueryParams(connection, statement.sql.c_str(), static_cast<int>(values.size()), nullptr,
                               values.data(), sizes.data(), binary.data(), 1) == 1;
}

// libpq gives no code for a failure to connect. In another language, these are only found out a few seconds later.
bool is_lasting(std::string_view refusal) {
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"authentication failed", "no password supplied", "does not exist", "no such database", "pg_hba.conf",
       "permission denied", "certificate", "invalid ", "not found", "does not support SSL"});
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return refusal.contains(sign); });
}

}  // namespace

Result<> check_uri(const std::string& uri) {
  char* said = nullptr;
  PQconninfoOption* const options = pq::PQconninfoParse(uri.c_str(), &said);
  const std::string complaint = said == nullptr ? "" : said;
  pq::PQfreemem(said);
  pq::PQconninfoFree(options);
  if (options != nullptr) return {};
  const bool names_only_an_option = complaint.starts_with("invalid URI query parameter");
  return fail(Code::kInvalid, names_only_an_option ? net::excerpt(complaint) : "libpq cannot read it",
              "Write postgres://USER@HOST:PORT/DATABASE?name=value, with libpq's options or `schema`.");
}

void Connection::Close::operator()(PGconn* connection) const {
  if (owner == ::getpid()) pq::PQfinish(connection);
}

Connection::Connection(PGconn* opened) : connection_(opened, Close{::getpid()}) {}

Result<Connection> Connection::open(const std::string& uri) {
  // The URI comes last, and so wins. An empty value leaves the choice to libpq's variable.
  const bool has_own_timeout = Environment::of_this_process().get("PGCONNECT_TIMEOUT").has_value();
  const auto names = std::to_array<const char*>(
      {"connect_timeout", "target_session_attrs", "fallback_application_name", "dbname", nullptr});
  const auto values =
      std::to_array<const char*>({has_own_timeout ? "" : "5", "primary", "tfkeep", uri.c_str(), nullptr});
  Connection opened(pq::PQconnectdbParams(names.data(), values.data(), 1));
  PGconn* const connection = opened.connection_.get();
  if (pq::PQstatus(connection) != CONNECTION_OK) {
    const std::string refusal = pq::PQerrorMessage(connection);
    return fail(is_lasting(refusal) ? Code::kFailed : Code::kUnavailable, "PostgreSQL: " + net::excerpt(refusal),
                refusal.contains("certificate") || refusal.contains("sslmode")
                    ? "Check the address's sslmode and sslrootcert."
                    : "Check the address, that the database exists, and PGPASSWORD or ~/.pgpass.");
  }
  pq::PQsetNoticeProcessor(connection, +[](void*, const char*) {}, nullptr);
  if (pq::PQsetnonblocking(connection, 1) != 0 || pq::PQenterPipelineMode(connection) != 1) return opened.fail_lost();
  return opened;
}

std::string Connection::backend_id() const { return std::to_string(pq::PQbackendPID(connection_.get())); }

std::unexpected<Error> Connection::fail_lost() const {
  return fail(Code::kOutcomeUnknown, "PostgreSQL: " + net::excerpt(pq::PQerrorMessage(connection_.get())));
}

bool Connection::wait_for(short events, Duration patience) const {
  pollfd socket{.fd = pq::PQsocket(connection_.get()), .events = events};
  return despite_signals([&] { return ::poll(&socket, 1, static_cast<int>(patience / 1ms)); }) > 0;
}

Result<> Connection::exchange_until_ready() {
  PGconn* const connection = connection_.get();
  for (;;) {
    const int unsent = pq::PQflush(connection);
    if (unsent < 0 || pq::PQstatus(connection) != CONNECTION_OK) return fail_lost();
    if (pq::PQisBusy(connection) == 0) return {};
    if (!wait_for(unsent == 0 ? POLLIN : POLLIN | POLLOUT, kLongestStall))
      return fail(Code::kOutcomeUnknown, "PostgreSQL has not answered for 20 seconds");
    if (pq::PQconsumeInput(connection) != 1) return fail_lost();
  }
}

Result<Answer> Connection::transact(std::span<const Statement> statements) {
  PGconn* const connection = connection_.get();
  if (!std::ranges::all_of(statements, std::bind_front(send, connection)) || pq::PQpipelineSync(connection) != 1)
    return fail_lost();
  // The commit comes at the pipeline's end, so no result counts before that.
  for (Answer answer;;) {
    TRY(exchange_until_ready());
    const std::unique_ptr<PGresult, decltype(pq::PQclear)> result(pq::PQgetResult(connection));
    if (!result) continue;
    const ExecStatusType status = pq::PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) return answer;
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) answer.results.push_back(rows_of(result.get()));
    if (status != PGRES_FATAL_ERROR) continue;
    answer.sql_state = field_of(result.get(), PG_DIAG_SQLSTATE);
    answer.message = field_of(result.get(), PG_DIAG_MESSAGE_PRIMARY);
    if (answer.sql_state.empty()) return fail_lost();
  }
}

Result<std::vector<std::string>> Connection::notifications(Duration patience) {
  std::vector<std::string> payloads;
  const auto take_all = [&] {
    while (PGnotify* const one = pq::PQnotifies(connection_.get())) {
      payloads.emplace_back(one->extra);
      pq::PQfreemem(one);
    }
  };
  take_all();
  // A server that has gone has left first its reason, and then the connection's end.
  for (; payloads.empty() && wait_for(POLLIN, patience); patience = {}) {
    if (pq::PQconsumeInput(connection_.get()) != 1) return fail_lost();
    take_all();
  }
  return payloads;
}

}  // namespace tfkeep::store::postgres

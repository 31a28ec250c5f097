#include "index/sql/tables.h"

#include <format>
#include <map>
#include <mutex>
#include <ranges>

#include "base/text.h"
#include "index/answers.h"
#include "index/links.h"
#include "review/address.h"

namespace tfkeep::index {
namespace {

using Rows = Estate::Rows;
using Kind = Facts::Kind;

Message or_null(std::string_view text) { return text.empty() ? Message() : Message(text); }

// "module.a.module.b", without instance keys.
std::string module_of(std::string_view address) {
  const std::string resource = review::resource_of(address);
  const std::vector<std::string_view> words = split(resource, '.');
  std::string module;
  for (std::size_t at = 0; at + 2 < words.size() && words[at] == "module"; at += 2)
    module += std::format("{}module.{}", at == 0 ? "" : ".", words[at + 1]);
  return module;
}

Result<> list_state(Member& member, Rows& rows) {
  const state::Head& head = TRY(member.index())->head();
  const state::Version version = head.current.value_or(state::Version());
  rows.push_back({version.number, version.created, version.size, head.lock ? Message(head.lock->who) : Message()});
  return {};
}

Result<> list_versions(Member& member, Rows& rows) {
  StateIndex& index = *TRY(member.index());
  for (const state::Version& version : TRY(index.history())) {
    Row row = {version.number, version.serial ? Message(*version.serial) : Message(), version.size};
    for (const Message& cell : TRY(author_cells(index, version))) row.push_back(is_blank(cell) ? Message() : cell);
    rows.push_back(std::move(row));
  }
  return {};
}

Result<> list_resources(Member& member, Rows& rows) {
  const std::shared_ptr<const Facts> facts = TRY(member.facts());
  const std::uint64_t version = TRY(member.index())->version();
  for (const Facts::Object& one : facts->objects()) {
    if (one.kind == Kind::kOutput) continue;
    rows.push_back({version, facts->address_of(one), or_null(module_of(facts->address_of(one))),
                    one.kind == Kind::kData ? "data" : "managed", facts->text(one.type), facts->text(one.name),
                    or_null(facts->text(one.provider)), or_null(facts->value_at(one, "id")),
                    or_null(facts->value_at(one, "arn")), one.is_tainted});
  }
  return {};
}

Result<> list_outputs(Member& member, Rows& rows) {
  const std::shared_ptr<const Facts> facts = TRY(member.facts());
  const std::uint64_t version = TRY(member.index())->version();
  for (const Facts::Object& one : facts->objects()) {
    if (one.kind != Kind::kOutput) continue;
    if (facts->attributes_of(one).empty()) rows.push_back({version, facts->text(one.name), "", nullptr, 0});
    for (const auto [path, value] : facts->attributes_of(one)) {
      const bool is_masked = std::ranges::contains(facts->secrets_of(one), path, &Facts::Secret::path);
      rows.push_back({version, facts->text(one.name), facts->text(path), facts->text(value), is_masked ? 1 : 0});
    }
  }
  return {};
}

Result<> list_dependencies(Member& member, Rows& rows) {
  const std::shared_ptr<const Facts> facts = TRY(member.facts());
  for (const Facts::Object& one : facts->objects()) {
    for (const Facts::Text needed : facts->dependencies_of(one))
      rows.push_back({facts->address_of(one), member.name(), facts->text(needed)});
  }
  return {};
}

Result<> list_providers(Member& member, Rows& rows) {
  const std::shared_ptr<const Facts> facts = TRY(member.facts());
  std::map<std::string, std::string> versions = TRY(TRY(member.index())->configuration()).providers;
  std::map<std::string, std::size_t> counts;
  for (const std::string& source : versions | std::views::keys) counts[source] = 0;
  for (const Facts::Object& one : facts->objects()) {
    if (!facts->text(one.provider).empty()) ++counts[std::string(facts->text(one.provider))];
  }
  for (const auto& [source, count] : counts)
    rows.push_back({source.substr(source.rfind('/') + 1), source, or_null(versions[source]), count});
  return {};
}

Result<> list_modules(Member& member, Rows& rows) {
  const std::shared_ptr<const Facts> facts = TRY(member.facts());
  std::map<std::string, std::pair<engine::Origin::Module, std::size_t>> modules;
  for (const engine::Origin::Module& one : TRY(TRY(member.index())->configuration()).modules)
    modules[one.address].first = one;
  for (const Facts::Object& one : facts->objects()) ++modules[module_of(facts->address_of(one))].second;
  modules.erase("");
  for (const auto& [address, one] : modules)
    rows.push_back({address, or_null(one.first.source), or_null(one.first.version), one.second});
  return {};
}

struct Table {
  const char* name;
  std::string_view columns;  // After `state`, which each has first.
  Result<> (*list)(Member&, Rows&);
};

// COMMIT is a word of SQL, so no column has that name.
constexpr auto kTables = std::to_array<Table>({
    {"states", "version INT, changed TEXT, size INT, locked_by TEXT", list_state},
    {"versions",
     "version INT, serial INT, size INT, created TEXT, who TEXT, actor TEXT, operation TEXT, commit_id TEXT, tree "
     "TEXT, "
     "job_url TEXT",
     list_versions},
    {"resources",
     "version INT, address TEXT, module TEXT, mode TEXT, type TEXT, name TEXT, provider TEXT, id TEXT, arn TEXT, "
     "tainted INT",
     list_resources},
    {"outputs", "version INT, name TEXT, path TEXT, value TEXT, masked INT", list_outputs},
    {"dependencies", "address TEXT, on_state TEXT, on_address TEXT", list_dependencies},
    {"providers", "name TEXT, source TEXT, version TEXT, resources INT", list_providers},
    {"modules", "address TEXT, source TEXT, version TEXT, resources INT", list_modules},
});

Result<> insert(sqlite3* database, const Table& table, const std::string& state, const Rows& rows) {
  std::string sql = std::format("INSERT INTO {} VALUES (?", table.name);
  for (std::size_t left = split(table.columns, ',').size(); left > 0; --left) sql += ",?";
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database, (sql + ')').c_str(), -1, &prepared, nullptr) != SQLITE_OK) return fail_sql(database);
  const Statement statement(prepared);
  const auto bind = [&](int at, std::string_view text) {
    text = text.substr(0, kLongestSqlValue / 4);
    sqlite3_bind_text(prepared, at, text.data(), static_cast<int>(text.size()), SQLITE_STATIC);
  };
  bind(1, state);
  for (const Row& row : rows) {
    for (int at = 2; const Message& cell : row) {
      if (cell.is_null()) sqlite3_bind_null(prepared, at);
      if (cell.is_number()) sqlite3_bind_int64(prepared, at, cell.get<sqlite3_int64>());
      if (cell.is_string()) bind(at, cell.get_ref<const std::string&>());
      ++at;
    }
    if (sqlite3_step(prepared) != SQLITE_DONE) return fail_sql(database);
    sqlite3_reset(prepared);
  }
  return {};
}

Result<> insert_links(sqlite3* database, const Table& table, Estate& estate) {
  for (const Link& link : links_in(estate)) {
    Rows rows;
    for (const std::string& output : link.outputs)
      rows.push_back({link.address, estate.members()[link.source].name(), "output." + output});
    TRY(insert(database, table, estate.members()[link.reader].name(), rows));
  }
  return {};
}

}  // namespace

std::unexpected<Error> fail_sql(sqlite3* database) {
  return fail(Code::kInvalid, std::format("the query failed: {}", sqlite3_errmsg(database)),
              "To see the tables and their columns, run: tfkeep query tables");
}

Result<> create_tables(sqlite3* database, Estate& estate) {
  for (const Table& table : kTables) {
    const std::string sql = std::format("CREATE TABLE {} (state TEXT, {})", table.name, table.columns);
    if (sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return fail_sql(database);
  }
  return create_attributes_table(database, estate);
}

Result<> fill_tables(sqlite3* database, Estate& estate, const std::set<std::string>& names) {
  std::mutex mutex;
  sqlite3_exec(database, "BEGIN", nullptr, nullptr, nullptr);
  estate.for_each([&](Member& member) -> Result<> {
    // Any index that is missing is built now, before the query's time begins to run.
    if (names.contains("attributes")) TRY(TRY(member.index())->facts([](std::string_view) { return false; }));
    for (const Table& table : kTables) {
      if (!names.contains(table.name)) continue;
      Rows rows;
      TRY(table.list(member, rows));
      const std::scoped_lock lock(mutex);
      TRY(insert(database, table, member.name(), rows));
    }
    return {};
  });
  for (const Table& table : kTables) {
    if (table.list == list_dependencies && names.contains(table.name)) TRY(insert_links(database, table, estate));
  }
  sqlite3_exec(database, "COMMIT", nullptr, nullptr, nullptr);
  return {};
}

}  // namespace tfkeep::index

// The virtual table `attributes`. It narrows its rows by any of state, address, path and value that a query fixes.
#include <algorithm>
#include <array>
#include <utility>

#include "index/sql/tables.h"

namespace tfkeep::index {
namespace {

enum Column : std::uint8_t { kState, kAddress, kPath, kValue, kVersion, kType, kMasked };
constexpr std::size_t kFixable = 4;  // The first so many.

struct AttributesTable : sqlite3_vtab {
  Estate* estate = nullptr;
  sqlite3* database = nullptr;
  // A join asks for one state many times in a row.
  const Member* last_member = nullptr;
  std::shared_ptr<const Facts> last_facts;

  // Empty if the state cannot be read, which the estate then reports.
  std::shared_ptr<const Facts> facts_of(Member& member) {
    if (std::exchange(last_member, &member) == &member) return last_facts;
    last_facts = std::make_shared<Facts>();
    Estate::for_one(
        member, [&](Member&) { return member.facts().transform([&](auto read) { last_facts = std::move(read); }); });
    return last_facts;
  }
};

// Each span begins with the current one, and has those that are still to come.
struct Cursor : sqlite3_vtab_cursor {
  std::array<std::optional<std::string>, kFixable> fixed;
  std::span<Member> members;
  std::shared_ptr<const Facts> facts;
  std::span<const Facts::Object> objects;
  std::span<const Facts::Attribute> attributes;

  AttributesTable& table() const { return *static_cast<AttributesTable*>(pVtab); }

  void enter_state() {
    objects = {};
    if (members.empty()) return;
    facts = table().facts_of(members.front());
    if (fixed[kAddress]) {
      objects = facts->objects_at(*fixed[kAddress]);
    } else if (!fixed[kValue] || facts->all_texts().contains(*fixed[kValue])) {
      objects = facts->objects();
    }
    enter_object();
  }

  void enter_object() {
    attributes = {};
    if (!objects.empty() && objects.front().kind != Facts::Kind::kOutput)
      attributes = facts->attributes_of(objects.front());
  }

  bool is_wanted(Facts::Attribute one) const {
    return (!fixed[kPath] || facts->text(one.path) == *fixed[kPath]) &&
           (!fixed[kValue] || facts->text(one.value) == *fixed[kValue]);
  }

  // Goes on to a row that is wanted, unless it is at one.
  int settle() {
    while (!members.empty()) {
      if (objects.empty()) {
        if (sqlite3_is_interrupted(table().database) != 0) return SQLITE_INTERRUPT;
        members = members.subspan(1);
        enter_state();
      } else if (attributes.empty()) {
        objects = objects.subspan(1);
        enter_object();
      } else if (!is_wanted(attributes.front())) {
        attributes = attributes.subspan(1);
      } else {
        break;
      }
    }
    return SQLITE_OK;
  }
};

int connect(sqlite3* database, void* estate, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** table,
            char** /*error*/) {
  auto made = std::make_unique<AttributesTable>();
  made->estate = static_cast<Estate*>(estate);
  made->database = database;
  const int declared = sqlite3_declare_vtab(
      database, "CREATE TABLE x (state TEXT, address TEXT, path TEXT, value TEXT, version INT, type TEXT, masked INT)");
  if (declared == SQLITE_OK) *table = made.release();
  return declared;
}

// `idxNum` has a bit for each column that is fixed. SQLite still checks each condition itself.
int best_index(sqlite3_vtab* table, sqlite3_index_info* info) {
  const auto states = static_cast<double>(static_cast<AttributesTable*>(table)->estate->members().size());
  const std::array<double, kFixable> gain = {states + 1, 1000, 5, 10};
  double cost = (states + 1) * 20'000;
  for (int column = 0, given = 0; std::cmp_less(column, kFixable); ++column) {
    for (int at = 0; at < info->nConstraint; ++at) {
      const auto& condition = info->aConstraint[at];
      if (condition.iColumn != column || condition.usable == 0 || condition.op != SQLITE_INDEX_CONSTRAINT_EQ ||
          sqlite3_stricmp(sqlite3_vtab_collation(info, at), "BINARY") != 0)
        continue;
      info->aConstraintUsage[at].argvIndex = ++given;
      info->idxNum |= 1 << column;
      cost /= gain.at(column);
      break;
    }
  }
  info->estimatedRows = static_cast<sqlite3_int64>(cost) + 1;
  // However few its rows, it must read every state that is not ruled out.
  info->estimatedCost = cost + ((info->idxNum & 1) != 0 ? 0 : states * 20'000);
  return SQLITE_OK;
}

int filter(sqlite3_vtab_cursor* base, int fixed_columns, const char* /*unused*/, int /*count*/,
           sqlite3_value** values) {
  auto& cursor = *static_cast<Cursor*>(base);
  for (std::size_t column = 0; column < kFixable; ++column) {
    cursor.fixed.at(column).reset();
    if ((fixed_columns & (1 << column)) == 0) continue;
    sqlite3_value* const value = *values++;
    // A number may equal a text that is written otherwise.
    if (sqlite3_value_type(value) != SQLITE_TEXT) continue;
    const auto* const text = reinterpret_cast<const char*>(sqlite3_value_text(value));
    cursor.fixed.at(column).emplace(text, sqlite3_value_bytes(value));
  }
  Estate& estate = *cursor.table().estate;
  cursor.members = estate.members();
  if (cursor.fixed[kState]) {
    Member* const named = estate.find(*cursor.fixed[kState]);
    cursor.members = {named, named == nullptr ? 0U : 1U};
  }
  cursor.enter_state();
  return cursor.settle();
}

int column_of(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  const auto& cursor = *static_cast<Cursor*>(base);
  const Facts& facts = *cursor.facts;
  const Facts::Object& object = cursor.objects.front();
  const Facts::Attribute attribute = cursor.attributes.front();
  const auto give = [&](std::string_view text) {
    text = text.substr(0, kLongestSqlValue / 4);
    sqlite3_result_text(context, text.data(), static_cast<int>(text.size()), SQLITE_TRANSIENT);
  };
  switch (static_cast<Column>(column)) {
    case kState: give(cursor.members.front().name()); break;
    case kAddress: give(facts.address_of(object)); break;
    case kPath: give(facts.text(attribute.path)); break;
    case kValue: give(facts.text(attribute.value)); break;
    case kType: give(facts.text(object.type)); break;
    case kVersion:
      sqlite3_result_int64(context, static_cast<sqlite3_int64>(cursor.members.front().index().value()->version()));
      break;
    case kMasked:
      sqlite3_result_int(context,
                         std::ranges::contains(facts.secrets_of(object), attribute.path, &Facts::Secret::path) ? 1 : 0);
      break;
  }
  return SQLITE_OK;
}

int disconnect(sqlite3_vtab* table) {
  const std::unique_ptr<AttributesTable> owner(static_cast<AttributesTable*>(table));
  return SQLITE_OK;
}

constexpr sqlite3_module kModule = {
    .xConnect = connect,
    .xBestIndex = best_index,
    .xDisconnect = disconnect,
    .xOpen =
        [](sqlite3_vtab* /*table*/, sqlite3_vtab_cursor** cursor) {
          *cursor = std::make_unique<Cursor>().release();
          return SQLITE_OK;
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          const std::unique_ptr<Cursor> owner(static_cast<Cursor*>(cursor));
          return SQLITE_OK;
        },
    .xFilter = filter,
    .xNext =
        [](sqlite3_vtab_cursor* base) {
          auto& cursor = *static_cast<Cursor*>(base);
          cursor.attributes = cursor.attributes.subspan(1);
          return cursor.settle();
        },
    .xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->members.empty() ? 1 : 0; },
    .xColumn = column_of,
    .xRowid =
        [](sqlite3_vtab_cursor* base, sqlite3_int64* id) {
          const auto& cursor = *static_cast<Cursor*>(base);
          const auto state = static_cast<sqlite3_int64>(cursor.table().estate->place_of(cursor.members.front()));
          *id = (state << 32) + cursor.objects.front().attributes_end - std::ssize(cursor.attributes);
          return SQLITE_OK;
        },
};

}  // namespace

Result<> create_attributes_table(sqlite3* database, Estate& estate) {
  if (sqlite3_create_module(database, "attributes", &kModule, &estate) != SQLITE_OK) return fail_sql(database);
  return {};
}

}  // namespace tfkeep::index

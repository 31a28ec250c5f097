#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "json/fields.h"

// What can be asked of every state. These are also the messages of the server's route, in docs/reference/questions.md.
namespace tfkeep::index {

inline constexpr std::size_t kMaxRows = 100'000;
inline constexpr std::size_t kMaxQuestionSize = std::size_t{1} << 20;

struct Question {
  // search, secret, blame, changes, impact, uses, query, secrets or map.
  std::string kind;
  std::string text;                    // What to seek, or the SQL. For `secret`, it must never be kept or shown.
  std::vector<std::string> addresses;  // For blame, impact and uses.
  std::string path;                    // For blame.
  std::string state;                   // The only one to answer for. With an address, the one that has it.
  bool or_any_state = false;           // If that one lacks the address, then whichever have it.
  bool all_versions = false;           // For search.
  Time since;                          // For changes.
  std::string after;                   // The `next` of an earlier answer.
};
TFKEEP_FIELDS(Question, kind, text, addresses, path, state, or_any_state, all_versions, since, after)

// No cell is a list or an object.
using Row = std::vector<Message>;

// Nothing in it is a secret.
struct Answer {
  struct Unread {
    std::string state;
    std::string reason;
  };

  std::vector<std::string> columns;
  std::vector<Row> rows;
  std::string newest_first_by;  // A column of times, if the rows are in its order.
  std::vector<Unread> unread;   // The states that may lack some or all of their rows.
  bool is_cut = false;          // There were more than kMaxRows.
  bool is_address_unknown = false;
  std::vector<std::string> notes;
  std::string next;  // If it is not empty, there are more states: ask again, with this as `after`.
  std::size_t states_left = 0;

  // Adds the answer that `next` has led to.
  void extend(Answer more);
  bool is_complete() const { return unread.empty() && !is_cut && next.empty(); }
  const Message& cell(const Row& row, std::string_view column) const;
};
TFKEEP_FIELDS(Answer::Unread, state, reason)
TFKEEP_FIELDS(Answer, columns, rows, newest_first_by, unread, is_cut, is_address_unknown, notes, next, states_left)

// kInvalid if the question makes no sense, whatever the states hold.
Result<> check(const Question& question);

class Estate;
// A state that cannot be read is no failure, but is named in the answer.
Result<Answer> ask(const Question& question, Estate& estate);

// The queries that come with tfkeep. Each may be given by its name in place of SQL.
struct SavedQuery {
  std::string_view name;
  std::string_view summary;
  std::string_view sql;
};
std::span<const SavedQuery> saved_queries();

}  // namespace tfkeep::index

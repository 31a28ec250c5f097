#pragma once

#include "index/estate.h"
#include "index/question.h"

// One function for each kind of question. Each is given only the states that its question covers.
namespace tfkeep::index {

Result<Answer> search_text(const Question& question, Estate& estate);
Result<Answer> search_secret(const Question& question, Estate& estate);
Result<Answer> blame(const Question& question, Estate& estate);
Result<Answer> recent_changes(const Question& question, Estate& estate);
Result<Answer> impact(const Question& question, Estate& estate);
// What other states would lose with the addresses. Only this may be given hidden states.
Result<Answer> uses(const Question& question, Estate& estate);
Result<Answer> map_of_states(const Question& question, Estate& estate);
Result<Answer> all_secrets(const Question& question, Estate& estate);
Result<Answer> query(const Question& question, Estate& estate);

// The columns that say who wrote a version, and their cells.
inline constexpr std::array kAuthorColumns = {"created", "who", "actor", "operation", "commit", "tree", "job_url"};
Result<Row> author_cells(StateIndex& index, const state::Version& version);

// The note for a question whose address no state has.
void note_unknown_address(const Question& question, Answer& answer);

inline bool is_blank(const Message& cell) { return cell.is_string() && cell.get_ref<const std::string&>().empty(); }

}  // namespace tfkeep::index

#include "index/question.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/text.h"
#include "index/answers.h"
#include "secrets/scan/needles.h"

namespace tfkeep::index {
namespace {

struct KindOfQuestion {
  std::string_view name;
  Result<Answer> (*answer)(const Question&, Estate&);
  std::string_view text;  // What its `text` is, if it has one.
  bool has_addresses = false;
  bool covers_history = false;
  bool goes_state_by_state = false;
};

constexpr auto kKinds = std::to_array<KindOfQuestion>({
    {.name = "search", .answer = search_text, .text = "the text to search for", .goes_state_by_state = true},
    {.name = "secret",
     .answer = search_secret,
     .text = "the secret",
     .covers_history = true,
     .goes_state_by_state = true},
    {.name = "changes", .answer = recent_changes, .covers_history = true, .goes_state_by_state = true},
    {.name = "blame", .answer = blame, .has_addresses = true, .covers_history = true},
    {.name = "impact", .answer = impact, .has_addresses = true},
    {.name = "uses", .answer = uses, .has_addresses = true},
    {.name = "map", .answer = map_of_states},
    {.name = "secrets", .answer = all_secrets},
    {.name = "query", .answer = query, .text = "the query"},
});

Result<const KindOfQuestion*> kind_of(const Question& question) {
  const auto* const kind = std::ranges::find(kKinds, question.kind, &KindOfQuestion::name);
  if (kind != kKinds.end()) return kind;
  return fail(Code::kInvalid, "that is not a kind of question",
              "Use search, secret, blame, changes, impact, uses, query, secrets or map.");
}

std::vector<std::string> other_workspaces_of(const std::string& state, Estate& estate) {
  const auto stack_of = [](std::string_view name) { return name.substr(0, name.rfind('@')); };
  std::vector<std::string> names;
  for (const Member& member : estate.members()) {
    const Source& source = member.source();
    if (source.name != state && stack_of(source.name) == stack_of(state) && !source.is_hidden &&
        !source.has_only_history)
      names.push_back(source.name);
  }
  return names;
}

void put_in_order(Answer& answer) {
  if (!answer.newest_first_by.empty()) {
    std::ranges::stable_sort(answer.rows, std::greater(), [&](const Row& row) -> const Message& {
      return answer.cell(row, answer.newest_first_by);
    });
  }
  if (answer.rows.size() <= kMaxRows) return;
  answer.rows.resize(kMaxRows);
  answer.is_cut = true;
  answer.next.clear();
}

}  // namespace

const Message& Answer::cell(const Row& row, std::string_view column) const {
  static const Message kNothing;
  const auto at = static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin());
  return at < row.size() ? row[at] : kNothing;
}

void Answer::extend(Answer more) {
  rows.append_range(std::views::as_rvalue(more.rows));
  unread.append_range(more.unread);
  for (std::string& note : more.notes) {
    if (!std::ranges::contains(notes, note)) notes.push_back(std::move(note));
  }
  is_cut = is_cut || more.is_cut;
  next = more.next;
  states_left = more.states_left;
  put_in_order(*this);
}

Result<> check(const Question& question) {
  const KindOfQuestion& kind = *TRY(kind_of(question));
  if (!kind.text.empty() && trim(question.text).empty())
    return fail(Code::kInvalid, std::format("{} is empty", kind.text));
  if (question.text.size() > kMaxQuestionSize / 8)
    return fail(Code::kInvalid, std::format("{} is longer than the limit of 128 KiB", kind.text), "Give a part of it.");
  if (kind.name == "secret" && trim(question.text).size() < secrets::Needles::kShortestInText) {
    return fail(Code::kInvalid, "a secret of fewer than 4 bytes would be found everywhere by chance",
                "Look at where the secrets are instead: tfkeep secrets --all");
  }
  if (kind.has_addresses && (question.addresses.empty() || std::ranges::contains(question.addresses, "")))
    return fail(Code::kInvalid, "the address is empty", "Give one as the engine writes it, such as aws_vpc.main.");
  if (kind.name == "uses" && (question.state.empty() || question.or_any_state))
    return fail(Code::kInvalid, "this question is about one state", "Give `state`, and leave out `or_any_state`.");
  return {};
}

Result<Answer> ask(const Question& question, Estate& estate) {
  TRY(check(question));
  const KindOfQuestion& kind = *TRY(kind_of(question));
  const Member* const named = estate.find(question.state);
  if (!question.state.empty() && !question.or_any_state && (named == nullptr || named->source().is_hidden)) {
    return fail(Code::kNotFound, std::format("there is no state \"{}\" that you may read", question.state),
                "List them: tfkeep states");
  }
  const std::vector<std::string> siblings = other_workspaces_of(question.state, estate);
  estate.keep([&](const Source& source) {
    if (source.is_hidden && kind.name != "uses") return false;
    if (source.has_only_history && !kind.covers_history && !question.all_versions) return false;
    if (!kind.goes_state_by_state) return true;
    return source.name > question.after && (question.state.empty() || source.name == question.state);
  });
  Answer answer = TRY(kind.answer(question, estate));
  estate.report(answer);
  const auto is_siblings = [&](const Row& row) {
    return std::ranges::any_of(siblings, [&](const std::string& name) { return answer.cell(row, "state") == name; });
  };
  if (!siblings.empty() && std::ranges::none_of(answer.rows, is_siblings)) {
    answer.notes.push_back(std::format("this is about one workspace of its stack; --state can name another: {}",
                                       join_first(5, siblings, ", ")));
  }
  put_in_order(answer);
  return answer;
}

Result<Row> author_cells(StateIndex& index, const state::Version& version) {
  const engine::Origin origin = TRY(index.origin_of(version));
  return Row{format_time(version.created),
             version.who,
             origin.actor,
             version.operation,
             origin.commit,
             origin.tree,
             origin.job_url};
}

void note_unknown_address(const Question& question, Answer& answer) {
  const bool is_of_one = !question.state.empty() && !question.or_any_state;
  answer.is_address_unknown = true;
  answer.notes.push_back(
      std::format("{} that address; to look for it, run: tfkeep search TEXT",
                  is_of_one ? std::format("the state \"{}\" does not have", question.state) : "no state has"));
}

}  // namespace tfkeep::index

// The commands that ask every state a question.
#include "cli/ask/questions.h"

#include <unistd.h>

#include <format>

#include "base/text.h"
#include "cli/ask/answer_output.h"
#include "cli/command.h"
#include "cli/output.h"
#include "index/used_elsewhere.h"

namespace tfkeep::cli {
namespace {

using index::Answer;
using index::Question;

constexpr int kIncomplete = 3;

struct Layout {
  std::vector<std::string_view> columns;  // With none, it has them all.
  std::string_view if_empty;
  std::string_view hint_if_empty;
  bool as_csv = false;
};

Result<int> print_answer(const Asking& given, const Answer& answer, const Layout& layout) {
  if (answer.is_address_unknown && answer.is_complete()) return fail(Code::kNotFound, answer.notes.front());
  if (given.as_json || layout.as_csv) {
    TRY(print(given.as_json ? answer_as_json(answer) : answer_as_csv(answer)));
  } else if (answer.rows.empty()) {
    TRY(print(std::format("{}{}\n", layout.if_empty, answer.is_complete() ? "." : ", in what could be read.")));
  } else {
    TRY(print(layout.columns.empty() ? answer_as_table(answer) : answer_in_short(answer, layout.columns)));
  }
  Console& console = given.console();
  if (answer.rows.empty() && !layout.hint_if_empty.empty()) console.notice(std::string(layout.hint_if_empty));
  for (const std::string& note : answer.notes) console.notice(note);
  for (const Answer::Unread& one : answer.unread)
    console.warning(std::format("cannot read all of \"{}\": {}", one.state, one.reason));
  if (!answer.unread.empty()) {
    console.warning(std::format("this answer is incomplete, because of {}", counted(answer.unread.size(), "state")),
                    "To see what each needs, run: tfkeep doctor --all");
  }
  if (answer.is_cut)
    console.warning(std::format("this answer is cut short, at the limit of {} rows", index::kMaxRows),
                    "Narrow the question, as with --state NAME.");
  return answer.is_complete() ? 0 : kIncomplete;
}

Result<int> put(const Asking& given, Question question, const Layout& layout) {
  TRY(index::check(question));
  const Respondent respondent = TRY(respondent_for(given));
  question.or_any_state = !given.state && !question.addresses.empty();
  question.state = given.state.value_or(question.or_any_state ? respondent.own_state : "");
  return print_answer(given, TRY(respondent.ask(question)), layout);
}

struct Search : Asking {
  std::optional<std::string> sought =
      text({"TEXT", "any part of a value or an address, in any letter case; or a tag, as KEY or KEY=VALUE"});
  bool all_versions = flag({"--all-versions", "look in every version, and not only the current ones"});
  bool is_secret =
      flag({"--secret", "instead, read a secret from standard input or a prompt, and look for it in every version"});
};

Result<std::string> read_secret(Console& console) {
  if (::isatty(STDIN_FILENO) == 1) return std::string(TRY(console.ask_secret("The secret to look for: ")).expose());
  const std::string bytes = TRY(read_all(STDIN_FILENO, "standard input", index::kMaxQuestionSize));
  if (json::as_stored(bytes) != bytes)
    return fail(Code::kInvalid, "the secret is not UTF-8 text",
                "Save it as UTF-8. If it is binary, give it in base64.");
  return std::string(without_byte_order_mark(bytes));
}

Result<int> search(const Search& given) {
  if (given.is_secret && given.sought) {
    return fail(Code::kInvalid, "--secret takes no argument, because other users and your shell's history would see it",
                "Run `tfkeep search --secret`, and type it when asked. Or pipe it in.");
  }
  if (given.is_secret) {
    std::string secret = TRY(read_secret(given.console()));
    return put(
        given, {.kind = "secret", .text = std::move(secret)},
        {{"state", "versions", "current", "address", "path", "form"}, "The secret was not found in any version"});
  }
  if (!given.sought) return fail(Code::kInvalid, "there is nothing to search for", "Give some text, or --secret.");
  return put(given, {.kind = "search", .text = *given.sought, .all_versions = given.all_versions},
             {{"state", given.all_versions ? "versions" : "version", "address", "path", "value"},
              "Nothing was found",
              "secrets are masked; to look for one, run: tfkeep search --secret"});
}

struct OfAddress : Asking {
  std::string address =
      required({"ADDRESS", "a resource, a module or output.NAME; in this folder's state, or else in any"});
};

struct Blame : OfAddress {
  std::optional<std::string> path = text({"PATH", "one attribute, as in tags.Name"});
};

Result<int> blame(const Blame& given) {
  return put(given,
             {.kind = "blame",
              .addresses = {std::string(trim(given.address))},
              .path = std::string(trim(given.path.value_or("")))},
             {{"state", "version", "created", "by", "commit", "action", "address", "path", "before", "after"},
              "No version has changed it"});
}

Result<int> impact(const OfAddress& given) {
  return put(given, {.kind = "impact", .addresses = {std::string(trim(given.address))}},
             {{"state", "address", "via", "path", "on_state", "on_address"}, "Nothing depends on it"});
}

struct Changes : Asking {
  std::optional<std::string> since =
      text({"--since", "an age such as 7d, a date, or a time in RFC 3339 (default: 24h)", "WHEN"});
};

Result<int> changes(const Changes& given) {
  const std::string when(trim(given.since.value_or("24h")));
  const Result<Duration> age = parse_duration(when);
  const std::optional<Time> since =
      age ? given.host.clock->now() - *age : parse_time(when).or_else([&] { return parse_time(when + "T00:00:00Z"); });
  if (!since)
    return fail(Code::kInvalid, std::format("--since does not understand \"{}\"", when),
                "Write 24h, 7d, 2026-01-02 or 2026-01-02T03:04:05Z.");
  if (*since > given.host.clock->now())
    return fail(Code::kInvalid, std::format("\"{}\" is in the future", when), "A date means its start, in UTC.");
  return put(given, {.kind = "changes", .since = *since},
             {{"created", "state", "version", "by", "commit", "action", "address", "paths"}, "Nothing has changed"});
}

struct Query : Asking {
  std::string sql =
      required({"SQL", "one SELECT; - to read it from standard input; or managed-twice, providers, modules or tables"});
  bool as_csv = flag({"--csv", "print CSV"});
};

Result<int> query(const Query& given) {
  if (given.as_csv && given.as_json) return fail(Code::kInvalid, "give --csv or --json, not both");
  std::string sql = given.sql == "-" ? TRY(read_text_file("/dev/stdin")) : given.sql;
  return put(given, {.kind = "query", .text = std::move(sql)},
             {.if_empty = "The query gives no rows", .as_csv = given.as_csv});
}

// A plan's file lies in its stack's folder, or else its unit is named after that folder.
std::optional<Respondent> respondent_of_unit(const review::Unit& unit, Invocation given,
                                             std::optional<Error>& failure) {
  const Path here = given.working_directory;
  for (const Path& folder : {resolve(here, unit.name), resolve(here, Path(unit.file).parent_path())}) {
    // Several plans in one folder may be of several of its states.
    if (!path_exists(folder / ".") || (folder == here && !unit.name.empty() && unit.name != ".")) continue;
    given.working_directory = folder;
    Result<std::optional<Respondent>> found = given.project().and_then(respondent_of_folder);
    if (!found) failure = found.error();
    if (found && *found && !(*found)->own_state.empty()) return *std::move(found);
  }
  return std::nullopt;
}

}  // namespace

Result<int> list_all_secrets(const Asking& given) {
  return put(given, {.kind = "secrets"}, {{"since", "state", "address", "path", "shared_with"}, "No secret was found"});
}

bool is_engines_query(const engine::CommandLine& command_line) {
  const auto is_ours = [](const std::string& word) { return word == "--help" || word == "--csv" || word == "-"; };
  return command_line.command() == "query" && command_line.operands().empty() &&
         std::ranges::none_of(command_line.words(), is_ours);
}

void add_uses_elsewhere(review::Report& report, const Invocation& given, const std::string& lone_file) {
  for (const review::Unit& unit : report.units.empty() ? std::vector{review::Unit{.file = lone_file}} : report.units) {
    index::add_uses_elsewhere(report, unit.name, [&](Question question) -> Result<Answer> {
      std::optional<Error> failure;
      const std::optional<Respondent> respondent = respondent_of_unit(unit, given, failure);
      if (!respondent) return failure ? Result<Answer>(std::unexpect, *failure) : Answer();
      question.state = respondent->own_state;
      return respondent->ask(question);
    });
  }
}

std::vector<Command> question_commands() {
  return {
      command("search", "Find an id, an address, a tag or a leaked secret in every state", search),
      command("blame", "List the versions that changed a resource, and who wrote them", blame),
      command("changes", "List what has lately changed in any state, and who did it", changes),
      command("impact", "List what depends on a resource, in every state", impact),
      command("query", "Ask every state a question in SQL", query),
  };
}

}  // namespace tfkeep::cli

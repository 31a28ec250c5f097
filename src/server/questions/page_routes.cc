// The console's pages that ask every workspace a question.
#include <ranges>

#include "base/text.h"
#include "json/writer.h"
#include "review/diff/excerpt.h"
#include "server/questions/question_routes.h"
#include "server/web/console/console.h"
#include "server/web/console/shown_value.h"
#include "server/web/html/graph.h"

namespace tfkeep::server {
namespace {

using console::asked;

// What answer.html shows. Each row has its cells by name, and in order.
Result<Message> describe_answer(const Call& call, const index::Question& question,
                                const std::string& parameter = "page") {
  const Result<index::Answer> answer = call.services.indexes.ask(call.asker(), question);
  if (failed_with(answer, Code::kInvalid))
    return Message{{"problem", answer.error().message}, {"hint", answer.error().hint}};
  TRY(answer.transform([](const index::Answer&) {}));
  const auto describe = [&](std::size_t at) {
    Message row = {{"cells", Message::array()}};
    for (const auto& [column, cell] : std::views::zip(answer->columns, answer->rows[at])) {
      const std::string text = cell.is_string() ? cell.get<std::string>() : json::to_text(cell);
      row["cells"].push_back(cell.is_null() ? "" : review::shortened(text));
      if (question.kind != "query") row[column] = cell.is_string() ? row["cells"].back() : cell;
      if (question.kind != "query" && (column.ends_with("address") || column == "job_url")) row[column] = cell;
    }
    return row;
  };
  auto list = TRY(console::paged(call, answer->rows.size(), describe, parameter));
  return Message{{"problem", ""},
                 {"columns", answer->columns},
                 {"list", std::move(list)},
                 {"unread", answer->unread},
                 {"is_cut", answer->is_cut},
                 {"notes", question.addresses.empty() ? answer->notes : std::vector<std::string>()}};
}

Result<Response> show_answer(const Call& call, std::string_view page, const index::Question& question,
                             Message data = Message::object()) {
  data["answer"] = TRY(describe_answer(call, question));
  return console::show(call, page, std::move(data));
}

Result<Response> search_page(Call& call) {
  constexpr std::size_t kMostNames = 20;
  const std::string text = asked(call, "q");
  Message data = {{"names", Message::array()}};
  if (text.empty()) return console::show(call, "search", data);
  for (const Catalog::Listing listing = TRY(call.services.catalog.list(call.organization.name));
       const auto& one : *listing) {
    const bool is_found = call.rights.in(one->place()) >= Role::kOutputs && console::mentions(one->name, text);
    if (is_found && data["names"].size() < kMostNames) data["names"].push_back(one->name);
  }
  return show_answer(call, "search", {.kind = "search", .text = text, .all_versions = asked(call, "all") == "true"},
                     data);
}

Result<Response> ask_for_secret(Call& call) { return console::show(call, "leak", Message::object()); }

// A POST, so that the secret is in no URL.
Result<Response> leak_page(Call& call) {
  std::string secret = net::parse_form(call.request.body)["secret"];
  std::erase(secret, '\r');  // A browser sends each line break as CRLF.
  return show_answer(call, "leak", {.kind = "secret", .text = std::move(secret)});
}

Result<Response> changes_page(Call& call) {
  const Duration age = TRY(parse_duration(asked(call, "since").empty() ? "24h" : asked(call, "since")));
  return show_answer(call, "changes", {.kind = "changes", .since = call.services.clock.now() - age});
}

Result<Response> secrets_page(Call& call) { return show_answer(call, "secrets", {.kind = "secrets"}); }

Result<Response> query_page(Call& call) {
  Message data = {{"saved", Message::array()}};
  for (const index::SavedQuery& one : index::saved_queries())
    data["saved"].push_back({{"name", one.name}, {"summary", one.summary}});
  if (asked(call, "sql").empty()) return console::show(call, "query", data);
  return show_answer(call, "query", {.kind = "query", .text = asked(call, "sql")}, data);
}

Result<Response> map_page(Call& call) {
  const index::Answer answer = TRY(call.services.indexes.ask(call.asker(), {.kind = "map"}));
  console::Dependencies all;
  for (const index::Row& row : answer.rows) {
    all[row[0].get<std::string>()].insert(row[1].get<std::string>());
    all.try_emplace(row[1].get<std::string>());
  }
  const std::string focus = all.contains(asked(call, "focus")) ? asked(call, "focus") : "";
  Message links = Message::array();
  for (const index::Row& row : answer.rows) {
    if (focus.empty() || row[0] == focus || row[1] == focus)
      links.push_back({{"state", row[0]}, {"needs", row[1]}, {"via", row[2]}});
  }
  return console::show(call, "map",
                       {{"picture", console::draw(all, focus)},
                        {"total", all.size()},
                        {"focus", focus},
                        {"answer",
                         {{"problem", ""},
                          {"list", console::paged(call, links)},
                          {"unread", answer.unread},
                          {"is_cut", answer.is_cut},
                          {"notes", answer.notes}}}});
}

Result<Response> resource_page(Call& call) {
  const std::string address = asked(call, "address");
  index::Question question{.kind = "blame", .addresses = {address}, .state = call.access.workspace.name};
  TRY(index::check(question));
  Message data = {{"tab", "resources"}, {"address", address}};
  data["history"] = TRY(describe_answer(call, question));
  question.kind = "impact";
  data["dependents"] = TRY(describe_answer(call, question, "dependents"));

  const index::Facts facts = TRY(TRY(call.services.indexes.open(call.access.workspace)).facts());
  data["is_current"] = !facts.objects_at(address).empty();
  std::vector<index::Facts::Attribute> attributes;
  for (const index::Facts::Object& object : facts.objects_at(address))
    attributes.append_range(facts.attributes_of(object));
  const auto describe = [&](std::size_t at) {
    return Message{{"name", facts.text(attributes[at].path)},
                   {"value", console::shown_value(json::quote(facts.text(attributes[at].value)), {})}};
  };
  data["attributes"] = TRY(console::paged(call, attributes.size(), describe, "attributes"));
  return console::show_in_workspace(call, "resource", std::move(data));
}

}  // namespace

std::vector<Route> question_pages() {
  return {
      {"GET", "/find/{org}", kMember, search_page},
      {"GET", "/find/{org}/leak", kMember, ask_for_secret},
      {"POST", "/find/{org}/leak", kMember, leak_page, {.max_body = index::kMaxQuestionSize}},
      {"GET", "/find/{org}/changes", kMember, changes_page},
      {"GET", "/find/{org}/secrets", kMember, secrets_page},
      {"GET", "/find/{org}/query", kMember, query_page},
      {"GET", "/find/{org}/map", kMember, map_page},
      {"GET", "/app/{org}/{name}/resource", with_role(Role::kRead), resource_page},
  };
}

}  // namespace tfkeep::server

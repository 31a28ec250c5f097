#include "index/used_elsewhere.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "base/text.h"

namespace tfkeep::index {
namespace {

using review::Action;

struct Loss {
  const review::Entry* entry = nullptr;
  bool is_output = false;
  std::vector<std::string> users;
};

// By the address that the state has for it.
std::map<std::string, Loss> losses_in(const review::Report& report, std::string_view unit) {
  std::map<std::string, Loss> losses;
  for (const review::Entry& entry : report.resources) {
    const bool is_lost = entry.action == Action::kDelete || entry.action == Action::kReplace;
    if (entry.unit == unit && is_lost && entry.deposed.empty())
      losses[entry.previous_address.empty() ? entry.address : entry.previous_address] = {&entry};
  }
  for (const review::Entry& entry : report.outputs) {
    if (entry.unit == unit && entry.action == Action::kDelete) losses["output." + entry.address] = {&entry, true};
  }
  return losses;
}

review::Finding risk_of(const Loss& loss) {
  const review::Entry& entry = *loss.entry;
  const std::string prefix = loss.is_output ? "output." : "";
  std::string_view change = entry.action == Action::kReplace ? "is replaced" : "is destroyed";
  if (loss.is_output) change = "is removed";
  return {.rule = "used-elsewhere",
          .address = prefix + entry.address,
          .family = prefix + entry.family,
          .reason = std::format("{}, but {}", change, join_first(5, loss.users, "; ")),
          .fix = entry.action == Action::kReplace ? "Plan and apply those stacks after this one."
                                                  : "Change those stacks first.",
          .unit = entry.unit};
}

}  // namespace

void add_uses_elsewhere(review::Report& report, std::string_view unit,
                        const std::function<Result<Answer>(Question)>& ask) {
  std::map<std::string, Loss> losses = losses_in(report, unit);
  if (losses.empty()) return;
  const auto note = [&](std::string text) {
    if (!std::ranges::contains(report.notes, text)) report.notes.push_back(std::move(text));
  };
  const Result<Answer> answer = ask({.kind = "uses", .addresses = {std::from_range, losses | std::views::keys}});
  if (!answer) {
    note(std::format("Whether other states use what this plan removes is not known: {}.", answer.error().message));
    return;
  }
  for (const Row& row : answer->rows) {
    const auto text = [&](std::string_view column) {
      const Message& cell = answer->cell(row, column);
      return cell.is_string() ? cell.get<std::string>() : "";
    };
    const auto loss = losses.find(text("used"));
    if (loss == losses.end()) continue;
    loss->second.users.push_back(text("state").empty()
                                     ? "a workspace that you may not read uses it"
                                     : std::format("{} in {} {}", text("address"), text("state"), text("via")));
  }
  for (const Loss& loss : losses | std::views::values) {
    if (!loss.users.empty()) report.risks.push_back(risk_of(loss));
  }
  if (answer->is_cut) note("Other states use so much of what this plan removes that not all of it is listed.");
  std::vector<std::string> unread;
  for (const Answer::Unread& one : answer->unread)
    unread.push_back(one.state.empty() ? "one that you may not read" : one.state);
  if (!unread.empty())
    note(std::format("These states could not be opened, and may use what this plan removes: {}.",
                     join_first(5, unread, ", ")));
}

}  // namespace tfkeep::index

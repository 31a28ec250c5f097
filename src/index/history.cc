// What changed, when, and who did it?
#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "index/answers.h"
#include "json/reader.h"
#include "tfstate/mask.h"

namespace tfkeep::index {
namespace {

using review::ChangeKind;
using review::ObjectChange;

constexpr std::string_view kMoved = "(address)";  // Stands for a path in the row of a move.

std::string_view action_of(const ObjectChange& change, const Step& step) {
  if (change.kind == ChangeKind::kAdd) return step.follows_gap ? "existed" : "added";
  if (change.kind == ChangeKind::kRemove) return "removed";
  return change.previous_address.empty() ? "changed" : "moved";
}

bool holds_later_secret(json::Value value, StateIndex& index) {
  if (!value.is_container()) return index.later_secrets().are_in(value.text());
  return std::ranges::any_of(value, [&](json::Value child) {
    return index.later_secrets().are_in(child.key()) || holds_later_secret(child, index);
  });
}

// An address or a path, whose keys may be secrets.
std::string_view place_shown(std::string_view place, StateIndex& index) {
  return place.find_first_of(".[") != std::string_view::npos && index.later_secrets().are_in(place) ? tfstate::kHidden
                                                                                                    : place;
}

std::string_view address_shown(std::string_view address, StateIndex& index) {
  return address.contains('"') ? place_shown(address, index) : address;
}

// A string is given without its quotes, as `search` gives it.
Message cell_of_json(const std::optional<std::string>& json, StateIndex& index) {
  if (!json || json == "null") return nullptr;
  const Result<json::Document> document = json::Document::parse(*json);
  if (!document || holds_later_secret(document->root(), index)) return tfstate::kHidden;
  return document->root().is(json::Kind::kString) ? document->root().text() : *json;
}

// From what to what, by path.
using Edits = std::vector<std::array<Message, 3>>;

// For a path that `diff` names no change at: the object is new or gone, a value around it is, or it is only a copy.
Edits edits_of_rows(const Step& step, const ObjectChange& change, std::string_view path, StateIndex& index) {
  struct Side {
    Message value;
    Digest digest = 0;
  };
  std::map<std::string_view, std::array<Side, 2>> sides;
  const auto add = [&](const Facts& facts, std::string_view address, std::size_t side) {
    const auto is_wanted = [&](Facts::Text at) {
      return is_within(facts.text(at), path) || is_within(path, facts.text(at));
    };
    for (const Facts::Object& object : facts.objects_at(address)) {
      for (const auto [at, value] : facts.attributes_of(object)) {
        if (is_wanted(at)) sides[facts.text(at)].at(side) = {facts.text(value), digest_of(facts.text(value))};
      }
      for (const Facts::Secret& secret : facts.secrets_of(object) | std::views::reverse) {
        if (is_wanted(secret.path)) sides[facts.text(secret.path)].at(side).digest = secret.digest;
      }
    }
  };
  if (change.kind != ChangeKind::kAdd)
    add(step.gone, change.previous_address.empty() ? change.address : change.previous_address, 0);
  if (change.kind != ChangeKind::kRemove) add(step.came, change.address, 1);
  const auto shown = [&](const Message& value) {
    return value.is_string() && index.later_secrets().are_in(value.get<std::string>()) ? Message(tfstate::kHidden)
                                                                                       : value;
  };
  Edits edits;
  for (const auto& [at, both] : sides) {
    if (both[0].digest != both[1].digest) edits.push_back({at, shown(both[0].value), shown(both[1].value)});
  }
  return edits;
}

Edits edits_of(const Step& step, const ObjectChange& change, const std::string& path, StateIndex& index) {
  Edits edits;
  for (const review::ValueChange& one : change.values) {
    if (is_within(one.path, path) || is_within(one.label, path))
      edits.push_back({one.label, cell_of_json(one.before, index), cell_of_json(one.after, index)});
  }
  const bool is_output = change.address.starts_with("output.") && change.kind != ChangeKind::kChange;
  if (edits.empty() && (!path.empty() || is_output)) edits = edits_of_rows(step, change, path, index);
  if (edits.empty() && path.empty() && change.kind != ChangeKind::kChange) edits.push_back({"", nullptr, nullptr});
  if (!change.previous_address.empty())
    edits.insert(edits.begin(),
                 {kMoved, address_shown(change.previous_address, index), address_shown(change.address, index)});
  return edits;
}

// Follows the objects that an address names back through their moves.
class Lineage {
 public:
  Lineage(std::string address, const Facts& current) : address_(std::move(address)) {
    has_met_ = std::ranges::any_of(current.objects(), [&](const auto& one) { return is_on(current.address_of(one)); });
  }

  bool is_on(std::string_view address) const {
    return earlier_.contains(address) || (is_within(address, address_) && !others_.contains(address));
  }
  bool concerns(const ObjectChange& change) const {
    // One that is asked for by its old address has its history too.
    return is_on(change.address) || (!change.previous_address.empty() && !has_met_ && is_on(change.previous_address));
  }

  // From now on, addresses are those from before `step`.
  void pass(const Step& step) {
    std::vector<const ObjectChange*> ours;
    for (const ObjectChange& change : step.changes) {
      if (concerns(change)) ours.push_back(&change);
    }
    has_met_ = has_met_ || !ours.empty();
    std::erase_if(ours, [](const ObjectChange* change) { return change->previous_address.empty(); });
    for (const ObjectChange* const move : ours) {
      earlier_.erase(move->address);
      others_.insert(move->address);
    }
    for (const ObjectChange* const move : ours) earlier_.insert(move->previous_address);
  }

 private:
  std::string address_;
  std::set<std::string, std::less<>> earlier_;
  std::set<std::string, std::less<>> others_;  // Whatever had one of these before the move is another resource.
  bool has_met_ = false;
};

}  // namespace

Result<Answer> blame(const Question& question, Estate& estate) {
  Answer answer{.columns = {"state", "version", "action", "address", "path", "before", "after"}};
  answer.columns.append_range(kAuthorColumns);
  std::atomic<bool> is_known = false;
  const auto trace = [&](Member& member, Estate::Rows& rows) -> Result<> {
    StateIndex& index = *TRY(member.index());
    Lineage lineage(question.addresses.front(), TRY(index.facts()));
    return index.go_back([&](const state::Version& version, const Step& step) -> Result<bool> {
      std::optional<Row> author;
      for (const ObjectChange& change : step.changes) {
        if (!lineage.concerns(change)) continue;
        is_known = true;
        for (auto& [path, before, after] : edits_of(step, change, question.path, index)) {
          if (!author) author = TRY(author_cells(index, version));
          rows.push_back({member.name(), version.number, action_of(change, step), address_shown(change.address, index),
                          place_shown(path.get<std::string>(), index), before, after});
          rows.back().append_range(*author);
        }
      }
      lineage.pass(step);
      return rows.size() <= kMaxRows;
    });
  };
  Member* const named = estate.find(question.state);
  if (named != nullptr) Estate::for_one(*named, [&](Member& member) { return trace(member, answer.rows); });
  if (!is_known && (question.state.empty() || question.or_any_state)) estate.gather(answer, trace);
  if (!is_known) note_unknown_address(question, answer);
  const auto is_move = [&](const Row& row) { return answer.cell(row, "path") == kMoved; };
  if (is_known && !question.path.empty() && std::ranges::all_of(answer.rows, is_move))
    answer.notes.emplace_back("it has never had a value at that path");
  return answer;
}

Result<Answer> recent_changes(const Question& question, Estate& estate) {
  Answer answer{.columns = {"state", "version", "action", "address", "paths"}, .newest_first_by = "created"};
  answer.columns.append_range(kAuthorColumns);
  const auto list = [&](Member& member, Estate::Rows& rows) -> Result<> {
    StateIndex& index = *TRY(member.index());
    const auto add = [&](const state::Version& version, const Step& step) -> Result<bool> {
      const Row author = TRY(author_cells(index, version));
      for (const ObjectChange& change : step.changes) {
        std::vector<std::string> paths;
        if (!change.previous_address.empty())
          paths.push_back(std::format("(was {})", address_shown(change.previous_address, index)));
        for (const review::ValueChange& value : change.values) {
          const std::string_view label = place_shown(value.label, index);
          if (paths.empty() || paths.back() != label) paths.emplace_back(label);
        }
        if (paths.empty() && change.kind == ChangeKind::kChange) continue;
        rows.push_back({member.name(), version.number, action_of(change, step), address_shown(change.address, index),
                        join_first(10, paths, ", ")});
        rows.back().append_range(author);
      }
      return rows.size() <= kMaxRows;
    };
    return index.go_back(add, question.since);
  };
  estate.gather(answer, list, /*may_pause=*/true);
  return answer;
}

}  // namespace tfkeep::index

#pragma once

#include <algorithm>
#include <format>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "index/estate.h"
#include "state/state_testing.h"

namespace tfkeep::index {

// One instance, as a state has it. `address` is [data.]TYPE.NAME[[INDEX]], and ' stands for " in the rest.
inline std::string instance(std::string_view address, std::string_view attributes, std::string_view more = "") {
  const bool is_data = take(address, "data.");
  const std::size_t key = std::min(address.find('['), address.size());
  const std::vector<std::string_view> words = split(address.substr(0, key), '.');
  const std::string index =
      key == address.size() ? "" : std::format("'index_key':{},", address.substr(key + 1, address.size() - key - 2));
  return std::format(
      "{{'mode':'{}','type':'{}','name':'{}','provider':'provider[\\'example.com/acme/aws\\']',"
      "'instances':[{{{}'attributes':{{{}}}{}{}}}]}}",
      is_data ? "data" : "managed", words.at(0), words.at(1), index, attributes, more.empty() ? "" : ",", more);
}

inline std::string sensitive(std::string_view name) {
  return std::format("'sensitive_attributes':[[{{'type':'get_attr','value':'{}'}}]]", name);
}

inline std::string state_with(const std::vector<std::string>& instances, std::string_view outputs = "") {
  std::string text = std::format("{{'version':4,'serial':1,'lineage':'one','outputs':{{{}}},'resources':[{}]}}",
                                 outputs, join(instances, ","));
  std::ranges::replace(text, '\'', '"');
  return text;
}

// States in one store, to which questions can be put.
class EstateTest : public state::StateTest {
 protected:
  state::Version write(const std::string& name, const std::vector<std::string>& instances,
                       std::string_view outputs = "") {
    clock.sleep(1h);
    if (!must(state::peek_head(store, name))) create(name);
    return must(opened(name).commit(state_with(instances, outputs), {.operation = "apply", .who = "ada"}));
  }
  state::State opened(const std::string& name) { return must(state::State::open(context(store), name)); }

  Result<Answer> try_to_ask(const Question& question) {
    std::vector<Source> sources;
    for (const state::Head& head : must(state::list_heads(store))) {
      const auto open_it = [this, name = head.name] {
        return StateIndex::of(std::make_shared<state::State>(opened(name)), {.masker = masker});
      };
      sources.push_back({.name = head.name, .open = open_it, .is_hidden = head.name.starts_with("hidden")});
    }
    Estate estate(std::move(sources), options);
    return ask(question, estate);
  }

  // These columns of each row, with spaces between them. With none, it has them all.
  static std::vector<std::string> rows_of(const Answer& answer, std::vector<std::string> columns = {}) {
    if (columns.empty()) columns = answer.columns;
    std::vector<std::string> rows;
    for (const Row& row : answer.rows) {
      std::vector<std::string> cells;
      for (const std::string& column : columns) {
        const Message& cell = answer.cell(row, column);
        cells.push_back(cell.is_string() ? cell.get<std::string>() : json::to_text(cell));
      }
      rows.emplace_back(trim(join(cells, " ")));
    }
    return rows;
  }

  // Asks twice, so that both a new index and a stored one must give the whole answer.
  std::vector<std::string> rows(const Question& question, const std::vector<std::string>& columns = {}) {
    const Answer answer = must(try_to_ask(question));
    EXPECT_TRUE(answer.is_complete()) << json::to_text(answer);
    EXPECT_EQ(Message(must(try_to_ask(question))), Message(answer));
    return rows_of(answer, columns);
  }
  std::vector<std::string> search(std::string text, bool all_versions = false) {
    return rows({.kind = "search", .text = std::move(text), .all_versions = all_versions});
  }

  std::vector<std::string> index_keys() {
    std::vector<std::string> keys = must(store.blobs->list("states/app/"));
    std::erase_if(keys, [](const std::string& key) { return !key.contains("/index-"); });
    return keys;
  }

  std::shared_ptr<secrets::Masker> masker;
  Estate::Options options;
};

}  // namespace tfkeep::index

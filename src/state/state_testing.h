#pragma once

#include <format>
#include <map>
#include <string>

#include "base/base_testing.h"
#include "state/state.h"
#include "store/store_testing.h"

namespace tfkeep::state {

// The smallest state that an engine accepts.
inline std::string state_file(int serial, std::string_view lineage = "one") {
  return std::format(R"({{"version":4,"serial":{},"lineage":"{}","outputs":{{}},"resources":[]}})", serial, lineage);
}

// A store in memory with a state "app" in it, and a key that opens it.
class StateTest : public testing::Test {
 protected:
  Context context(const store::Store& through) { return {.store = through, .keychain = &keychain, .clock = &clock}; }
  State create(const std::string& name) {
    return must(State::create(context(store), name, tfstate::ViewMode::kOutline, {identity.recipient().to_string()}));
  }
  State open(const store::Store& through) { return must(State::open(context(through), "app")); }

  Version commit(int serial) { return must(state.commit(state_file(serial), {})); }
  std::string current() { return must(state.read_current()).value().bytes; }
  std::optional<Lock> lock() { return must(state.head()).lock; }

  // Every head, and all else of "app".
  std::map<std::string, std::string> everything() {
    std::map<std::string, std::string> all;
    for (const char* folder : {"heads/", "versions/app/"}) {
      for (const store::Record& record : must(store.records->list(folder))) all[record.key] = record.value;
    }
    for (const std::string& key : must(store.blobs->list("states/app/")))
      all[key] = must(store.blobs->get(key)).value();
    return all;
  }

  void overwrite(const std::string& key, std::string_view value) { must(store::overwrite(*store.records, key, value)); }

  FakeClock clock;
  FakeConsole console;
  crypto::Identity identity = crypto::Identity::generate();
  Environment environment{{"TFKEEP_AGE_KEY", std::string(identity.to_secret().expose())}};
  keys::Keychain keychain{environment, console};
  store::Store store = store::memory_store();
  State state = create("app");
};

}  // namespace tfkeep::state

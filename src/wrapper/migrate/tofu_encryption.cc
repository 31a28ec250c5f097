#include "wrapper/migrate/tofu_encryption.h"

#include "os/memory_file.h"
#include "protocol/backend/loopback.h"
#include "tfstate/document.h"

namespace tfkeep::wrapper {
namespace {

// A backend that only remembers what it is given.
class Catcher final : public backend::Endpoint {
 public:
  Result<std::optional<std::string>> read() override { return caught; }
  Result<> write(std::string bytes, const std::string& /*lock_id*/) override {
    caught = std::move(bytes);
    return {};
  }
  Result<state::Lock> lock(const state::Lock& wanted) override { return wanted; }
  Result<> unlock(const std::optional<std::string>& /*lock_id*/) override { return {}; }

  std::optional<std::string> caught;
};

// The first push to an empty backend gives the state a new lineage. The second puts the old one back.
Result<> push_to(Catcher& catcher, const Project& project, const engine::CommandLine& global,
                 const std::string& pulled) {
  const Environment& environment = project.host().environment;
  const Path data = engine::data_directory("", environment) / "tfkeep" / "%encrypting";
  TRY(engine::mirror_data_folder(engine::data_directory(project.working_directory(), environment),
                                 project.working_directory() / data, "http", Message::object()));
  const os::MemoryFile file = TRY(os::MemoryFile::create(pulled));
  for (const char* force : {"-force=false", "-force=true"}) {
    std::unique_ptr<backend::Loopback> backend = TRY(backend::Loopback::start(catcher, {}));
    TRY(ask_engine(project, global.with({"state", "push", force, file.path()}), [&](os::Command& command) {
      backend->configure(command.environment);
      command.environment.set("TF_DATA_DIR", data);
      command.environment.set("TF_WORKSPACE", std::string(engine::kDefaultWorkspace));
    }));
    backend.reset();
    if (!catcher.caught) break;
  }
  return remove_tree(project.working_directory() / data);
}

}  // namespace

Result<std::string> as_the_engine_stores_it(const Project& project, const engine::CommandLine& global,
                                            const OldStates& old, const std::string& pulled) {
  if (!old.backend || !TRY(engine::has_encryption(project.working_directory(), project.host().environment)))
    return pulled;
  Catcher catcher;
  TRY(without_backend_file(project, [&] { return push_to(catcher, project, global, pulled); }));
  if (catcher.caught && !tfstate::is_encrypted(*catcher.caught)) return pulled;  // Only its plans are.
  if (catcher.caught && tfstate::read_stamp(*catcher.caught).lineage == tfstate::read_stamp(pulled).lineage)
    return *catcher.caught;
  return fail(Code::kFailed, "tofu did not encrypt the state again",
              "Download the state from the old backend as it is stored there, and run: tfkeep migrate FILE");
}

}  // namespace tfkeep::wrapper

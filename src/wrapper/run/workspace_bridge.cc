#include "wrapper/run/workspace_bridge.h"

#include "engine/cli_config.h"
#include "engine/folder.h"
#include "json/message.h"
#include "protocol/backend/remote_backend.h"

namespace tfkeep::wrapper {
namespace {

constexpr std::string_view kOurFolder = "tfkeep";

}  // namespace

Result<os::MemoryFile> bridge_to_workspace(const Project& project, std::string_view api_url, os::Command& command) {
  Environment& environment = command.environment;
  const Path real = engine::data_directory(project.working_directory(), environment);
  const Path ours = engine::data_directory("", environment) / kOurFolder / project.workspace();
  const Path whole = project.working_directory() / ours;
  if (Result<> mirrored =
          engine::mirror_data_folder(real, whole, "remote", backend::RemoteBackend::settings_for(project.workspace()));
      !mirrored) {
    return fail(mirrored.error().code, mirrored.error().message, "Run: " + project.how_to_run("init"));
  }
  TRY(write_file(whole / engine::kSelectionFile, project.workspace(), {.durable = false}));
  os::MemoryFile config = TRY(os::MemoryFile::create(TRY(engine::cli_config(command.program, environment)) +
                                                     backend::RemoteBackend::host_block(api_url)));
  environment.set("TF_DATA_DIR", ours);
  environment.set("TF_CLI_CONFIG_FILE", config.path());
  return config;
}

}  // namespace tfkeep::wrapper

#include "wrapper/run/workspace_bridge.h"

#include <unistd.h>

#include "engine/cli_config.h"
#include "engine/folder.h"
#include "json/message.h"
#include "protocol/backend/remote_backend.h"

namespace tfkeep::wrapper {
namespace {

constexpr std::string_view kOurFolder = "tfkeep";

Result<> mirror_data_folder(const Path& real, const Path& ours, const std::string& workspace) {
  Message record = json::parse_message(read_file(real / engine::kLocalStateFile).value_or(""));
  if (!record.contains("backend") || !record["backend"].is_object()) {
    return fail(Code::kInvalid, "this folder is not initialised", "Run: tfkeep init");
  }
  record["backend"]["type"] = "remote";
  record["backend"]["config"] = backend::RemoteBackend::settings_for(workspace);
  TRY(write_file(ours / engine::kLocalStateFile, json::to_text(record), {.durable = false}));
  TRY(write_file(ours / engine::kSelectionFile, workspace, {.durable = false}));
  for (const Path& entry : TRY(list_directory(real))) {
    const Path name = entry.filename();
    if (name != kOurFolder && ::symlink(("../.." / name).c_str(), (ours / name).c_str()) != 0 && errno != EEXIST) {
      return fail_errno("link", ours / name);
    }
  }
  return {};
}

}  // namespace

Result<os::MemoryFile> bridge_to_workspace(const Project& project, std::string_view api_url, os::Command& command) {
  Environment& environment = command.environment;
  const Path real = engine::data_directory(project.working_directory(), environment);
  const Path ours = engine::data_directory("", environment) / kOurFolder / project.workspace();
  if (Result<> mirrored = mirror_data_folder(real, project.working_directory() / ours, project.workspace());
      !mirrored) {
    return fail(mirrored.error().code, mirrored.error().message, "Run: " + project.how_to_run("init"));
  }
  os::MemoryFile config = TRY(os::MemoryFile::create(TRY(engine::cli_config(command.program, environment)) +
                                                     backend::RemoteBackend::host_block(api_url)));
  environment.set("TF_DATA_DIR", ours);
  environment.set("TF_CLI_CONFIG_FILE", config.path());
  return config;
}

}  // namespace tfkeep::wrapper

#include "wrapper/fence/backend_client.h"

#include "base/text.h"
#include "crypto/digest.h"
#include "os/memory_file.h"
#include "tfstate/document.h"
#include "wrapper/project/guards.h"
#include "wrapper/run/run.h"

namespace tfkeep::wrapper {
namespace {

// In HCL's JSON syntax, a block that is not there must be left out.
Message without_nulls(const Message& settings) {
  Message kept = Message::object();
  for (const auto& [name, value] : settings.items()) {
    if (!value.is_null()) kept[name] = value.is_object() ? without_nulls(value) : value;
  }
  return kept;
}

Result<std::string> configuration_for(const Project& project, BackendSettings backend) {
  const std::optional<engine::Backend> own = TRY(other_backend(project));
  if (own && own->type == backend.type && backend.settings == engine::without_credentials(backend.settings))
    engine::restore_credentials(backend.settings, own->settings);
  // A stored address would win over a variable that has the same one with a password in it.
  engine::restore_credentials(backend.settings, engine::settings_in(backend.type, project.host().environment));
  if (backend.type == "local") {
    for (Message& path : backend.settings) path = resolve(project.folder(), path.get<std::string>()).string();
  }
  const Message block = {{backend.type, backend.settings}};
  return json::to_text({{"terraform", backend.type == "cloud" ? block : Message{{"backend", block}}}});
}

}  // namespace

Result<BackendSettings> BackendSettings::recorded_in(const Project& project) {
  const Environment& environment = project.host().environment;
  Message record = engine::backend_record(engine::data_directory(project.working_directory(), environment));
  if (!record["type"].is_string() || !record["config"].is_object())
    return fail(Code::kFailed, "the engine's `init` has recorded no backend", "Run the engine's own `init` here.");
  BackendSettings backend{.type = record["type"], .settings = std::move(record["config"])};
  for (const auto& [name, value] : engine::settings_in(backend.type, environment)) {
    // An endpoint is only a way to reach the state.
    if (name != "endpoint" && backend.settings.contains(name) && backend.settings[name].is_null())
      backend.settings[name] = value.value_or("");
  }
  backend.settings = without_nulls(backend.settings);
  if (backend.type != "local") return backend;
  for (const auto& [name, otherwise] :
       {std::pair("path", engine::kLocalStateFile), std::pair("workspace_dir", engine::kLocalWorkspacesFolder)}) {
    const Path path = resolve(project.working_directory(), backend.settings.value(name, std::string(otherwise)));
    backend.settings[name] = path.lexically_relative(project.folder()).string();
  }
  return backend;
}

engine::Place BackendSettings::place_of(const std::string& workspace, const Project& project) const {
  return engine::Place::of(type, attributes(), workspace, project.folder());
}

std::vector<std::string> parse_workspace_list(std::string_view listed) {
  std::vector<std::string> names;
  for (const std::string_view line : split(listed, '\n')) {
    const bool is_entry = (line.starts_with("* ") || line.starts_with("  ")) && !trim(line.substr(2)).contains(' ');
    if (is_entry) names.emplace_back(trim(line.substr(2)));
  }
  return names;
}

std::string written_state(std::string pulled) {
  if (trim(pulled).empty() || tfstate::read_stamp(pulled).lineage == "") pulled.clear();
  return pulled;
}

Result<BackendClient> BackendClient::open(const Project& project, BackendSettings backend,
                                          const std::string& workspace) {
  BackendClient client;
  client.engine_ = TRY(engine_command(project, engine::CommandLine({})));
  Environment& environment = client.engine_.environment;
  environment.unset_prefix("TF_CLI_ARGS");
  for (const char* name : {"TF_DATA_DIR", "TF_ENCRYPTION"}) environment.unset(name);

  const Path folder = resolve(environment.get("TMPDIR").value_or("/tmp"), "tfkeep-backend-" + crypto::random_hex(8));
  client.folder_ = {new Path(folder), [](const Path* path) {
                      best_effort(remove_tree(*path));  // It holds no state.
                      delete path;
                    }};
  TRY(make_directories(folder / "plugins"));
  TRY(write_file(folder / "main.tf.json", TRY(configuration_for(project, backend)), {.durable = false}));
  client.backend_ = std::move(backend);
  // It fails for want of the state's providers, but only once it has recorded the backend.
  const Result<std::string> initialised = client.ask({"init", "-input=false", "-plugin-dir=plugins"}, workspace);
  if (!engine::initialised_backend(folder, environment)) TRY(initialised);
  return client;
}

Result<std::string> BackendClient::ask(std::vector<std::string> words, const std::string& workspace) const {
  const os::MemoryFile errors = TRY(os::MemoryFile::create());
  const std::string action = words[0] == "init" ? words[0] : words[0] + ' ' + words[1];
  os::Command command = engine_;
  command.arguments = std::move(words);
  command.arguments.insert(command.arguments.begin(), "-chdir=" + folder_->string());
  command.environment.set("TF_CLI_ARGS", "-no-color");
  command.environment.set("TF_WORKSPACE", workspace);
  command.errors = errors.fd();
  os::Captured captured = TRY(os::capture(command));
  if (captured.exit_code == 0) return std::move(captured.output);
  const std::string said = TRY(errors.read());
  std::vector<std::string> shown;
  for (const std::string_view line : lines(said)) shown.emplace_back(line);
  return fail(Code::kFailed,
              std::format("`{} {}` failed on {}", command.program.filename().string(), action, backend_.description()),
              join_first(12, shown, "\n"));
}

Result<std::vector<std::string>> BackendClient::workspaces() const {
  const std::string any(engine::kDefaultWorkspace);
  if (backend_.has_only_default()) return std::vector{any};
  return parse_workspace_list(TRY(ask({"workspace", "list"}, backend_.type == "cloud" ? "" : any)));
}

Result<std::string> BackendClient::pull(const std::string& workspace) const {
  return written_state(TRY(ask({"state", "pull"}, workspace)));
}

Result<> BackendClient::push(const std::string& workspace, std::string_view state, bool force) const {
  const os::MemoryFile file = TRY(os::MemoryFile::create(state));
  std::vector<std::string> words = {"state", "push", "-lock-timeout=5s"};
  if (force) words.emplace_back("-force");
  if (backend_.type == "cloud" || backend_.type == "remote") words.emplace_back("-ignore-remote-version");
  words.push_back(file.path());
  TRY(ask(std::move(words), workspace));
  return {};
}

}  // namespace tfkeep::wrapper

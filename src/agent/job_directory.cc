#include "agent/job_directory.h"

#include <fcntl.h>

#include <algorithm>
#include <format>
#include <set>

#include "archive/archive.h"
#include "engine/cli_config.h"
#include "engine/folder.h"
#include "hcl/string.h"
#include "json/writer.h"
#include "net/client.h"
#include "protocol/backend/remote_backend.h"

namespace tfkeep::agent {
namespace {

using backend::RemoteBackend;
using os::MemoryFile;

constexpr std::string_view kOurs = "zzzz_tfkeep_";  // Such files are read last, and so win.

}  // namespace

Result<JobDirectory> JobDirectory::set_up(const Assignment& assignment, const Path& seen_as, std::string_view archive,
                                          std::string_view api_url, Environment host) {
  JobDirectory directory;
  directory.root_ = resolve(assignment.folder, "configuration");
  directory.environment_ = std::move(host);
  TRY(unpack(archive, directory.root_));
  TRY(directory.find_working_directory(assignment.job.working_directory));
  TRY(directory.replace_backend(assignment.job));
  TRY(directory.add_variables("1_workspace", assignment.job.variables));
  TRY(directory.add_variables("2_run", assignment.job.request.variables));
  TRY(directory.set_environment(assignment, seen_as, api_url));
  return directory;
}

Result<> JobDirectory::find_working_directory(const std::string& below) {
  working_directory_ = resolve(root_, Path(below).relative_path());
  if (std::ranges::starts_with(working_directory_, root_) && path_exists(working_directory_ / ".")) return {};
  return fail(Code::kInvalid, std::format("the configuration has no folder {}", below),
              "Check the workspace's working directory.");
}

Result<> JobDirectory::replace_backend(const api::Job& job) const {
  // `init` would want to migrate these.
  for (const std::string_view name : {engine::kLocalStateFile, engine::kLocalWorkspacesFolder}) {
    TRY(remove_tree(working_directory_ / name));
  }
  // After a crash, one of these in any folder would pass for this run's.
  TRY(remove_tree(working_directory_ / engine::kErroredStateFile));
  for (const Path& file : files_named(engine::kErroredStateFile, root_)) TRY(remove_tree(file));
  const Path file = working_directory_ / std::format("{}override.tf.json", kOurs);
  const Message block = {{"terraform", {{"backend", {{"remote", RemoteBackend::settings_for(job.workspace)}}}}}};
  TRY(write_file(file, json::to_text(block), {.durable = false}));
  const Path last = TRY(engine::declared_backends(working_directory_)).back().file;
  if (last == file && !path_exists(working_directory_ / std::format("{}override.tofu.json", kOurs))) return {};
  return fail(Code::kInvalid, "an override file would send the state elsewhere",
              std::format("Rename it to sort before {}.", kOurs));
}

Result<> JobDirectory::add_variables(std::string_view name, const std::vector<api::Variable>& variables) {
  std::string text;
  for (const api::Variable& one : variables)
    text += std::format("{} = {}\n", one.key, one.hcl ? one.value : hcl::quote(one.value));
  if (text.empty()) return {};
  return files_.emplace_back(TRY(MemoryFile::create(text)))
      .link(working_directory_ / std::format("{}{}.auto.tfvars", kOurs, name));
}

Result<> JobDirectory::set_environment(const Assignment& assignment, const Path& seen_as, std::string_view api_url) {
  const api::Job& job = assignment.job;
  const Path home = seen_as / "home";
  TRY(make_directories(home / "tmp"));
  environment_.set("HOME", home);
  // Providers listen on sockets there, whose paths have room for only 108 bytes.
  temporary_ = Fd(::open((home / "tmp").c_str(), O_RDONLY | O_CLOEXEC));
  if (!temporary_) return fail_errno("open", home / "tmp");
  environment_.set("TMPDIR", os::short_path_to(temporary_, home / "tmp"));
  std::string config = TRY(engine::cli_config("terraform", environment_)) + RemoteBackend::host_block(api_url);
  std::set<std::string> hosts = {job.request.host};  // For terraform_remote_state.
  for (const std::string& address : assignment.settings.addresses)
    hosts.insert(address.substr(address.find("://") + 3));
  // HCP Terraform's name for whichever server a run is on. The engines send it the token of their backend's host.
  config += std::format("host \"localterraform.com\" {{\n  services = {{ \"modules.v1\" = {} }}\n}}\n",
                        json::quote(assignment.settings.addresses.front() + std::string(api::kModuleRegistry)));
  hosts.insert({"localterraform.com", RemoteBackend::settings_for(job.workspace).at("hostname")});
  for (const std::string& host : hosts)
    config += std::format("credentials {} {{ token = \"{}\" }}\n", json::quote(host), job.engine_token);

  for (const api::Variable& variable : job.environment) environment_.set(variable.key, variable.value);
  if (!assignment.settings.ca_file.empty()) TRY(trust_also(assignment.settings.ca_file, home / "authorities.pem"));
  // Go and the shells take this for the working directory, as long as it leads there.
  environment_.set("PWD", seen_as / working_directory_.lexically_relative(root_.parent_path()));
  environment_.unset("TF_DATA_DIR");
  environment_.unset("TFE_RUN_ID");  // With it, the engine saves nothing until an apply ends.
  environment_.set("TF_CLI_CONFIG_FILE", files_.emplace_back(TRY(MemoryFile::create(config))).path());
  environment_.set("TF_WORKSPACE", job.workspace);
  environment_.set("TF_IN_AUTOMATION", "1");
  environment_.set("TF_INPUT", "0");
  for (const auto& [name, value] : {std::pair<std::string, std::string>("TFC_RUN_ID", job.offer.run),
                                    {"TFC_WORKSPACE_NAME", job.workspace},
                                    {"TFC_WORKSPACE_SLUG", job.organization + '/' + job.workspace},
                                    {"TFC_PROJECT_NAME", job.project}}) {
    environment_.set(name, value);
    environment_.set("TF_VAR_" + name, value);
  }
  return {};
}

Result<> JobDirectory::trust_also(const Path& authority, const Path& bundle) {
  const std::string trusted = net::system_authorities(environment_).ca_file;
  const Result<std::string> others = trusted.empty() ? "" : read_file(working_directory_ / trusted);
  if (!others)
    return fail(Code::kInvalid, others.error().message, "Correct SSL_CERT_FILE, of the workspace or of the agent.");
  TRY(write_file(bundle, *others + '\n' + TRY(read_file(authority)), {.durable = false}));
  environment_.set("SSL_CERT_FILE", bundle);
  return {};
}

Result<std::string> JobDirectory::pack() const {
  return tfkeep::pack(root_, [](const Path& path) {
    return path.filename().string().starts_with(kOurs) ||
           (path.parent_path().filename() == ".terraform" && path.filename() != "modules");
  });
}

}  // namespace tfkeep::agent

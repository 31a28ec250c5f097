#include "wrapper/run/provider_sets.h"

#include <re2/re2.h>

#include <format>

#include "base/text.h"
#include "crypto/digest.h"
#include "engine/folder.h"
#include "json/message.h"
#include "os/memory_file.h"
#include "wrapper/run/run.h"

namespace tfkeep::wrapper {
namespace {

constexpr std::string_view kDependencyLock = ".terraform.lock.hcl";

struct Installation {
  os::Command engine;
  Path folder;
  Path providers;
  Console* console;
};

// In the stack's own folder the engine would read the state too, and load every provider. So it is asked in a folder
// that requires only this one.
Result<std::string> schema_of(std::string_view provider, const Installation& installed, const std::string& lock,
                              const Path& scratch) {
  const Message required = {{"terraform", {{"required_providers", {{"asked", {{"source", provider}}}}}}}};
  TRY(write_file(scratch / "main.tf.json", json::to_text(required), {.durable = false}));
  TRY(write_file(scratch / kDependencyLock, lock, {.durable = false}));
  TRY(make_directories(scratch / ".terraform"));
  std::error_code error;
  std::filesystem::create_directory_symlink(installed.providers, scratch / ".terraform/providers", error);
  const os::MemoryFile errors = TRY(os::MemoryFile::create());
  os::Command command = installed.engine;
  command.arguments = {"-chdir=" + scratch.string(), "providers", "schema", "-json"};
  command.errors = errors.fd();
  command.environment.unset_prefix("TF_CLI_ARGS");
  for (const char* const name : {"TF_DATA_DIR", "TF_WORKSPACE", "TF_ENCRYPTION"}) command.environment.unset(name);
  os::Captured answer = TRY(os::capture(command));
  if (answer.exit_code != 0) return fail(Code::kFailed, "the engine cannot load it");
  return std::move(answer.output);
}

// Nothing if the provider is not locked, as with one that is being developed, or a plan that was made remotely.
Result<std::optional<std::string>> table_for(std::string_view provider, const Installation& installed) {
  const std::string lock = TRY(read_file_if_present(installed.folder / kDependencyLock)).value_or("");
  std::string block;
  std::string version;
  const RE2 entry(
      std::format(R"re((provider "{}" \{{\s*version\s*=\s*"([^"]+)"[^}}]*\}}))re", RE2::QuoteMeta(provider)));
  if (!RE2::PartialMatch(lock, entry, &block, &version)) return std::nullopt;
  const Result<Path> kept = installed.engine.environment.cache_home().transform(
      [&](const Path& cache) { return cache / "sets-1" / percent_encode(std::format("{} {}", provider, version)); });
  if (const Result<std::string> table = kept.and_then([](const Path& file) { return read_file(file); })) return *table;

  std::error_code error;
  const Path scratch = std::filesystem::temp_directory_path(error) / ("tfkeep-schema-" + crypto::random_hex(8));
  const Result<std::string> schema = schema_of(provider, installed, block + '\n', scratch);
  best_effort(remove_tree(scratch));
  std::string table = TRY(schema.and_then(review::table_of_sets));
  if (kept) best_effort(write_file(*kept, table));
  return table;
}

}  // namespace

Result<review::AskForSets> sets_of_installed_providers(const Project& project) {
  const Path& folder = project.working_directory();
  const Installation installed{TRY(engine_command(project, engine::CommandLine({}))), folder,
                               engine::data_directory(folder, project.host().environment) / "providers",
                               project.host().console};
  return [installed](std::string_view provider) -> std::optional<std::string> {
    Result<std::optional<std::string>> table = table_for(provider, installed);
    if (table) return *std::move(table);
    installed.console->warning(std::format("cannot read the schema of {}: {}", provider, table.error().message),
                               "The review may show the elements of a set as reordered.");
    return std::nullopt;
  };
}

}  // namespace tfkeep::wrapper

#include "wrapper/run/outputs.h"

#include <format>

#include "engine/folder.h"
#include "tfstate/document.h"
#include "wrapper/project/workspaces.h"

namespace tfkeep::wrapper {
namespace {

Result<std::string> outputs_of(Result<State> opened) {
  State state = TRY(std::move(opened));
  const std::optional<state::Snapshot> current = TRY(state.read_current());
  if (!current) return fail(Code::kFailed, "it has never been applied", "Apply that stack first.");
  return tfstate::outputs_only(current->bytes);
}

Result<std::string> read_by_folder(const Project& reader, const Path& folder, const std::string& workspace) {
  Project project = TRY(reader.locate_neighbour(folder, workspace));
  return outputs_of(project.open());
}

Result<std::string> read(const Project& reader, const std::string& reference, const std::string& workspace) {
  if (reference.starts_with("./") || reference.starts_with("../")) {
    return read_by_folder(reader, resolve(reader.folder(), reference), workspace);
  }
  // A stack's own backend file, where the name leads to one, also gives its fingerprint.
  const std::optional<Path>& root = reader.settings().root;
  const Path folder = resolve(root && *root != reader.folder() ? *root : reader.folder().parent_path(), reference);
  const std::optional<BackendFile> backend_file = read_backend_file(folder / kBackendFileName).value_or(std::nullopt);
  if (backend_file && backend_file->fingerprints.size() == 1 && backend_file->fingerprints.contains(reference)) {
    return read_by_folder(reader, folder, workspace);
  }
  return outputs_of(open_workspace(TRY(reader.open_neighbour(reference)), workspace));
}

}  // namespace

Result<std::string> read_outputs(const Project& reader, const std::string& reference) {
  const std::size_t at = reference.find('@', reference.rfind('/') + 1);
  const std::string workspace(at == std::string::npos ? engine::kDefaultWorkspace
                                                      : std::string_view(reference).substr(at + 1));
  Result<std::string> outputs = read(reader, reference.substr(0, at), workspace);
  if (outputs) return outputs;
  Error error = outputs.error();
  if (error.code == Code::kNotFound) error.hint = "Apply that stack first, or name its folder: outputs/../FOLDER";
  return fail(std::format("cannot read the outputs of {}", reference), error);
}

}  // namespace tfkeep::wrapper

// The `admin` commands for the module registry.

#include <algorithm>
#include <format>
#include <set>

#include "archive/archive.h"
#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"
#include "engine/ignore_file.h"

namespace tfkeep::cli {
namespace {

struct OfModule : Admin {
  std::string module = required({"NAME/PROVIDER", "as in network/aws"});

  Result<std::string> path() const {
    const std::vector<std::string_view> parts = split(module, '/');
    if (parts.size() == 2 && !parts[0].empty() && !parts[1].empty()) return percent_encode(module, "/");
    return fail(Code::kInvalid, std::format("\"{}\" is not NAME/PROVIDER", module), "Write, for example, network/aws.");
  }
};

struct PublishModule : OfModule {
  std::string version = required({"VERSION", "as in 1.4.0"});
  std::optional<std::string> folder_name = text({"FOLDER", "the module's folder (default: this one)"});
};

// A published version cannot be changed, so what often holds a secret stays out unless .terraformignore lets it in.
constexpr std::string_view kNeverMeant =
    "*.tfstate\n*.tfstate.*\n*.tfplan\ntfplan\nterraform.tfvars\nterraform.tfvars.json\n*.auto.tfvars\n*.auto.tfvars."
    "json\n"
    ".env\n.envrc\n.terraformrc\n";

Result<std::string> pack_module(const Path& folder, Console& console) {
  if (!path_exists(folder / ".")) return fail(Code::kInvalid, std::format("there is no folder {}", folder.string()));
  const Path file = folder / engine::IgnoreFile::kName;
  const std::string own = path_exists(file) ? TRY(read_text_file(file)) : "";
  const engine::IgnoreFile asked(".git\n.terraform/\n.terragrunt-cache/\n" + own);
  const engine::IgnoreFile all(std::string(kNeverMeant) + own);
  std::vector<std::string> held_back;
  std::vector<std::string> leading_outside;
  std::string archive = TRY(pack(folder, [&](const Path& path) {
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(folder / path, ignored);
    if (asked.ignores(path, is_folder)) return true;
    if (all.ignores(path, is_folder)) held_back.push_back(path.string());
    const Path target = link_target(folder / path);
    if (target.is_absolute() || std::ranges::contains((path.parent_path() / target).lexically_normal(), ".."))
      leading_outside.push_back(path.string());
    return all.ignores(path, is_folder);
  }));
  if (!leading_outside.empty()) {
    return fail(Code::kInvalid, std::format("the link {} leads outside the module", leading_outside.front()),
                "Put a copy of the file in its place, or name it in .terraformignore.");
  }
  std::ranges::sort(held_back);
  if (!held_back.empty())
    console.notice("left out what may hold secrets: " + join_first(10, held_back, ", "),
                   "To publish such a file, add !NAME to .terraformignore.");
  return archive;
}

Result<int> publish_module(const PublishModule& admin) {
  const std::string path = admin.ours(std::format("modules/{}/{}", TRY(admin.path()), percent_encode(admin.version)));
  const std::string archive = TRY(pack_module(admin.file_named(admin.folder_name.value_or(".")), admin.console()));
  const Message answer = json::parse_message(TRY(admin.send("PUT", path, archive)));
  return admin.report(
      std::format("{} {} {}", admin.module, admin.version,
                  answer.value("is_new", true) ? "is published" : "was published already, with the same files"),
      std::format("Use it with: source = \"{}\"", answer.value("source", "")));
}

Result<int> list_modules(const Listing<>& admin) {
  Message all = TRY(admin.call("GET", admin.ours("modules")));
  if (admin.as_json) return admin.list(all, {});
  for (Message& one : all) {
    one["module"] = one.value("name", "") + '/' + one.value("provider", "");
    one["latest"] = one["versions"].empty() ? Message() : Message(one["versions"][0]["version"]);
    one["versions"] = one["versions"].size();
  }
  return admin.list(all, {"module", "latest", "versions", "source"});
}

Result<int> show_module(const Listing<OfModule>& admin) {
  Message module = TRY(admin.call("GET", admin.ours("modules/" + TRY(admin.path()))));
  if (admin.as_json) return print(json::to_indented_text(module));
  for (Message& version : module["versions"]) {
    std::set<std::string> users;
    for (const Message& one : module.at("users")) {
      if (one.at("version") == version["version"]) users.insert(one.value("workspace", ""));
    }
    version["used-by"] = users;
  }
  return admin.list(module["versions"], {"version", "created", "publisher", "used-by"});
}

struct DeleteModule : OfModule {
  std::optional<std::string> version = text({"VERSION", "the version to delete"});
  bool all = flag({"--all", "every version, and the module"});
};

Result<int> delete_module(const DeleteModule& admin) {
  if (admin.version.has_value() == admin.all) return fail(Code::kInvalid, "give a version, or --all");
  const std::string path =
      std::format("registry-modules/private/{}/{}", percent_encode(admin.organization), TRY(admin.path()));
  TRY(admin.call("DELETE", admin.tfe(admin.version ? path + '/' + percent_encode(*admin.version) : path)));
  return admin.report(std::format("deleted {} {}", admin.module, admin.version.value_or("and all its versions")),
                      "A deleted version can be published again only with the same files.");
}

}  // namespace

std::vector<Command> module_commands() {
  return {
      admin_command("module publish", "Publish a folder as a version of a private module", publish_module),
      admin_command("module list", "List the private modules", list_modules),
      admin_command("module show", "List a module's versions, and the workspaces that use each", show_module),
      admin_command("module delete", "Delete a version of a module", delete_module),
  };
}

}  // namespace tfkeep::cli

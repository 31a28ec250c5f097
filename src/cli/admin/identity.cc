// The `admin` commands for workload identity.

#include <format>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

constexpr const char* kIdentityPath = "/api/tfkeep/v1/identity";
constexpr const char* kExportAgain = "Export them, and upload the files: tfkeep admin identity export FOLDER";

Result<int> show_issuer(const Listing<>& admin) {
  const Message issuer = TRY(admin.call("GET", kIdentityPath));
  if (admin.as_json) return print(json::to_indented_text(issuer));
  if (issuer.value("needs_export", false))
    admin.console().warning("the issuer's documents have keys that were never exported", kExportAgain);
  TRY(print(std::format("The issuer is {}\n", printable(issuer.value("issuer", "")))));
  return admin.list(issuer.at("keys"), {"id", "status", "since"});
}

struct ExportIssuer : Admin {
  std::string folder_name = required({"FOLDER", "where to write the two files"});
};

Result<int> export_issuer(const ExportIssuer& admin) {
  const Path folder = admin.file_named(admin.folder_name);
  TRY(make_directories(folder / ".well-known"));
  const Message documents = TRY(admin.call("POST", kIdentityPath + std::string("/export")));
  for (const char* name : {".well-known/openid-configuration", ".well-known/jwks"})
    TRY(write_file(folder / name, json::to_indented_text(documents.at(name)), {.mode = 0644}));
  return admin.report(std::format("wrote openid-configuration and jwks to {}/.well-known", admin.folder_name),
                      std::format("They hold no secret. Serve them as application/json below {}/.well-known/",
                                  documents.at(".well-known/openid-configuration").value("issuer", "")));
}

struct RotateIssuer : Admin {
  bool discard = flag({"--discard", "a key may have leaked: replace them all, and end every token that is in use"});
};

Result<int> rotate_issuer(const RotateIssuer& admin) {
  const Message issuer = TRY(admin.call("POST", kIdentityPath + std::string("/rotate"), {{"discard", admin.discard}}));
  TRY(admin.report(
      admin.discard ? "replaced every key" : "the next key now signs",
      admin.discard ? "A cloud that has cached the old keys may trust them, and refuse the new, for a while." : ""));
  if (issuer.value("needs_export", false)) admin.console().warning("the issuer's documents have changed", kExportAgain);
  return 0;
}

}  // namespace

std::vector<Command> identity_commands() {
  return {
      admin_command("identity show", "Show the issuer of runs' workload identity tokens, and its keys", show_issuer),
      admin_command("identity export", "Write the issuer's public documents, to host them elsewhere", export_issuer),
      admin_command("identity rotate", "Begin to sign with the next key now", rotate_issuer),
  };
}

}  // namespace tfkeep::cli

// The `admin` commands for an organization's users.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

using json::Message;

std::string user_path(const Admin& admin) { return admin.ours("users/" + percent_encode(admin.text("NAME"))); }

Result<int> list_users(const Admin& admin) {
  return admin.list(TRY(admin.server.call("GET", admin.ours("users"))),
                    {"name", "oidc", "groups", "grants", "tokens", "removed"});
}

Result<> print_section(const Admin& admin, std::string_view title, const Message& items,
                       const std::vector<std::string>& columns) {
  TRY(print(std::format("\n{}:{}\n", title, items.empty() ? " none" : "")));
  if (!items.empty()) TRY(admin.list(items, columns));
  return {};
}

Result<int> remove_user(const Admin& admin) {
  const bool is_dry_run = admin.invocation.has("--dry-run");
  const Message user = TRY(admin.server.call(is_dry_run ? "GET" : "DELETE", user_path(admin)));
  const std::string name = user.value("name", "");
  const auto own_grants = std::ranges::count_if(
      user.at("grants"), [](const Message& grant) { return grant.value("subject", "").starts_with("user:"); });
  TRY(admin.report(
      std::format("{} {} and {} of {} in {}", is_dry_run ? "would end" : "ended",
                  counted(user.at("tokens").size(), "token"), counted(own_grants, "grant"), name, admin.organization),
      is_dry_run ? ""
                 : "Their groups give them no role here, until: tfkeep admin user readmit " +
                       shell_quote(admin.text("NAME"))));
  if (user.at("grants").empty() && user.at("tokens").empty()) {
    admin.invocation.console().warning("no grant or active token has that name",
                                       "Check it against: tfkeep admin user list");
  }
  if (const std::size_t unknown = user.value("tokens_of_unknown_origin", 0U); unknown > 0) {
    admin.invocation.console().warning(
        std::format("an earlier release did not record who made {}", counted(unknown, "token")),
        "See: tfkeep admin audit list --since 731d --action token.create --actor " + shell_quote(name));
  }
  if (admin.invocation.has("--json")) return print(json::to_indented_text(user));
  TRY(print_section(admin, "Their roles", user.at("grants"), {"subject", "role", "workspaces"}));
  TRY(print_section(admin, "Tokens that they made, which go on working", user.at("created_tokens"),
                    {"id", "name", "created", "description"}));
  if (const Message runs = user.value("runs", Message::array()); !runs.empty()) {
    TRY(print_section(admin, "Their unfinished runs, which are canceled unless they are applying", runs,
                      {"id", "workspace", "is_applying"}));
  }
  TRY(print_section(admin, "Secrets that they could read", user.at("secrets"), {"workspace", "kind", "name"}));
  return 0;
}

Result<int> readmit_user(const Admin& admin) {
  TRY(admin.server.call("POST", user_path(admin) + "/readmit"));
  return admin.report("their groups' roles count again, once they sign in",
                      "Their own grants and tokens do not come back.");
}

}  // namespace

std::vector<Command> user_commands() {
  const Parameter name = operand("NAME", "as `user list` has it; user: may be left out");
  return {
      admin_command<list_users>("user list", "List who has a grant or a token", {json_switch()}),
      admin_command<remove_user>("user remove", "End someone's access, and list what they could have kept",
                                 {name, {"--dry-run", "only list"}, json_switch()}),
      admin_command<readmit_user>("user readmit", "Let a removed person's groups count again", {name}),
  };
}

}  // namespace tfkeep::cli

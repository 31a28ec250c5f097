// The `admin` commands for an organization's users.
#include <algorithm>
#include <format>

#include "base/text.h"
#include "cli/admin/admin.h"
#include "cli/output.h"

namespace tfkeep::cli {
namespace {

struct OfUser : Admin {
  std::string name = required({"NAME", "as `user list` has it; user: may be left out"});
};

std::string user_path(const OfUser& admin) { return admin.ours("users/" + percent_encode(admin.name)); }

Result<int> list_users(const Listing<>& admin) {
  return admin.list(TRY(admin.call("GET", admin.ours("users"))),
                    {"name", "oidc", "groups", "grants", "tokens", "removed"});
}

Result<> print_section(std::string_view title, const Message& items, const std::vector<std::string>& columns) {
  TRY(print(std::format("\n{}:{}\n", title, items.empty() ? " none" : "")));
  if (!items.empty()) TRY(print_list(/*as_json=*/false, items, columns));
  return {};
}

struct RemoveUser : OfUser {
  bool dry_run = flag({"--dry-run", "only list"});
  bool as_json = json_flag();
};

Result<int> remove_user(const RemoveUser& admin) {
  const bool is_dry_run = admin.dry_run;
  const Message user = TRY(admin.call(is_dry_run ? "GET" : "DELETE", user_path(admin)));
  const std::string name = user.value("name", "");
  const auto own_grants = std::ranges::count_if(
      user.at("grants"), [](const Message& grant) { return grant.value("subject", "").starts_with("user:"); });
  TRY(admin.report(
      std::format("{} {} and {} of {} in {}", is_dry_run ? "would end" : "ended",
                  counted(user.at("tokens").size(), "token"), counted(own_grants, "grant"), name, admin.organization),
      is_dry_run
          ? ""
          : "From now on, no group gives this user a role here either. To undo that: tfkeep admin user readmit " +
                shell_quote(admin.name)));
  if (user.at("grants").empty() && user.at("tokens").empty()) {
    admin.console().warning("no grant or active token has that name", "Check it against: tfkeep admin user list");
  }
  if (const std::size_t unknown = user.value("tokens_of_unknown_origin", 0U); unknown > 0) {
    admin.console().warning(
        std::format("an earlier release did not record who made {}", counted(unknown, "token")),
        "See: tfkeep admin audit list --since 731d --action token.create --actor " + shell_quote(name));
  }
  if (admin.as_json) return print(json::to_indented_text(user));
  TRY(print_section("Their roles", user.at("grants"), {"subject", "role", "workspaces"}));
  TRY(print_section("Tokens that they made, which go on working", user.at("created_tokens"),
                    {"id", "name", "created", "description"}));
  if (const Message runs = user.value("runs", Message::array()); !runs.empty()) {
    TRY(print_section("Their unfinished runs, which are canceled unless they are applying", runs,
                      {"id", "workspace", "is_applying"}));
  }
  TRY(print_section("Secrets that they could read", user.at("secrets"), {"workspace", "kind", "name"}));
  return 0;
}

Result<int> readmit_user(const OfUser& admin) {
  TRY(admin.call("POST", user_path(admin) + "/readmit"));
  return admin.report("their groups' roles count again, once they sign in",
                      "Their own grants and tokens do not come back.");
}

}  // namespace

std::vector<Command> user_commands() {
  return {
      admin_command("user list", "List who has a grant or a token", list_users),
      admin_command("user remove", "End someone's access, and list what they could have kept", remove_user),
      admin_command("user readmit", "Let a removed person's groups count again", readmit_user),
  };
}

}  // namespace tfkeep::cli

// The command `admin import`.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/import/pass.h"
#include "cli/output.h"
#include "net/address.h"

namespace tfkeep::cli {
namespace {

using importing::Pass;

struct Import : Admin {
  std::string from = required(
      {"--from", "HCP Terraform's address, or that of Terraform Enterprise; its token is in TFE_TOKEN", "URL"});
  std::string from_organization = required(
      {"--from-org", "the organization there; with no --org or TFKEEP_ORGANIZATION, it keeps its name", "NAME"});
  bool dry_run = flag({"--dry-run", "change nothing on either side, and say what would come over"});
  bool lock_source =
      flag({"--lock-source", "lock each workspace there first, and leave it locked: for the final pass"});
  bool as_json = json_flag();
};

struct Lacking {
  const char* list;
  const char* noun;
  const char* why;
  const char* remedy;
};

constexpr auto kLacking = std::to_array<Lacking>({
    {"policy-sets", "policy set", "tfkeep has no policy checks",
     "Check plans in your CI. To hold risky ones for an admin: tfkeep admin workspace set WORKSPACE --approval-above "
     "minor"},
    {"tasks", "run task", "tfkeep has no run tasks", "Call that service from your CI."},
    {"registry-providers", "provider", "tfkeep's registry has only modules",
     "Serve a private provider from a mirror, and name that in the CLI configuration."},
});

Result<> list_what_has_no_counterpart(Pass& pass) {
  for (const Lacking& kind : kLacking) {
    for (const Message& one : TRY(pass.source.list_if_there(pass.there(kind.list))).all) {
      if (importing::text_of(one, "registry-name") != "public")
        pass.leave(std::format("the {} {}", kind.noun, importing::text_of(one, "name")), kind.why, kind.remedy);
    }
  }
  if (pass.source.is_tfkeep()) {
    pass.leave("other grants, CI rules and webhooks", "HCP Terraform's API does not have them",
               "Add them again. See: tfkeep admin grant add --help");
  }
  pass.leave("tokens", "a token cannot be read",
             "People sign in again. For a program: " + pass.command("token create NAME"));
  return {};
}

Result<> check_is_not_the_source(const Pass& pass, const std::vector<Message>& workspaces) {
  if (workspaces.empty()) return {};
  const Message ours = TRY(pass.list_here("workspaces"));
  const auto is_same = [&](const Message& one) { return one.at("id") == workspaces.front().at("id"); };
  if (std::ranges::none_of(ours, is_same)) return {};
  return fail(Code::kInvalid, "the source and the target are the same organization",
              "Check --from, and TFKEEP_ADDRESS.");
}

Result<> provide_organization(Pass& pass) {
  const Admin& admin = pass.admin;
  pass.has_organization =
      !importing::find_by(TRY(admin.all_pages("/api/v2/organizations")), "name", admin.organization).is_null();
  if (pass.has_organization)
    return admin.call("GET", admin.ours("grants")).transform([](const Message&) {});  // Only an admin may.
  if (!TRY(admin.call("GET", "/api/tfkeep/v1/whoami")).value("operator", false)) {
    return fail(Code::kDenied, std::format("you have no role in an organization {} on this server", admin.organization),
                "Name the one to import into with --org, or use an operator's token to create it.");
  }
  TRY(pass.write("organization", "POST", "/api/v2/organizations", request_with({{"name", admin.organization}})));
  pass.has_organization = !pass.is_dry_run;
  return {};
}

// Without its sets, a workspace would run with defaults, and with whatever credentials an agent has.
Result<> bring_sets_and_release(Pass& pass) {
  const std::size_t before = pass.failures();
  TRY(importing::bring_variable_sets(pass));
  return pass.failures() == before ? importing::release_workspaces(pass) : Result<>{};
}

Result<> bring_all(Pass& pass) {
  using namespace importing;
  Result<Resources> listed = pass.source.list(pass.there("workspaces"));
  if (failed_with(listed, Code::kNotFound)) {
    return fail(
        Code::kInvalid,
        std::format("{} has no organization {} that this token may see", pass.source.address(), pass.from_organization),
        "Check --from-org, and the token in TFE_TOKEN.");
  }
  const std::vector<Message> workspaces = TRY(std::move(listed)).all;
  TRY(provide_organization(pass));
  TRY(check_is_not_the_source(pass, workspaces));
  const std::vector<std::pair<std::string, std::function<Result<>(Pass&)>>> steps = {
      {"the projects", bring_projects},
      {"the pools", [&](Pass& one) { return bring_pools(one, workspaces); }},
      {"the teams", bring_teams},
      {"the workspaces", [&](Pass& one) { return bring_workspaces(one, workspaces); }},
      {"who may use each pool", bring_pool_scopes},
      {"the variable sets", bring_sets_and_release},
      {"the teams' access", bring_team_access},
      {"the triggers and notifications", bring_links},
      {"the modules", bring_modules},
      {"the list of what tfkeep lacks", list_what_has_no_counterpart}};
  for (const auto& [what, step] : steps) {
    pass.admin.console().notice("reading " + what);
    TRY(pass.attempt(what, std::bind_front(step, std::ref(pass))));
  }
  return {};
}

std::string in_words(const api::ImportReport& report, bool is_dry_run) {
  std::vector<std::string> counts;
  counts.reserve(report.brought.size());
  for (const auto& [kind, count] : report.brought) counts.push_back(counted(count, kind));
  std::string text = counts.empty()
                         ? "Nothing is new or changed.\n"
                         : std::format("{}:\n  {}\n", is_dry_run ? "Would bring" : "Brought", join(counts, "\n  "));
  if (!report.overwritten.empty())
    text += is_dry_run ? "\nWould change to match the source:\n" : "\nChanged to match the source:\n";
  for (const std::string& one : report.overwritten) text += std::format("- {}\n", printable(one));
  for (const bool is_failure : {false, true}) {
    std::string lines;
    for (const api::LeftOver& one : report.left_over) {
      if (one.is_failure == is_failure)
        lines += std::format("- {}: {}.\n    {}\n", printable(one.what), printable(one.why),
                             printable(split(one.remedy, '\n').front()));
    }
    if (!lines.empty()) text += std::format("\n{}:\n{}", is_failure ? "Failed" : "Left for you", lines);
  }
  return text;
}

Result<int> import_organization(const Import& given) {
  Admin admin = given;
  if (!admin.is_organization_named) admin.organization = given.from_organization;
  Secret token = Secret::copy_of(trim(without_byte_order_mark(admin.host.environment.get("TFE_TOKEN").value_or(""))));
  if (token.empty() || !net::is_made_of(token.expose(), "._-+/=~"))
    return fail(Code::kInvalid, "TFE_TOKEN does not hold a token",
                "Set it to the token of one of the source organization's owners.");
  importing::Source source = TRY(importing::Source::connect(given.from, std::move(token), admin.host.transport()));
  Pass pass{admin, source, given.from_organization, given.dry_run, given.lock_source};
  pass.report.source = std::format("{}/app/{}", source.address(), given.from_organization);
  TRY(json::interpret(Message(), "the source's answer", [&](const Message&) { return bring_all(pass); }));

  api::ImportReport& report = pass.report;
  const std::size_t failures = pass.failures();
  report.is_source_locked = given.lock_source && !given.dry_run && failures == 0;
  TRY(print(given.as_json ? json::to_indented_text(report) : in_words(report, given.dry_run)));
  TRY(pass.write("", "PUT", admin.ours("import"), report));
  if (failures > 0)
    return fail(Code::kFailed, std::format("{} failed", counted(failures, "step")),
                "Mend what is listed, and run the import again.");
  if (given.dry_run) return admin.report("this was a dry run, and nothing was changed");
  if (report.is_source_locked)
    return admin.report(
        std::format("{} is up to date, and every workspace at the source is locked", admin.organization),
        "Now change `hostname` in each stack.");
  return admin.report(std::format("{} is up to date, but the source may still change", admin.organization),
                      "Before anyone applies here, run this again with --lock-source.");
}

}  // namespace

std::vector<Command> import_commands() {
  return {admin_command("import", "Bring an organization over from HCP Terraform, or catch up with it",
                        import_organization)};
}

}  // namespace tfkeep::cli

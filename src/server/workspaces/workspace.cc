#include "server/workspaces/workspace.h"

#include <algorithm>

#include "base/input.h"
#include "base/text.h"
#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kMaxSetting = 4096;
constexpr std::size_t kMaxTags = 100;

const Message& defaults() {
  static const Message kDefaults = {{"description", ""},
                                    {"execution-mode", "local"},
                                    {"terraform-version", "latest"},
                                    {"working-directory", ""},
                                    {"agent-pool-id", ""},
                                    {"engine", ""},
                                    {"approval-above", ""},
                                    {"drift-interval", ""},
                                    {"structured-run-output-enabled", false},
                                    {"auto-apply", false},
                                    {"allow-destroy-plan", true},
                                    {"assessments-enabled", false},
                                    {"speculative-enabled", true},
                                    {"job-timeout", ""},
                                    {"auto-apply-run-trigger", false},
                                    {"file-triggers-enabled", true},
                                    {"queue-all-runs", true},
                                    {"trigger-prefixes", Message::array()},
                                    {"trigger-patterns", Message::array()},
                                    {"source-name", ""},
                                    {"source-url", ""},
                                    {"global-remote-state", false},
                                    {"project-remote-state", false},
                                    {"follows-default-pool", false},
                                    {"imported-from", ""},
                                    {"imported-digests", ""},
                                    {"import-unfinished", false}};
  return kDefaults;
}

Result<> check_choice(const Workspace& workspace, const char* setting, std::vector<std::string> choices) {
  if (std::ranges::contains(choices, workspace.setting(setting))) return {};
  std::erase(choices, "");
  return fail_input(setting, std::format("{} is one of {}", setting, join(choices, ", ")));
}

}  // namespace

Message Workspace::all_settings() const {
  Message all = defaults();
  all.update(settings);
  return all;
}

std::string Workspace::setting(const char* which) const { return settings.value(which, defaults().at(which)); }

bool Workspace::is_on(const char* which) const { return settings.value(which, defaults().at(which)); }

std::optional<Duration> Workspace::job_timeout() const {
  const Result<Duration> limit = parse_duration(setting("job-timeout"));
  return limit ? std::optional(*limit) : std::nullopt;
}

std::string Workspace::pool() const { return setting("execution-mode") == "local" ? "" : setting("agent-pool-id"); }

std::optional<Duration> Workspace::drift_interval() const {
  if (settings.value("drift-interval", "").empty() && !settings.value("assessments-enabled", false))
    return std::nullopt;
  if (pool().empty()) return std::nullopt;
  return parse_duration(setting("drift-interval")).value_or(std::chrono::days(1));
}

Result<> Workspace::check_is_imported() const {
  if (!is_on("import-unfinished")) return {};
  return fail(
      Code::kInvalid,
      std::format("the import of {} has not finished, so it may have an old state, or lack variables", name),
      std::format("Run the import again. To use it as it is: tfkeep admin workspace set {} --end-import --org {}", name,
                  organization));
}

Result<> Workspace::configure(const Message& attributes) {
  const std::string version_before = setting("terraform-version");
  for (const auto& [setting, fallback] : defaults().items()) {
    const Message value = attributes.value(setting, Message());
    if (value.is_null()) continue;
    const bool is_flat =
        std::ranges::none_of(value, [&](const Message& one) { return value.is_array() && !one.is_string(); });
    if (value.type() != fallback.type() || !is_flat || json::to_text(value).size() > kMaxSetting) {
      return fail_input(setting, std::format("{} must be a {} of at most 4 KiB", setting, fallback.type_name()));
    }
    settings[setting] = value;
  }
  if (!setting("drift-interval").empty()) TRY(of_input("drift-interval", parse_duration(setting("drift-interval"))));
  if (!setting("job-timeout").empty() &&
      TRY(of_input("job-timeout", parse_duration(setting("job-timeout")))) < std::chrono::seconds(1)) {
    return fail_input("job-timeout", "job-timeout is at least a second",
                      "For no limit, write off; in the API, leave it empty.");
  }
  if (setting("terraform-version") != version_before && !is_engine_version(setting("terraform-version"))) {
    return fail_input("terraform-version", "terraform-version is one exact version, such as 1.9.8, or latest",
                      "A constraint belongs in the configuration's `required_version`.");
  }
  TRY(check_choice(*this, "execution-mode", {"local", "agent", "remote"}));
  TRY(check_choice(*this, "engine", {"terraform", "tofu", ""}));
  return check_choice(*this, "approval-above", {"none", "patch", "minor", ""});
}

Place Workspace::place() const {
  return {.name = name,
          .id = key.empty() ? "" : id(),
          .project = project_id(),
          .shares_with_organization = settings.value("global-remote-state", false),
          .shares_with_project = settings.value("project-remote-state", false)};
}

bool Workspace::has_tag(const std::string& tag, TagKind kind) const {
  if (!tags.contains(tag)) return false;
  if (tag_kinds.contains(tag)) return kind == TagKind::kBinding || tag_kinds.at(tag) == "both";
  return tags.at(tag).empty() == (kind == TagKind::kPlain);
}

Result<> Workspace::add_tag(const std::string& tag, const std::string& value, TagKind kind) {
  const bool is_both = has_tag(tag, kind == TagKind::kPlain ? TagKind::kBinding : TagKind::kPlain);
  if (kind == TagKind::kBinding || !tags.contains(tag)) tags[tag] = value;
  tag_kinds.erase(tag);
  if (is_both || !has_tag(tag, kind)) tag_kinds[tag] = is_both ? "both" : "binding";
  return check_tag(tag, value, tags.size());
}

void Workspace::remove_tag(const std::string& tag, TagKind kind) {
  if (!has_tag(tag, kind)) return;
  const TagKind other = kind == TagKind::kPlain ? TagKind::kBinding : TagKind::kPlain;
  const bool stays = has_tag(tag, other);
  const std::string value = other == TagKind::kBinding ? tags.at(tag) : "";
  tags.erase(tag);
  tag_kinds.erase(tag);
  if (stays) best_effort(add_tag(tag, value, other));  // It has passed the checks before.
}

Result<> check_tag(const std::string& tag, const std::string& value, std::size_t count) {
  if (std::max(tag.size(), value.size()) <= 255 && net::is_made_of(tag, "-_:.+@/ ") && trim(tag) == tag &&
      count <= kMaxTags)
    return {};
  return fail_input("tags", "there may be 100 tags, each of at most 255 letters, digits, inner spaces and -_:.+@/");
}

bool is_engine_version(std::string_view text) {
  const std::vector<std::string_view> numbers = split(split(text, '-').front(), '.');
  const auto is_number = [](std::string_view one) { return parse_unsigned(one).has_value(); };
  return text == "latest" || (numbers.size() == 3 && std::ranges::all_of(numbers, is_number) &&
                              net::is_made_of(text, ".-") && !text.contains(".."));
}

}  // namespace tfkeep::server

#include "server/workspaces/workspace.h"

#include <algorithm>

#include "base/input.h"
#include "base/text.h"
#include "net/address.h"

namespace tfkeep::server {
namespace {

constexpr std::size_t kMaxSetting = 4096;
constexpr std::size_t kMaxTags = 100;

// Those from `auto-apply-run-trigger` on concern triggers, which there are none of. The tfe provider needs them echoed.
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
                                    {"source-url", ""}};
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

Result<> Workspace::configure(const Message& attributes) {
  if (attributes.value("name", name) != name) {
    return fail(Code::kInvalid, "a workspace cannot be renamed, because roles are granted by name",
                "Create another, and push the state to it.");
  }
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
  TRY(check_choice(*this, "execution-mode", {"local", "agent", "remote"}));
  TRY(check_choice(*this, "engine", {"terraform", "tofu", ""}));
  return check_choice(*this, "approval-above", {"none", "patch", "minor", ""});
}

Result<> Workspace::add_tag(const std::string& tag, const std::string& value) {
  if (!value.empty() || !tags.contains(tag)) tags[tag] = value;
  if (std::max(tag.size(), value.size()) <= 255 && net::is_made_of(tag, "-_:.") && tags.size() <= kMaxTags) return {};
  return fail_input("tags", "a workspace has at most 100 tags, each of letters, digits and -_:. and 255 at most");
}

}  // namespace tfkeep::server

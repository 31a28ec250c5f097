#include "server/webhooks/messages.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace tfkeep::server {
namespace {

std::string_view headline_of(const News& news) {
  if (news.run == nullptr) return "Verification";
  if (news.occasion == "run:errored" && news.run->status != Status::kErrored)
    return news.run->status == Status::kCanceled ? "Run Canceled" : "Run Discarded";
  if (news.occasion == "run:completed")
    return news.run->status == Status::kApplied ? "Run Applied" : "Run Planned and Finished";
  constexpr auto kHeadlines =
      std::to_array<std::string_view>({"Run Created", "Run Planning", "Run Needs Attention", "Run Applying", "",
                                       "Run Errored", "Drift Detected", "Health Assessment Errored"});
  return kHeadlines.at(static_cast<std::size_t>(std::ranges::find(kOccasions, news.occasion) - kOccasions.begin()));
}

// One that is told late still says what the run was doing then.
Status status_at(const News& news) {
  if (news.occasion == "run:created") return Status::kPending;
  if (news.occasion == "run:planning") return Status::kPlanning;
  return news.occasion == "run:applying" ? Status::kApplying : news.run->status;
}

std::vector<std::string> facts_of(const News& news) {
  if (news.run == nullptr) return {"This is a test. Runs of this workspace will be reported here."};
  const Run& run = *news.run;
  std::vector<std::string> facts;
  if (!run.planned.verdict.empty()) {
    facts.push_back(std::format("Verdict: {}. {} to add, {} to change, {} to destroy.{}", run.planned.verdict,
                                run.planned.add, run.planned.change, run.planned.destroy,
                                run.awaits_approval() ? " It needs an admin's approval." : ""));
  }
  facts.push_back(std::format("Started by {}{}{}", run.creator, run.message.empty() ? "" : ": ", run.message));
  return facts;
}

std::string title_of(const News& news) { return std::format("{}: {}", news.workspace.full_name(), headline_of(news)); }

// Only the link is markup, and only our own text is in it.
Message slack_message(const News& news) {
  const auto section = [](const char* type, const std::string& text) {
    return Message{{"type", "section"}, {"text", {{"type", type}, {"text", text}}}};
  };
  Message blocks =
      Message::array({section("plain_text", title_of(news)), section("plain_text", join(facts_of(news), "\n"))});
  if (news.run != nullptr) blocks.push_back(section("mrkdwn", std::format("<{}|Open the run>", news.url)));
  return {{"text", title_of(news)}, {"mrkdwn", false}, {"blocks", std::move(blocks)}};
}

// An Adaptive Card, which a Teams workflow takes. A TextRun, unlike a TextBlock, has no Markdown.
Message teams_message(const News& news) {
  const auto line = [](const std::string& text, const char* weight) {
    return Message{{"type", "RichTextBlock"},
                   {"inlines", Message::array({{{"type", "TextRun"}, {"text", text}, {"weight", weight}}})}};
  };
  Message card = {
      {"type", "AdaptiveCard"}, {"version", "1.2"}, {"body", Message::array({line(title_of(news), "Bolder")})}};
  for (const std::string& fact : facts_of(news)) card["body"].push_back(line(fact, "Default"));
  if (news.run != nullptr)
    card["actions"].push_back({{"type", "Action.OpenUrl"}, {"title", "Open the run"}, {"url", news.url}});
  return {{"type", "message"},
          {"attachments",
           Message::array({{{"contentType", "application/vnd.microsoft.card.adaptive"}, {"content", card}}})}};
}

Message assessment_message(const News& news) {
  const Run& run = *news.run;
  const Message result = {{"id", run.id},
                          {"url", news.url},
                          {"succeeded", run.status != Status::kErrored},
                          {"drifted", run.planned.has_changes},
                          {"resources_drifted", run.planned.add + run.planned.change + run.planned.destroy},
                          {"created_at", run.changed}};
  return {{"payload_version", "2"},
          {"notification_configuration_id", news.webhook_id},
          {"trigger_scope", "assessment"},
          {"trigger", news.occasion},
          {"message", headline_of(news)},
          {"details",
           {{"new_assessment_result", result},
            {"workspace_id", news.workspace.id()},
            {"workspace_name", news.workspace.name},
            {"organization_name", news.workspace.organization}}},
          {"run_url", news.url},
          {"verdict", run.planned.verdict}};
}

Message generic_message(const News& news) {
  if (news.occasion.starts_with("assessment:")) return assessment_message(news);
  const Run run = news.run == nullptr ? Run() : *news.run;
  const auto unless_test = [&](const Message& value) { return news.run == nullptr ? Message() : value; };
  const std::string& actor = news.occasion == "run:applying" ? run.confirmer : run.stopper;
  const Message notification = {{"message", headline_of(news)},
                                {"trigger", news.occasion},
                                {"run_status", news.run == nullptr ? Message() : Message(status_at(news))},
                                {"run_updated_at", run.changed},
                                {"run_updated_by", actor.empty() ? Message() : Message(actor)}};
  return {{"payload_version", 1},
          {"notification_configuration_id", news.webhook_id},
          {"run_url", unless_test(news.url)},
          {"run_id", unless_test(run.id)},
          {"run_message", unless_test(run.message)},
          {"run_created_at", run.created},
          {"run_created_by", unless_test(run.creator)},
          {"workspace_id", unless_test(news.workspace.id())},
          {"workspace_name", unless_test(news.workspace.name)},
          {"organization_name", unless_test(news.workspace.organization)},
          {"notifications", Message::array({notification})},
          {"verdict", unless_test(run.planned.verdict)}};  // This one is ours.
}

bool has_begun(const Phase& phase) {
  return std::ranges::any_of(phase.log, [](const LogPart& part) { return !part.attempt.empty(); });
}

}  // namespace

std::vector<std::string_view> occasions_of(const Run& run, std::optional<Status> earlier) {
  using enum Status;
  if (run.kind == Run::Kind::kDriftCheck && run.status == kErrored) return {"assessment:failed"};
  if (run.kind == Run::Kind::kDriftCheck && run.is_over() && run.planned.has_changes) return {"assessment:drifted"};
  if (!run.may_be_applied()) return {};
  const auto was_among = [&](std::initializer_list<Status> statuses) {
    return earlier && std::ranges::contains(statuses, *earlier);
  };
  std::vector<std::string_view> occasions;
  if (!earlier) occasions.emplace_back("run:created");
  if (has_begun(run.plan) && (!earlier || was_among({kPending, kPlanQueued}))) occasions.emplace_back("run:planning");
  if (run.awaits_confirmation() || run.awaits_approval()) occasions.emplace_back("run:needs_attention");
  if (has_begun(run.apply) && !was_among({kApplying})) occasions.emplace_back("run:applying");
  if (run.is_over())
    occasions.emplace_back(run.status == kApplied || run.status == kPlannedAndFinished ? "run:completed"
                                                                                       : "run:errored");
  return occasions;
}

std::string_view event_of(const Run& run) {
  if (run.awaits_confirmation() || run.awaits_approval()) return "run.waiting";
  if (!run.is_over()) return "";
  if (run.status == Status::kErrored) return "run.failed";
  if (run.kind != Run::Kind::kDriftCheck) return "run.finished";
  return run.planned.has_changes ? "drift.found" : "";
}

Message own_message(const Workspace& workspace, const Run& run, std::string_view delivery, const std::string& url) {
  return {{"format_version", 1},
          {"delivery", delivery},
          {"event", event_of(run)},
          {"time", run.changed},
          {"organization", workspace.organization},
          {"workspace", workspace.name},
          {"run", run.id},
          {"url", url},
          {"kind", run.kind},
          {"status", run.status},
          {"creator", run.creator},
          {"verdict", run.planned.verdict},
          {"needs_approval", run.awaits_approval()},
          {"summary", {{"add", run.planned.add}, {"change", run.planned.change}, {"destroy", run.planned.destroy}}}};
}

Message message_for(std::string_view format, const News& news) {
  if (format == "slack") return slack_message(news);
  return format == "microsoft-teams" ? teams_message(news) : generic_message(news);
}

}  // namespace tfkeep::server

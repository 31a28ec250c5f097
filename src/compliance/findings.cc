#include "compliance/findings.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/text.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::compliance {
namespace {

constexpr std::size_t kMostDetails = 10;

std::string reason_to_exempt(const Finding& finding, std::span<const Exemption> exemptions) {
  const auto found = std::ranges::find_if(exemptions, [&](const Exemption& one) {
    return matches(one.check, finding.check) && matches(one.subject, finding.subject) &&
           matches(to_lower(one.object), to_lower(finding.object.to_string()));
  });
  return found == exemptions.end() ? "" : found->reason;
}

}  // namespace

std::string Object::to_string() const { return kind + '/' + (space.empty() ? "" : space + '/') + name; }

void to_json(Message& message, const Object& object) {
  message = {{"kind", object.kind}, {"namespace", object.space}, {"name", object.name}};
}

void from_json(const Message& message, Object& object) {
  object = {message.value("kind", ""), message.value("namespace", ""), message.value("name", "")};
}

bool comes_before(const Finding& left, const Finding& right) {
  if (left.severity != right.severity) {
    return !right.is_at_least(parse_severity(left.severity).value_or(Severity::kLow));
  }
  return std::tie(left.check, left.object, left.subject) < std::tie(right.check, right.object, right.subject);
}

void Findings::add(std::string_view check, const Object& object, std::string detail, std::string subject) {
  details_[{&check_called(check), object, std::move(subject)}].insert(std::move(detail));
}

std::vector<Finding> Findings::list(std::span<const Exemption> exemptions) const {
  std::vector<Finding> findings;
  for (const auto& [key, details] : details_) {
    const auto& [check, object, subject] = key;
    const std::string identity = std::format("{}\n{}\n{}", check->id, object.to_string(), subject);
    findings.push_back({.id = crypto::to_hex(crypto::sha256(identity).substr(0, 6)),
                        .check = std::string(check->id),
                        .severity = std::string(to_string(check->severity)),
                        .title = std::string(check->title),
                        .fix = std::string(check->fix),
                        .object = object,
                        .subject = subject,
                        .detail = join_first(kMostDetails, std::vector<std::string>(std::from_range, details), "; ")});
    findings.back().exemption = reason_to_exempt(findings.back(), exemptions);
  }
  std::ranges::sort(findings, comes_before);
  return findings;
}

}  // namespace tfkeep::compliance

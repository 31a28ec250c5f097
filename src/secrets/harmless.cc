#include "secrets/harmless.h"

#include <arpa/inet.h>

#include <algorithm>
#include <ranges>
#include <string>
#include <unordered_set>

#include "base/clock.h"
#include "base/text.h"
#include "secrets/scan/characters.h"

namespace tfkeep::secrets {
namespace {

using Words = std::unordered_set<std::string_view>;

Words words(std::string_view spaced) { return split(spaced, ' ') | std::ranges::to<Words>(); }

// Takes between `least` and `most` bytes of one class, and fails if there are more.
bool take_between(std::string_view& text, const Characters& allowed, std::size_t least, std::size_t most) {
  const std::size_t count = allowed.span(text);
  text.remove_prefix(count);
  return count >= least && count <= most;
}

bool is_small_number(std::string_view text) {
  take(text, "-");
  return text.size() <= 5 && parse_unsigned(text).value_or(UINT64_MAX) <= UINT16_MAX;
}

// eu-west-1, us-gov-east-1a, europe-west4-b.
bool is_region_or_zone(std::string_view text) {
  static const Words areas =
      words("af ap ca cn eu il me mx sa us africa asia australia europe northamerica southamerica");
  static const Words directions = words("central east north northeast northwest south southeast southwest west");
  const std::size_t dash = kLower.span(text);
  if (text.size() > 26 || dash == text.size() || text[dash] != '-' || !areas.contains(text.substr(0, dash)))
    return false;
  text.remove_prefix(dash + 1);
  take(text, "gov-");
  const std::string_view direction = text.substr(0, kLower.span(text));
  text.remove_prefix(direction.size());
  take(text, "-");
  if (!directions.contains(direction) || !take_between(text, kDigit, 1, 2)) return false;
  take(text, "-");
  return take_between(text, kLower, 0, 1) && text.empty();
}

constexpr Characters kInResourceName = kAlphanumeric.with("-_./:*@$");

bool is_arn(std::string_view text) {
  return text.starts_with("arn:aws") && kInResourceName.covers(text) && std::ranges::count(text, ':') >= 5;
}

bool is_aws_id(std::string_view text) {
  static const Words kinds = words(
      "acl aclassoc ami cgw dopt eigw eipalloc eipassoc eni eni-attach fs fsap fsmt i igw key lt nat pcx pl rtb "
      "rtbassoc sg sgr snap subnet tgw tgw-attach tgw-rtb vgw vol vpc vpc-cidr-assoc vpce vpn");
  const std::size_t dash = text.rfind('-');
  if (dash == std::string_view::npos) return false;
  const std::string_view number = text.substr(dash + 1);
  return (number.size() == 8 || number.size() == 17) && kLowerHex.covers(number) &&
         kinds.contains(text.substr(0, dash));
}

bool is_azure_or_google_id(std::string_view text) {
  const bool azure = text.starts_with("/subscriptions/") && text.contains("/resourceGroups/");
  take(text, "https://www.googleapis.com/compute/v1/");
  const bool google = text.starts_with("projects/") && std::ranges::count(text, '/') >= 3;
  return (azure || google) && kInResourceName.covers(text);
}

bool is_address_or_range(std::string_view text) {
  static constexpr Characters kInAddress = kHex.with(".:");
  const std::string_view address = text.substr(0, kInAddress.span(text));
  if (address.size() < 2 || address.size() >= INET6_ADDRSTRLEN) return false;
  text.remove_prefix(address.size());
  if (take(text, "/") && !take_between(text, kDigit, 1, 3)) return false;
  in6_addr parsed{};
  return text.empty() &&
         ::inet_pton(address.contains(':') ? AF_INET6 : AF_INET, std::string(address).c_str(), &parsed) == 1;
}

bool is_time(std::string_view text) {
  return text.size() <= 30 && text.ends_with('Z') && text.starts_with("20") && parse_time(text).has_value();
}

}  // namespace

bool is_common_setting(std::string_view text) {
  static const Words settings = words(
      "* / true false True False null none None default auto yes no on off "
      "enabled Enabled ENABLED disabled Disabled DISABLED required optional active Active ACTIVE available running "
      "stopped allow Allow deny Deny private public ingress egress Inbound Outbound "
      "tcp TCP udp UDP icmp http HTTP https HTTPS Bearer standard Standard STANDARD gp2 gp3 io1 io2 arm64 x86_64 "
      "create read update delete Name Environment string number bool dynamic list set map tuple object");
  constexpr std::size_t kLongest = 11;
  return text.empty() || (text.size() <= kLongest && settings.contains(text));
}

bool is_harmless(std::string_view text) {
  return is_arn(text) || is_common_setting(text) || is_small_number(text) || is_region_or_zone(text) ||
         is_aws_id(text) || is_address_or_range(text) || is_azure_or_google_id(text) || is_time(text);
}

bool is_wordy(std::string_view text) {
  static constexpr Characters kInName = kAlphanumeric.with("-_./:@");
  constexpr std::size_t kLongestWord = 20;
  if (!kInName.covers(text) || (text.contains('@') && !text.substr(text.find('@')).contains('.'))) return false;
  const bool is_place = text.contains('.') || text.contains('/');  // Those have parts such as db1 and v2.
  for (std::string_view word; !(word = kAlphanumeric.take_run(text)).empty();) {
    const bool is_plain = kLetter.covers(word) || (word.size() <= 5 && kDigit.covers(word));
    if (word.size() > kLongestWord || looks_random(word) || (!is_plain && word.size() > (is_place ? 8 : 3)))
      return false;
  }
  return true;
}

bool looks_random(std::string_view text) {
  if (text.size() < 10) return false;
  // CamelCase has capitals too, but before whole words.
  std::size_t surprises = 0;
  for (std::size_t i = 1; i < text.size() && surprises < 3; ++i) {
    const char before = text[i - 1];
    const char c = text[i];
    const bool starts_word = i + 2 < text.size() && kLower(text[i + 1]) && kLower(text[i + 2]);
    if ((kDigit(before) && kLetter(c)) || (kLetter(before) && kDigit(c)) ||
        (kLower(before) && kUpper(c) && !starts_word)) {
      ++surprises;
    }
  }
  return surprises == 3;
}

bool looks_generated(std::string_view word) {
  return kUpper.count_in(word) > 0 && kLower.count_in(word) > 0 && looks_random(word);
}

std::string mask_random_words(std::string_view text, std::string_view stand_in) {
  std::string masked;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<std::size_t>(kBase64.span(text), 1));
    masked += looks_generated(word) ? stand_in : word;
    text.remove_prefix(word.size());
  }
  return masked;
}

}  // namespace tfkeep::secrets

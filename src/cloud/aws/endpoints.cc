#include "cloud/aws/endpoints.h"

#include <algorithm>
#include <array>
#include <format>

namespace tfkeep::aws {
namespace {

struct Partition {
  std::string_view region_prefix;
  std::string_view domain;
  std::string_view dual_stack_domain;
  std::string_view sign_in_domain;
};

constexpr std::string_view kGovernment = "us-gov-";
constexpr auto kPartitions = std::to_array<Partition>({
    {"cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn", "amazonaws.cn"},
    {"eusc-", "amazonaws.eu", "api.amazonwebservices.eu", "amazonaws-eusc.eu"},
    {kGovernment, "amazonaws.com", "api.aws", "amazonaws-us-gov.com"},
    {"us-iso-", "c2s.ic.gov", "api.aws.ic.gov", "c2shome.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov", "api.aws.scloud", "sc2shome.sgov.gov"},
    {"eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk", "csphome.adc-e.uk"},
    {"us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov", "csphome.hci.ic.gov"},
    {"", "amazonaws.com", "api.aws", "aws.amazon.com"},
});

}  // namespace

std::string standard_endpoint(std::string_view service, std::string_view region, EndpointVariant variant) {
  const Partition& partition =
      *std::ranges::find_if(kPartitions, [&](const Partition& one) { return region.starts_with(one.region_prefix); });
  const bool is_government = partition.region_prefix == kGovernment;
  std::string_view fips = variant.is_fips ? "-fips" : "";
  if (service == "s3") {
    return std::format("https://s3{}{}.{}.{}", fips, variant.is_dual_stack ? ".dualstack" : "", region,
                       partition.domain);
  }
  if (service == "signin" && !variant.is_dual_stack && (!variant.is_fips || is_government)) {
    if (variant.is_fips && region == "us-gov-west-1") return "https://signin-fips.amazonaws-us-gov.com";
    return std::format("https://{}.signin{}.{}", region, fips, partition.sign_in_domain);
  }
  if (is_government && !variant.is_dual_stack && service != "kms") fips = "";  // The usual endpoints are the FIPS ones.
  std::string_view host = service;
  if (service == "sso") host = "portal.sso";
  if (service == "sso_oidc") host = "oidc";
  return std::format("https://{}{}.{}.{}", host, fips, region,
                     variant.is_dual_stack ? partition.dual_stack_domain : partition.domain);
}

}  // namespace tfkeep::aws

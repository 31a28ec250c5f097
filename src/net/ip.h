#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace tfkeep::net {

// An IPv4 address is held in its IPv6 form, ::ffff:a.b.c.d.
struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};

  static std::optional<IpAddress> parse(const std::string& text);
  std::string to_string() const;
  // False for what is private, link-local, loopback, multicast or otherwise not routed on the internet.
  bool is_public() const;
};

struct IpRange {
  IpAddress start;
  unsigned bits = 0;

  // In CIDR notation, or one address.
  static Result<IpRange> parse(std::string_view text);
  bool contains(const IpAddress& address) const;
};

// The addresses of a host's name, in the order to try them. kUnavailable if it has none.
Result<std::vector<IpAddress>> resolve_host(const std::string& host);

}  // namespace tfkeep::net

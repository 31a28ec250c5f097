#include "net/ip.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <format>

#include "base/handle.h"
#include "base/text.h"

namespace tfkeep::net {
namespace {

constexpr unsigned kBitsBeforeIpv4 = 96;
constexpr std::size_t kBytesBeforeIpv4 = kBitsBeforeIpv4 / 8;

bool is_within(const IpAddress& address, std::initializer_list<std::string_view> ranges) {
  return std::ranges::any_of(ranges,
                             [&](std::string_view range) { return IpRange::parse(range).value().contains(address); });
}

bool is_ipv4(const IpAddress& address) { return is_within(address, {"0.0.0.0/0"}); }

}  // namespace

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  IpAddress address;
  const std::string as_ipv6 = text.contains(':') ? text : "::ffff:" + text;
  return ::inet_pton(AF_INET6, as_ipv6.c_str(), address.bytes.data()) == 1 ? std::optional(address) : std::nullopt;
}

std::string IpAddress::to_string() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(*this) ? ::inet_ntop(AF_INET, &bytes[kBytesBeforeIpv4], text.data(), text.size())
                        : ::inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

// After IANA's registries of special-purpose addresses.
bool IpAddress::is_public() const {
  if (is_within(*this, {"64:ff9b::/96"})) {  // NAT64 passes it on to the IPv4 address at its end.
    IpAddress inner = parse("0.0.0.0").value();
    std::copy(bytes.begin() + kBytesBeforeIpv4, bytes.end(), inner.bytes.begin() + kBytesBeforeIpv4);
    return inner.is_public();
  }
  if (!is_ipv4(*this)) return is_within(*this, {"2000::/3"}) && !is_within(*this, {"2001::/32", "2002::/16"});
  return !is_within(*this, {"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
                            "172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"});
}

Result<IpRange> IpRange::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const unsigned skipped = text.contains(':') ? 0 : kBitsBeforeIpv4;
  const std::optional<IpAddress> start = IpAddress::parse(std::string(parts.front()));
  const std::optional<std::uint64_t> bits = parts.size() == 1 ? 128 - skipped : parse_unsigned(parts.back());
  if (!start || !bits || *bits > 128 - skipped || parts.size() > 2) {
    return fail(Code::kInvalid, std::format("\"{}\" is not a range of addresses", text),
                "Write it as 10.1.0.0/16 or fd00::/8.");
  }
  return IpRange{.start = *start, .bits = static_cast<unsigned>(*bits) + skipped};
}

bool IpRange::contains(const IpAddress& address) const {
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((start.bytes.at(bit / 8) ^ address.bytes.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

Result<std::vector<IpAddress>> resolve_host(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); code != 0) {
    return fail(Code::kUnavailable, std::format("cannot find the address of {}: {}", host, ::gai_strerror(code)));
  }
  const Handle<addrinfo, freeaddrinfo> owner(first);
  std::vector<IpAddress> addresses;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(one->ai_addr, one->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0)
      continue;
    const std::string without_zone(split(text.data(), '%').front());
    if (const std::optional<IpAddress> address = IpAddress::parse(without_zone)) addresses.push_back(*address);
  }
  return addresses;
}

}  // namespace tfkeep::net

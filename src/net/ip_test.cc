#include "net/ip.h"

#include "base/base_testing.h"

namespace tfkeep::net {
namespace {

TEST(IpAddress, IsPublicOnlyIfTheInternetRoutesIt) {
  for (const char* text : {"0.0.0.0", "10.1.2.3", "100.100.100.200", "127.0.0.2", "169.254.169.254", "172.31.255.255",
                           "192.168.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "::ffff:10.0.0.1", "::10.0.0.1",
                           "64:ff9b::a9fe:a9fe", "2002:a00:1::", "fd00:ec2::254", "fe80::1", "ff02::1"}) {
    EXPECT_FALSE(IpAddress::parse(text).value().is_public()) << text;
  }
  for (const char* text : {"203.0.113.9", "172.32.0.0", "100.128.0.0", "64:ff9b::cb00:7109", "2001:db8::1"}) {
    EXPECT_TRUE(IpAddress::parse(text).value().is_public()) << text;
    EXPECT_EQ(IpAddress::parse(text)->to_string(), text);
  }
}

TEST(IpRange, HoldsTheAddressesOfItsPrefix) {
  const auto holds = [](const char* range, const char* address) {
    return must(IpRange::parse(range)).contains(IpAddress::parse(address).value());
  };
  EXPECT_TRUE(holds("10.1.0.0/17", "10.1.127.255"));
  EXPECT_FALSE(holds("10.1.0.0/17", "10.1.128.0"));
  EXPECT_TRUE(holds("10.1.0.1", "::ffff:10.1.0.1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "fd00::1"));
  EXPECT_TRUE(holds("fd00::/8", "fd12::1"));
  for (const char* text : {"", "10.1/16", "10.0.0.0/33", "10.0.0.0/", "::/129", "10.0.0.0/8/8", "internal"}) {
    EXPECT_THAT(IpRange::parse(text), FailsWith(Code::kInvalid)) << text;
  }
}

}  // namespace
}  // namespace tfkeep::net

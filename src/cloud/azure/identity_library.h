#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

// The one call into libtfkeep-azure, which is always built and shipped with the program.
namespace tfkeep::azure {

struct Exchange {
  std::string method;
  std::string url;
  std::map<std::string, std::string> headers;  // These two are the request's, and then the answer's.
  std::string body;
  int status = 0;  // Zero if there is no answer, and `body` then says why.
};

struct SignIn {
  enum class Way : std::uint8_t { kCertificate, kSecret, kAssertion, kMachine };

  Way way = Way::kMachine;
  std::string authority;
  std::string tenant;
  std::string client;
  std::string proof;     // The secret, the assertion, or the certificate with its key as PEM or PKCS #12.
  std::string password;  // Of the last.
  std::string scope;
  std::function<void(Exchange&)> send;  // So that our own proxies, authorities and time limits hold.

  std::string token;
  std::chrono::system_clock::time_point expires;
  std::string failure;
};

}  // namespace tfkeep::azure

extern "C" void tfkeep_azure_sign_in(tfkeep::azure::SignIn* request);

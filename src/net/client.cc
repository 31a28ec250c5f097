#include "net/client.h"

#include "base/text.h"

namespace tfkeep::net {

Result<Response> Transport::retry(bool is_conditional_write, const std::function<Result<Response>()>& attempt) const {
  constexpr int kAttempts = 7;
  const SteadyTime deadline = clock->steady_now() + 45s;  // Time-outs are slow attempts, so there are fewer of them.
  Backoff backoff(100ms, 2s);
  for (int count = 1;; ++count) {
    Result<Response> response = attempt();
    if (failed_with(response, Code::kOutcomeUnknown) && !is_conditional_write)
      response.error().code = Code::kUnavailable;
    if (!failed_with(response, Code::kUnavailable) || count == kAttempts || clock->steady_now() > deadline)
      return response;
    clock->sleep(backoff.next());
  }
}

// libcurl's built-in path leads into the folder that it was installed in.
Tls system_authorities(const Environment& environment) {
  Tls tls{.ca_file = environment.get("SSL_CERT_FILE").value_or(""),
          .ca_folder = environment.get("SSL_CERT_DIR").value_or("")};
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}) {
    if (tls.ca_file.empty() && is_file(bundle)) tls.ca_file = bundle;
  }
  return tls;
}

Code code_of_status(int status) {
  if (status == 429) return Code::kUnavailable;
  return status >= 500 && status != 501 ? Code::kOutcomeUnknown : Code::kFailed;
}

std::string excerpt(std::string_view body) {
  constexpr std::size_t kLongest = 300;
  std::string text;
  for (const std::string_view line : lines(body.substr(0, kLongest))) text.append(text.empty() ? "" : " ").append(line);
  return text;
}

}  // namespace tfkeep::net

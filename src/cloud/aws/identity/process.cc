#include "os/process.h"

#include <fcntl.h>
#include <unistd.h>

#include <format>

#include "cloud/aws/identity/sources.h"

namespace tfkeep::aws {

Result<Credentials> credentials_in(const Message& document) {
  const auto optional_text = [&](const char* name) {
    return document.contains(name) && !document.at(name).is_null() ? document.at(name).get<std::string>() : "";
  };
  Credentials credentials{.key_id = document.at("AccessKeyId"),
                          .secret = Secret(document.at("SecretAccessKey").get<std::string>()),
                          .token = Secret(optional_text("SessionToken")),
                          .expires = parse_time(optional_text("Expiration"))};
  if (credentials.expires || optional_text("Expiration").empty()) return credentials;
  return fail(Code::kCorrupt, "their Expiration is not a time such as 2030-01-02T03:04:05Z");
}

Result<Credentials> process_credentials(const Caller& caller, const std::string& command) {
  // A person can answer it. What is piped to us, such as a state, is not for it.
  const Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  os::Captured ran = TRY(os::capture({.program = "/bin/sh",
                                      .arguments = {"-c", command},
                                      .environment = caller.environment(),
                                      .input = ::isatty(STDIN_FILENO) == 1 ? STDIN_FILENO : nothing.get()}));
  const Secret output(std::move(ran.output));
  if (ran.exit_code != 0) {
    return fail(Code::kFailed, std::format("its credential_process ended with code {}", ran.exit_code),
                "Anything that the program said is above. Run it by hand to see more.");
  }
  Result<Credentials> read = json::decode(
      output.expose(), "the output of its credential_process", [](const Message& document) -> Result<Credentials> {
        if (document.at("Version") != 1)
          return fail(Code::kFailed, "its credential_process gives another Version than 1");
        return credentials_in(document);
      });
  if (!read) read.error().hint = R"(It must print {"Version": 1, "AccessKeyId": "…", "SecretAccessKey": "…"}.)";
  return read;
}

}  // namespace tfkeep::aws

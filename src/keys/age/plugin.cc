#include "keys/age/plugin.h"

#include <poll.h>

#include <csignal>
#include <format>

#include "base/text.h"
#include "crypto/encoding.h"
#include "net/address.h"
#include "os/process.h"

namespace tfkeep::keys {
namespace {

using crypto::Stanza;

constexpr std::size_t kLongestMessage = 16'000;  // It fits in a pipe, so a plugin that has died cannot block us.
constexpr int kMostCommands = 100;
constexpr Duration kLongestSilence = 5min;  // A person may have to find the key, and touch it.

std::optional<std::string> name_between(std::string_view text, std::string_view before, std::string_view after) {
  const std::string prefix = to_lower(text.substr(0, text.rfind('1')));
  if (!prefix.starts_with(before) || !prefix.ends_with(after) || prefix.size() <= before.size() + after.size())
    return std::nullopt;
  std::string name = prefix.substr(before.size(), prefix.size() - before.size() - after.size());
  return crypto::from_bech32(prefix, text) && net::is_made_of(name, "-_.+") ? std::optional(std::move(name))
                                                                            : std::nullopt;
}

// A stanza ends with the first short line of its body.
bool has_whole_stanza(std::string_view text) {
  const std::vector<std::string_view> pieces = split(text, '\n');
  return pieces.size() > 2 &&
         std::any_of(pieces.begin() + 1, pieces.end() - 1, [](auto line) { return line.size() < 64; });
}

Result<Stanza> read_stanza(int fd, std::string& unread) {
  while (!has_whole_stanza(unread)) {
    pollfd readable{.fd = fd, .events = POLLIN};
    if (despite_signals([&] { return ::poll(&readable, 1, static_cast<int>(kLongestSilence / 1ms)); }) <= 0)
      return fail(Code::kFailed, "it has been silent for 5 minutes");
    if (!read_available(fd, [&](std::string_view piece) { unread += piece; }))
      return fail(Code::kFailed, "it ended without an answer");
    if (unread.size() > kLongestMessage) return fail(Code::kFailed, "it sent too much");
  }
  std::string_view rest = unread;
  Result<Stanza> stanza = crypto::take_stanza(rest);
  unread.erase(0, unread.size() - rest.size());
  if (!stanza) return fail(Code::kFailed, "it does not speak age's plugin protocol");
  return stanza;
}

}  // namespace

std::optional<std::string> plugin_of_recipient(std::string_view recipient) {
  return name_between(recipient, "age1", "");
}

std::optional<std::string> plugin_of_identity(std::string_view identity) {
  return name_between(identity, "age-plugin-", "-");
}

// A repository must not be able to supply the program, so a relative folder on PATH does not count.
Plugin::Plugin(std::string name, Environment environment, Console& console)
    : program_("age-plugin-" + std::move(name)), environment_(std::move(environment)), console_(console) {
  const std::string path = environment_.get("PATH").value_or("");
  std::vector<std::string> folders;
  for (const std::string_view folder : split(path, ':')) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  environment_.set("PATH", folders.empty() ? "/usr/bin" : join(folders, ":"));
  environment_.unset_prefix("TFKEEP_");
}

Stanza Plugin::answer_to(const Stanza& command) {
  const std::string& type = command.arguments[0];
  const std::string text = printable(std::format("{}: {}", program_, command.body));
  if (type == "msg") {
    console_.notice(text);
    return {{"ok"}};
  }
  if (type == "request-secret" || type == "request-public") {
    const Result<Secret> typed = console_.ask_secret(text + ' ');
    return typed ? Stanza{{"ok"}, std::string(typed->expose())} : Stanza{{"fail"}};
  }
  if (type != "confirm" || command.arguments.size() < 2) return {{"unsupported"}};
  const auto choice = [&](std::size_t at) {
    return printable(crypto::from_base64_unpadded(command.arguments[at]).value_or(""));
  };
  const bool has_no = command.arguments.size() > 2;
  const Result<Secret> typed = console_.ask_secret(
      std::format("{} (Enter: {}{}) ", text, choice(1), has_no ? "; n and Enter: " + choice(2) : ""));
  return typed ? Stanza{{"ok", has_no && !typed->empty() ? "no" : "yes"}} : Stanza{{"fail"}};
}

Result<std::vector<Stanza>> Plugin::serve(int from, int to, std::string_view wanted) {
  std::vector<Stanza> results;
  std::string unread;
  for (int count = 0; count < kMostCommands; ++count) {
    Stanza command = TRY(read_stanza(from, unread));
    std::vector<std::string>& words = command.arguments;
    if (words[0] == "done") return results;
    if (words[0] == "error") return fail(Code::kFailed, printable(command.body));
    const bool is_wanted = words[0] == wanted && words.size() > 1 && words[1] == "0";
    TRY(write_all(to, crypto::write_stanza(is_wanted ? Stanza{{"ok"}} : answer_to(command)), program_));
    if (is_wanted) results.push_back({{words.begin() + 2, words.end()}, std::move(command.body)});
  }
  return fail(Code::kFailed, "it sent too much");
}

Result<std::vector<Stanza>> Plugin::converse(std::string_view state_machine, std::vector<Stanza> requests,
                                             std::string_view wanted) {
  const std::optional<Path> program = os::find_program(program_, environment_);
  if (!program) return fail(Code::kFailed, program_ + " is not on PATH", "Install that plugin of age.");
  requests.push_back({{"done"}});
  const Secret opening(requests | std::views::transform(crypto::write_stanza) | std::views::join |
                       std::ranges::to<std::string>());
  if (opening.expose().size() > kLongestMessage) return fail(Code::kInvalid, "that is too long for a plugin");

  // We keep the reading end of its input, so that writing to a plugin that has died raises no signal.
  Pipe input = TRY(make_pipe());
  Pipe output = TRY(make_pipe());
  const os::Child child = TRY(os::Child::start({.program = *program,
                                                .arguments = {std::format("--age-plugin={}", state_machine)},
                                                .environment = environment_,
                                                .input = input.read.get(),
                                                .output = output.write.get()}));
  output.write.close();
  Result<std::vector<Stanza>> results = write_all(input.write.get(), opening.expose(), program_).and_then([&] {
    return serve(output.read.get(), input.write.get(), wanted);
  });
  // It gets a moment to let go of its device.
  input.write.close();
  pollfd closed{.fd = output.read.get(), .events = POLLIN};
  ::poll(&closed, 1, 1000);
  child.signal(SIGKILL);
  best_effort(child.wait());
  if (!results) return fail(program_, results.error());
  return results;
}

Result<std::vector<Stanza>> Plugin::wrap(const Secret& file_key, const std::string& recipient) {
  std::vector<Stanza> stanzas = TRY(
      converse("recipient-v1", {{{"add-recipient", recipient}}, {{"wrap-file-key"}, std::string(file_key.expose())}},
               "recipient-stanza"));
  if (stanzas.empty() || std::ranges::any_of(stanzas, [](const Stanza& one) { return one.arguments.empty(); }))
    return fail(Code::kFailed, program_ + " has not encrypted anything");
  return stanzas;
}

Result<std::optional<Secret>> Plugin::unwrap(std::span<const Stanza> stanzas, const Secret& identity) {
  std::vector<Stanza> requests = {{{"add-identity", to_upper(identity.expose())}}};
  for (const Stanza& one : stanzas) {
    requests.push_back({{"recipient-stanza", "0"}, one.body});
    requests.back().arguments.append_range(one.arguments);
  }
  std::vector<Stanza> keys = TRY(converse("identity-v1", std::move(requests), "file-key"));
  return keys.empty() ? std::nullopt : std::optional(Secret(std::move(keys[0].body)));
}

}  // namespace tfkeep::keys

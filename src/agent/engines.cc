#include "agent/engines.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "archive/archive.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "net/address.h"
#include "os/process.h"

namespace tfkeep::agent {
namespace {

#ifdef __aarch64__
constexpr std::string_view kProcessor = "arm64";
#else
constexpr std::string_view kProcessor = "amd64";
#endif

std::optional<Engine> identify(const Path& program, const Environment& environment) {
  const Result<os::Captured> answer =
      os::capture({.program = program, .arguments = {"version", "-json"}, .environment = environment});
  const Message about = json::parse_message(answer ? answer->output : "");
  if (!about.contains("terraform_version") || !about.at("terraform_version").is_string()) return std::nullopt;
  return Engine{program, about.at("terraform_version")};
}

auto rank_of(const Engine& engine) {
  const auto numbers = split(split(engine.version, '-').front(), '.');
  return std::pair(numbers | std::views::transform(parse_unsigned) | std::ranges::to<std::vector>(), engine.version);
}

Result<std::vector<Path>> local_programs(const Settings& settings, const std::string& name,
                                         const Environment& environment) {
  std::vector<Path> programs;
  for (const Path folder : settings.engine_folders) {
    programs.push_back(folder / name);
    for (const Path& inner : TRY(list_directory(folder))) programs.push_back(inner / name);
  }
  programs.push_back(os::find_program(name, environment).value_or(Path()));
  std::erase_if(programs, std::not_fn(is_file));
  return programs;
}

// Release sites send their downloads on to a content network.
Result<std::string> download(net::Client& http, std::string url) {
  const std::string first = url;
  for (int hops = 0; hops < 5; ++hops) {
    net::Response response = TRY(http.send({.url = url, .max_response_size = std::int64_t{1} << 30}));
    if (response.status == 200) return std::move(response.body);
    url = net::header(response.headers, "location");
    if (response.status / 100 != 3 ||
        !(url.starts_with("https://") || (url.starts_with("http://") && first.starts_with("http://")))) {
      return fail(
          Code::kNotFound,
          std::format("the mirror answers with status {} for {}", response.status, first.substr(first.rfind('/') + 1)),
          "Check the mirror's URL, and that it has this version.");
    }
  }
  return fail(Code::kFailed, "the mirror redirects too often", "Check the mirror's address in the agent's settings.");
}

Result<Engine> fetch(const Settings& settings, const std::string& name, const std::string& version, net::Client& http,
                     const Path& scratch) {
  const std::string release = std::format("{}/{}{}/", settings.mirrors.at(name), name == "tofu" ? "v" : "", version);
  const std::string file =
      std::format("{}_{}_{}.zip", name, version, std::format("{}_{}", os::system_name(), kProcessor));
  const std::string sums = TRY(download(http, std::format("{}{}_{}_SHA256SUMS", release, name, version)));
  const auto is_genuine = [&](std::string_view zip) {
    return std::ranges::contains(lines(sums), std::format("{}  {}", crypto::sha256_hex(zip), file));
  };
  std::string zip = read_file(settings.downloads() / file).value_or("");
  if (!is_genuine(zip)) {
    zip = TRY(download(http, release + file));
    if (!is_genuine(zip))
      return fail(Code::kCorrupt, std::format("{} does not match the mirror's checksum", file),
                  "Run it again. If it stays so, the mirror's copy is damaged.");
    best_effort(write_file(settings.downloads() / file, zip, {.durable = false}));  // It can be fetched again.
  }
  TRY(unpack(zip, scratch));
  return Engine{scratch / name, version};
}

}  // namespace

Result<Engine> provide_engine(const Settings& settings, const std::string& name, const std::string& version,
                              const Environment& environment, net::Client& http, const Path& scratch) {
  if ((name != "terraform" && name != "tofu") || !net::is_made_of(version, ".-") || version.contains("..")) {
    return fail(Code::kInvalid, std::format("\"{} {}\" is not an engine and one exact version", name, version),
                "Set them: tfkeep admin workspace set WORKSPACE --engine tofu --version 1.11.5");
  }
  std::optional<Engine> highest;
  for (const Path& program : TRY(local_programs(settings, name, environment))) {
    std::optional<Engine> found = identify(program, environment);
    if (found && found->version == version) return *std::move(found);
    if (found && (!highest || rank_of(*found) > rank_of(*highest))) highest = std::move(found);
  }
  if (version == "latest" && highest) return *std::move(highest);
  if (version != "latest" && settings.mirrors.contains(name)) return fetch(settings, name, version, http, scratch);
  return fail(
      Code::kNotFound,
      std::format("the agent has no {} {}{}", name, version, highest ? ", though it has " + highest->version : ""),
      std::format("Give the agent --engine-dir or --{}-mirror, or choose a version that it has: tfkeep admin workspace "
                  "set WORKSPACE --version VERSION",
                  name));
}

}  // namespace tfkeep::agent

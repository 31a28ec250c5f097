#include "wrapper/project/backend_choice.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "crypto/digest.h"

namespace tfkeep::wrapper {
namespace {

using engine::Location;

Path choice_file(const BackendChoice::Place& place) {
  return engine::data_directory(place.working_directory, place.environment) / "tfkeep-backend.json";
}

// Under `tfkeep exec`, the address is our own.
Environment without_our_address(Environment environment) {
  const bool is_ours = environment.get("TF_HTTP_USERNAME") == "tfkeep" &&
                       environment.get("TF_HTTP_ADDRESS").value_or("").starts_with("http://127.0.0.1:");
  if (is_ours) environment.unset("TF_HTTP_ADDRESS");
  return environment;
}

// Where both have a setting, `over` wins.
Location laid_over(Location over, Location under) {
  over.merge(under);
  return over;
}

std::string digest_of(std::string_view type, const Location& location) {
  std::string text(type);
  for (const auto& [name, value] : location) text += std::format("\n{}={}", name, value);
  return crypto::sha256_hex(text).substr(0, 16);
}

Result<> read_last_init(const BackendChoice::Place& place, bool asks_old_backend, BackendChoice& choice) {
  const auto initialised = engine::initialised_backend(place.working_directory, place.environment);
  if (initialised && initialised->type == choice.type && !initialised->is_plain_http()) {
    choice.from_init = engine::location_in(choice.type, initialised->settings, place.folder);
    // The engine's record has the block's own settings too, and has worked them out.
    std::erase_if(choice.from_init, [&](const auto& setting) {
      const auto in_block = choice.in_block.find(setting.first);
      return in_block != choice.in_block.end() && (in_block->second.empty() || in_block->second == setting.second);
    });
    return {};
  }
  const std::optional<std::string> text = TRY(read_file_if_present(choice_file(place)));
  if (!text || asks_old_backend) return {};
  Result<> read = json::decode(*text, choice_file(place).string(), [&](const Message& saved) -> Result<> {
    if (saved.at("tfkeep_backend") != 1)
      return fail(Code::kInvalid, "a newer release initialised this folder", "Upgrade tfkeep.");
    if (saved.at("type") != choice.type) return {};
    choice.from_init = saved.at("settings");
    choice.label = saved.at("label");
    return {};
  });
  if (!read) read.error().hint = "Run `tfkeep init -reconfigure` with this folder's -backend-config options.";
  return read;
}

std::unexpected<Error> fail_computed(const BackendChoice& choice) {
  return fail(Code::kInvalid,
              std::format("the backend's `{}` is an expression, so tfkeep cannot tell which state it chooses",
                          choice.computed_setting().value()),
              std::format("If this folder has only one state, remove the backend block{}.\n"
                          "Otherwise name the state that you mean with TFKEEP_NAME.",
                          choice.file ? " from " + choice.file->string() : ""));
}

Result<Chosen> choose_named(const BackendFile& backend_file, const BackendChoice& choice, const std::string& name) {
  const std::vector<std::string> matching = states_matching(backend_file, choice);
  if (std::ranges::contains(matching, name)) return Chosen{Chosen::Kind::kState, name};
  if (!matching.empty() && choice.has_given() && !choice.computed_setting()) {
    return fail(Code::kInvalid,
                std::format(R"(the backend settings choose state "{}", but TFKEEP_NAME is "{}")", matching[0], name),
                "Correct one of the two, or unset TFKEEP_NAME.");
  }
  if (!backend_file.fingerprints.contains(
          name)) {  // The settings may have a state in the old backend, which is not to be ignored.
    const bool says_no_more =
        !choice.has_given() && !choice.computed_setting() && has_known_block(backend_file, choice);
    return says_no_more ? Chosen() : Chosen{Chosen::Kind::kAnother};
  }
  // The name stands in for the -backend-config options, as long as the block is the same.
  const bool is_only_named = !choice.has_given() && std::ranges::any_of(backend_file.backends, [&](const auto& one) {
    return one.first == name && one.second.in_block == choice.id().in_block;
  });
  return is_only_named || !has_backend_id(backend_file, name) ? Chosen() : Chosen{Chosen::Kind::kAnother};
}

}  // namespace

Result<std::optional<engine::Backend>> declared_backend(const Path& working_directory, const Environment& environment,
                                                        bool has_backend_config) {
  std::vector<engine::Backend> backends = TRY(engine::declared_backends(working_directory));
  std::erase_if(backends, [](const engine::Backend& backend) { return backend.file.filename() == kBackendFileName; });
  if (backends.empty()) return std::nullopt;
  if (!backends.back().is_plain_http()) return backends.back();

  const auto initialised = engine::initialised_backend(working_directory, environment);
  const bool has_address = has_backend_config || without_our_address(environment).get("TF_HTTP_ADDRESS") ||
                           (initialised && initialised->type == "http" && initialised->has_settings);
  return has_address ? std::optional(backends.back()) : std::nullopt;
}

Result<BackendChoice> BackendChoice::read(const Place& place, const std::string& replaced,
                                          const BackendOptions& options) {
  const std::optional<engine::Backend> block =
      TRY(declared_backend(place.working_directory, place.environment, !options.config.empty()));
  BackendChoice choice{.type = block ? block->type : replaced};
  if (choice.type.empty()) return choice;
  const auto location = [&](const hcl::Attributes& settings) {
    return engine::location_in(choice.type, settings, place.folder);
  };
  if (block) {
    choice.file = block->file;
    choice.in_block = location(block->settings);
  }
  if (!options.config.empty()) {
    choice.from_init = location(TRY(engine::read_backend_config(options.config, place.working_directory)));
    for (const std::string& option : options.config) {
      const std::string name = Path(option).filename();
      if (!option.contains('=')) choice.label = name.substr(0, name.find('.'));
    }
  } else if (!options.reconfigures) {
    TRY(read_last_init(place, options.asks_old_backend, choice));
  }
  // With no block, variables such as PGHOST are more likely meant for a provider.
  if (block) choice.from_variables = location(engine::settings_in(choice.type, without_our_address(place.environment)));
  std::erase_if(choice.from_variables, [&](const auto& setting) {
    return choice.in_block.contains(setting.first) || choice.from_init.contains(setting.first);
  });
  return choice;
}

Result<> BackendChoice::save(const Place& place) const {
  if (from_init.empty()) return remove_file(choice_file(place));
  const Message saved = {{"tfkeep_backend", 1}, {"type", type}, {"settings", from_init}, {"label", label}};
  return write_file(choice_file(place), json::to_indented_text(saved), {.mode = 0644});
}

std::optional<std::string> BackendChoice::computed_setting() const {
  for (const auto& [name, value] : laid_over(from_init, in_block)) {
    if (value.empty()) return name;
  }
  return std::nullopt;
}

BackendId BackendChoice::id() const {
  const Location given = laid_over(from_init, from_variables);
  return {.all = digest_of(type, laid_over(given, in_block)),
          .in_block = digest_of(type, in_block),
          .given = digest_of(type, from_init)};
}

bool has_backend_id(const BackendFile& backend_file, const std::string& state_name) {
  return std::ranges::any_of(backend_file.backends, [&](const auto& one) { return one.first == state_name; });
}

bool has_known_block(const BackendFile& backend_file, const BackendChoice& choice) {
  const BackendId ours = choice.id();
  return std::ranges::any_of(backend_file.backends,
                             [&](const auto& one) { return one.second.in_block == ours.in_block; });
}

bool awaits_init(const BackendFile& backend_file, const BackendChoice& choice) {
  const BackendId ours = choice.id();
  return choice.from_init.empty() && std::ranges::any_of(backend_file.backends, [&](const auto& one) {
           return one.second.in_block == ours.in_block && (!choice.has_given() || one.second.given != ours.given);
         });
}

std::vector<std::string> states_matching(const BackendFile& backend_file, const BackendChoice& choice) {
  const BackendId ours = choice.id();
  std::vector<std::string> names;
  for (const auto& [name, id] : backend_file.backends) {
    const bool is_match = id.all == ours.all || (!choice.file && id.given == ours.given);
    if (is_match && !std::ranges::contains(names, name)) names.push_back(name);
  }
  return names;
}

Result<Chosen> choose_state(const BackendFile& backend_file, const BackendChoice& choice,
                            const std::optional<std::string>& named) {
  if (backend_file.backends.empty() || choice.says_nothing()) return Chosen();
  if (named) return choose_named(backend_file, choice, *named);
  if (choice.computed_setting()) return fail_computed(choice);
  const std::vector<std::string> matching = states_matching(backend_file, choice);
  if (matching.empty()) return Chosen{Chosen::Kind::kAnother};
  if (matching.size() == 1) return Chosen{Chosen::Kind::kState, matching[0]};
  return fail(Code::kInvalid, std::format("the backend settings fit several states: {}", join(matching, ", ")),
              "Choose one with TFKEEP_NAME.");
}

}  // namespace tfkeep::wrapper

#include "engine/folder.h"

#include <unistd.h>

#include <algorithm>
#include <format>

#include "base/text.h"
#include "hcl/tokens.h"
#include "json/message.h"
#include "os/process.h"

namespace tfkeep::engine {
namespace {

// "main" for main.tf, main.tofu, main.tf.json and main.tofu.json.
std::optional<std::string> configuration_stem(const Path& file) {
  const Path name = file.extension() == ".json" ? file.stem() : file.filename();
  if (name.string().starts_with('.') || (name.extension() != ".tf" && name.extension() != ".tofu")) return std::nullopt;
  return name.stem();
}

std::string unquoted(std::string_view token) {
  return std::string(token.size() >= 2 && token.starts_with('"') ? token.substr(1, token.size() - 2) : token);
}

std::vector<Backend> backends_in_hcl(std::string_view text, const Path& file) {
  std::vector<Backend> found;
  hcl::Tokens tokens(text);
  std::string_view before_last;
  std::string_view last;
  int depth = 0;
  bool in_terraform = false;
  while (const std::optional<std::string_view> token = tokens.next()) {
    if (*token == "{") {
      if (depth == 0) in_terraform = last == "terraform" && before_last != "module";
      if (depth == 1 && in_terraform && (before_last == "backend" || last == "cloud")) {
        hcl::Tokens inside = tokens;
        found.push_back({.type = unquoted(last),
                         .has_settings = hcl::Tokens(tokens).next() != "}",
                         .file = file,
                         .settings = hcl::read_attributes(inside)});
      }
      ++depth;
    }
    if (*token == "}") --depth;
    before_last = std::exchange(last, *token);
  }
  return found;
}

// In HCL's JSON syntax, a block's body is an object or an array of objects.
std::vector<Message> bodies(const Message& parent, const char* name) {
  if (!parent.contains(name)) return {};
  return parent[name].is_array() ? parent[name].get<std::vector<Message>>() : std::vector<Message>(1, parent[name]);
}

std::vector<Backend> backends_in_json(std::string_view text, const Path& file) {
  std::vector<Backend> found;
  for (const Message& terraform : bodies(json::parse_message(text), "terraform")) {
    if (terraform.contains("cloud")) found.push_back({"cloud", true, file, hcl::attributes_in(terraform["cloud"])});
    for (const Message& backend : bodies(terraform, "backend")) {
      for (const auto& [type, settings] : backend.items()) {
        if (type != "//") found.push_back({type, !settings.empty(), file, hcl::attributes_in(settings)});
      }
    }
  }
  return found;
}

bool was_initialised_by_terraform(const Path& folder, const Environment& environment) {
  // Only tofu's http backend has the setting `headers`.
  if (Message backend = backend_record(data_directory(folder, environment)); backend["type"] == "http") {
    return !backend["config"].contains("headers");
  }
  return read_file(folder / ".terraform.lock.hcl").value_or("").contains("\"terraform init\"");
}

bool names_as_source(const Path& file, const Path& folder) {
  const std::string text = read_text_file(file).value_or("");
  hcl::Tokens tokens(text);
  while (const std::optional<std::string_view> token = tokens.next()) {
    if (*token != "source" || tokens.next() != "=") continue;
    const std::string source = unquoted(tokens.next().value_or(""));
    if (source.starts_with('.') && resolve(file.parent_path(), source) == folder) return true;
  }
  return false;
}

}  // namespace

bool is_called_as_module(const Path& folder, const Path& root) {
  namespace fs = std::filesystem;
  constexpr int kMostEntries = 50'000;
  std::error_code error;
  fs::recursive_directory_iterator walk(root, fs::directory_options::skip_permission_denied, error);
  for (int count = 0; !error && walk != std::default_sentinel && count < kMostEntries; walk.increment(error), ++count) {
    const Path& path = walk->path();
    if (path.filename().native().starts_with('.')) walk.disable_recursion_pending();
    const bool is_hcl = path.extension() == ".tf" || path.extension() == ".tofu" || path.extension() == ".hcl";
    if (is_hcl && path.parent_path() != folder && is_file(path) && names_as_source(path, folder)) return true;
  }
  return false;
}

bool is_override(const Path& file) {
  const std::string stem = configuration_stem(file).value_or("");
  return stem == "override" || stem.ends_with("_override");
}

Result<std::vector<Path>> configuration_files(const Path& folder) {
  std::vector<Path> files = TRY(list_directory(folder));
  std::erase_if(files, [](const Path& file) { return !configuration_stem(file) || !is_file(file); });
  std::ranges::stable_sort(files, {}, is_override);
  return files;
}

Result<std::vector<Backend>> declared_backends(const Path& folder) {
  std::vector<Backend> found;
  for (const Path& file : TRY(configuration_files(folder))) {
    const std::string text = TRY(read_file(file));
    if (!text.contains("backend") && !text.contains("cloud")) continue;
    const auto scan = file.extension() == ".json" ? backends_in_json : backends_in_hcl;
    found.append_range(scan(without_byte_order_mark(text), file));
  }
  return found;
}

Result<std::map<std::string, hcl::Attributes>> remote_state_blocks(const Path& folder) {
  constexpr const char* kType = "terraform_remote_state";
  std::map<std::string, hcl::Attributes> found;
  for (const Path& file : TRY(configuration_files(folder))) {
    const std::string whole = TRY(read_file(file));
    const std::string_view text = without_byte_order_mark(whole);
    if (!text.contains(kType)) continue;
    for (const Message& data : bodies(json::parse_message(text), "data")) {
      for (const Message& blocks : bodies(data, kType)) {
        for (const auto& [name, body] : blocks.items()) found[name] = hcl::attributes_in(body);
      }
    }
    hcl::Tokens tokens(text);
    while (const std::optional<std::string_view> token = tokens.next()) {
      if (*token != "data" || unquoted(tokens.next().value_or("")) != kType) continue;
      const std::string name = unquoted(tokens.next().value_or(""));
      if (tokens.next() == "{") found[name] = hcl::read_attributes(tokens);
    }
  }
  return found;
}

Result<bool> has_encryption(const Path& folder, const Environment& environment) {
  if (environment.get("TF_ENCRYPTION")) return true;
  for (const Path& file : TRY(configuration_files(folder))) {
    const std::string text = TRY(read_file(file));
    if (!text.contains("encryption")) continue;
    for (const Message& terraform : bodies(json::parse_message(without_byte_order_mark(text)), "terraform")) {
      if (terraform.contains("encryption")) return true;
    }
    hcl::Tokens tokens(without_byte_order_mark(text));
    while (const std::optional<std::string_view> token = tokens.next()) {
      if (*token != "terraform" || tokens.next() != "{") continue;
      for (int depth = 1; depth > 0;) {
        const std::string_view word = tokens.next().value_or("}");
        if (depth == 1 && word == "encryption") return true;
        depth += static_cast<int>(word == "{") - static_cast<int>(word == "}");
      }
    }
  }
  return false;
}

Message backend_record(const Path& data) {
  const Message record = json::parse_message(read_file(data / kLocalStateFile).value_or(""));
  return record.contains("backend") && record["backend"].is_object() ? record["backend"] : Message();
}

Result<> mirror_data_folder(const Path& real, const Path& ours, std::string_view type, const Message& settings) {
  Message record = json::parse_message(read_file(real / kLocalStateFile).value_or(""));
  if (!record.contains("backend") || !record["backend"].is_object()) {
    return fail(Code::kInvalid, "this folder is not initialised", "Run: tfkeep init");
  }
  record["backend"]["type"] = type;
  record["backend"]["config"] = settings;
  TRY(write_file(ours / kLocalStateFile, json::to_text(record), {.durable = false}));
  for (const Path& entry : TRY(list_directory(real))) {
    const Path name = entry.filename();
    if (name == ours.parent_path().filename() || name == kSelectionFile) continue;
    if (::symlink(("../.." / name).c_str(), (ours / name).c_str()) != 0 && errno != EEXIST)
      return fail_errno("link", ours / name);
  }
  return {};
}

Path data_directory(const Path& folder, const Environment& environment) {
  return folder / environment.get("TF_DATA_DIR").value_or(".terraform");
}

std::optional<Backend> initialised_backend(const Path& folder, const Environment& environment) {
  const Path data = data_directory(folder, environment);
  Message backend = backend_record(data);
  if (!backend["type"].is_string()) return std::nullopt;
  const bool has_settings = std::ranges::any_of(backend["config"], [](const Message& one) { return !one.is_null(); });
  return Backend{.type = backend["type"],
                 .has_settings = has_settings,
                 .file = data / kLocalStateFile,
                 .settings = hcl::attributes_in(backend["config"])};
}

std::string selected_workspace(const Path& folder, const Environment& environment) {
  const std::string file = read_file(data_directory(folder, environment) / kSelectionFile).value_or("");
  return environment.get("TF_WORKSPACE").value_or(std::string(trim(file).empty() ? kDefaultWorkspace : trim(file)));
}

Result<> select_workspace(const Path& folder, const Environment& environment, std::string_view workspace) {
  const Path file = data_directory(folder, environment) / kSelectionFile;
  return workspace == kDefaultWorkspace ? remove_file(file) : write_file(file, workspace, {.mode = 0644});
}

Result<Path> find_engine(const std::optional<std::string>& configured, const Path& folder,
                         const Environment& environment) {
  std::vector<std::string> names = {"tofu", "terraform"};
  if (configured) {
    names = {*configured};
  } else if (was_initialised_by_terraform(folder, environment)) {
    std::ranges::reverse(names);
  }
  for (const std::string& name : names) {
    if (std::optional<Path> path = os::find_program(name, environment)) return *std::move(path);
  }
  return fail(Code::kInvalid, std::format("cannot find {}", join(names, " or ")),
              "Put it on PATH, or set `engine` in tfkeep.toml (or TFKEEP_ENGINE) to its path.");
}

}  // namespace tfkeep::engine

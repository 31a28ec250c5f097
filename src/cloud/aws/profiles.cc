#include "cloud/aws/profiles.h"

#include <algorithm>
#include <array>
#include <format>

#include "base/text.h"
#include "net/address.h"

namespace tfkeep::aws {
namespace {

constexpr std::size_t kNoIndent = std::string_view::npos;
constexpr auto kOfASource =
    std::to_array<const char*>({"aws_access_key_id", "aws_secret_access_key", "role_arn", "source_profile",
                                "credential_source", "web_identity_token_file", "sso_account_id", "sso_role_name",
                                "sso_session", "sso_start_url", "credential_process", "login_session"});

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::string_view without_comment(std::string_view value) {
  for (const char* start : {" #", " ;", "\t#", "\t;"}) value = value.substr(0, value.find(start));
  return trim(value);
}

// As AWS's own tools do, this takes a file that is out of reach for none, as in a service that may not enter $HOME.
Result<Secret> read_profile_file(const Path& path) {
  return Secret(path_exists(path) ? TRY(read_text_file(path, std::size_t{64} << 20)) : "");
}

}  // namespace

class Profiles::Reader {
 public:
  Reader(Contents& contents, const File& file, Kind kind) : contents_(contents), file_(file), kind_(kind) {}

  Result<> read() {
    for (const std::string_view whole : split(file_.text, '\n')) {
      ++number_;
      const std::string_view line = trim(whole);
      if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
      if (!take_line(line, whole.find_first_not_of(" \t"))) {
        return fail(Code::kInvalid, std::format("line {} of {} is not valid", number_, file_.path.string()),
                    "Each line is [profile NAME], or key = value.");
      }
    }
    return {};
  }

 private:
  bool take_line(std::string_view line, std::size_t indent) {
    const std::size_t separator = line.find_first_of("=:");
    const std::string key = separator == std::string_view::npos ? "" : to_lower(trim(line.substr(0, separator)));
    const std::string_view value = line.substr(separator + 1);
    if (indent > indent_) {
      continue_setting(line, key, value);
    } else if (line.starts_with('[') && line.contains(']')) {
      open_section(trim(line.substr(1, line.find(']') - 1)));
    } else if (!key.empty() && key.find_first_of(" \t[") == std::string::npos) {
      set(key, value);
      key_ = key;
      indent_ = indent;
    } else {
      return false;
    }
    return true;
  }

  void continue_setting(std::string_view line, const std::string& key, std::string_view value) {
    Secret& above = (*section_)[key_];
    if (!net::is_made_of(key, "_") || (key_ == "credential_process" && !is_of_a_source(key))) {
      above = Secret(std::format("{} {}", above.expose(), line));
    } else if (above.empty()) {
      set(std::format("{}.{}", key_, key), value);
    } else {
      if (is_of_a_source(key)) doubt(profile_, "is indented further than the setting above it", "Line them up.");
      set(key, value);
    }
  }

  void open_section(std::string_view title) {
    indent_ = kNoIndent;
    section_ = &ignored_;
    profile_.clear();
    title_ = title;
    if (kind_ == Kind::kInCredentials || title == "default") {
      open(kind_, title);
      return;
    }
    const std::size_t space = std::min(title.find_first_of(" \t"), title.size());
    for (const auto& [word, kind] : {std::pair("profile", Kind::kInConfig), std::pair("sso-session", Kind::kSsoSession),
                                     std::pair("services", Kind::kServices)}) {
      if (title.substr(0, space) == word) open(kind, unquoted(trim(title.substr(space))));
    }
  }

  void open(Kind kind, std::string_view name) {
    section_ = &contents_.sections[{kind, std::string(name)}];
    if (kind != kind_) return;
    profile_ = name;
    is_respelled_ = titles_.try_emplace(profile_, title_).first->second != title_;
    if (is_respelled_ && std::ranges::any_of(*section_ | std::views::keys, is_of_a_source)) doubt_respelling();
  }

  void set(const std::string& key, std::string_view value) {
    value = without_comment(value);
    (*section_)[key] = Secret::copy_of(key == "credential_process" ? value : unquoted(value));
    if (!is_of_a_source(key)) return;
    if (is_respelled_) doubt_respelling();
    // The AWS CLI lends such a section's settings to every profile.
    if (title_ == "DEFAULT") doubt("", "is in a section called DEFAULT", "Write [default], in lower case.");
  }

  static bool is_of_a_source(const std::string& key) { return std::ranges::contains(kOfASource, key); }

  void doubt_respelling() {
    if (!profile_.empty()) doubt(profile_, "is in a second section for one profile", "Join the two sections.");
  }

  // An empty `profile` stands for all of them, and so only a DEFAULT section may give one.
  void doubt(const std::string& profile, std::string_view what, const std::string& hint) {
    if (profile.empty() && title_ != "DEFAULT") return;
    contents_.doubts.try_emplace(
        profile, Code::kInvalid,
        std::format("line {} of {} {}, and the AWS CLI and the AWS provider read that differently", number_,
                    file_.path.string(), what),
        hint);
  }

  Contents& contents_;
  const File& file_;
  Kind kind_;  // Of this file's profiles.
  std::size_t number_ = 0;
  Section ignored_;
  Section* section_ = &ignored_;
  std::string title_;
  std::string profile_;                        // Empty in a section of another kind.
  std::map<std::string, std::string> titles_;  // The first of each profile.
  bool is_respelled_ = false;                  // As in [default] and then [profile default].
  std::string key_;                            // Of the last setting, which a deeper line continues.
  std::size_t indent_ = kNoIndent;
};

Result<Profiles> Profiles::parse(const File& config, const File& credentials) {
  Profiles profiles;
  TRY(Reader(*profiles.contents_, config, Kind::kInConfig).read());
  TRY(Reader(*profiles.contents_, credentials, Kind::kInCredentials).read());
  return profiles;
}

Result<Profiles> Profiles::load(const Environment& environment) {
  const Path config = aws_path(environment, "config", "AWS_CONFIG_FILE");
  const Path credentials = aws_path(environment, "credentials", "AWS_SHARED_CREDENTIALS_FILE");
  const Secret config_text = TRY(read_profile_file(config));
  const Secret credentials_text = TRY(read_profile_file(credentials));
  return parse({config, config_text.expose()}, {credentials, credentials_text.expose()});
}

std::optional<std::string> Profiles::get(Kind kind, const std::string& name, const std::string& setting) const {
  const auto section = contents_->sections.find({kind, name});
  if (section == contents_->sections.end()) return std::nullopt;
  const auto found = section->second.find(setting);
  if (found == section->second.end() || found->second.empty()) return std::nullopt;
  return std::string(trim(found->second.expose()));
}

bool Profiles::has(const std::string& profile) const {
  return has(Kind::kInCredentials, profile) || has(Kind::kInConfig, profile);
}

std::optional<std::string> Profiles::get(const std::string& profile, const std::string& setting) const {
  return get(Kind::kInCredentials, profile, setting).or_else([&] { return get(Kind::kInConfig, profile, setting); });
}

bool Profiles::names_a_source(const std::string& profile) const {
  return std::ranges::any_of(kOfASource, [&](const char* setting) { return get(profile, setting).has_value(); });
}

Result<> Profiles::check_is_unambiguous(const std::string& profile) const {
  if (contents_->doubts.contains(profile)) return std::unexpected(contents_->doubts.at(profile));
  if (contents_->doubts.contains("") && profile != "DEFAULT" && has(profile))
    return std::unexpected(contents_->doubts.at(""));
  return {};
}

Path aws_path(const Environment& environment, std::string_view below, std::string_view variable) {
  const Path home = environment.get("HOME").value_or("/");
  const std::optional<std::string> named = environment.get(variable);
  if (!named) return home / ".aws" / below;
  return named->starts_with("~/") ? home / named->substr(2) : Path(*named);
}

}  // namespace tfkeep::aws

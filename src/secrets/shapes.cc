#include "secrets/shapes.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <optional>

#include "base/text.h"
#include "secrets/names.h"

namespace tfkeep::secrets {
namespace {

struct Shape {
  std::string_view stems;    // Every match contains one of these.
  std::string_view pattern;  // Its one group is the secret.
};

constexpr auto kShapes = std::to_array<Shape>({
    {"--BE", R"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----((?:-?[^-])*))"},
    {"PuTT", R"((PuTTY-User-Key-File-\d(?s:.*)))"},
    {"T-KE", R"((AGE-SECRET-KEY-1[0-9A-Z]{50,}))"},
    {"://", R"(://[^\s/:@"]*:([^\s/"]+)@)"},
    {"Bear", R"(Bearer +([\w.~+/-]{16,}))"},
    {".eyJ", R"((eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}))"},                                         // JSON Web Token
    {"$2a$ $2b$ $2y$", R"((\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}))"},                                   // bcrypt
    {"$1$ $5$ $6$ $y$ $apr $arg", R"((\$(?:[156y]|apr1|argon2id?)\$[\w./=,]+\$[\w./=,+$]{20,}))"},  // crypt(3)
    {"ghp_ gho_ ghu_ ghs_ ghr_ _pat", R"((gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}))"},
    {"glpa glrt gldt", R"((gl(?:pat|rt|dt)-[\w-]{20,}))"},        // GitLab
    {"xox xapp", R"(((?:xox[abeprs]|xapp)-[A-Za-z0-9-]{20,}))"},  // Slack
    {"slac", R"(hooks\.slack\.com/services/([A-Za-z0-9/]{20,}))"},
    {"k_li k_te", R"(\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,}))"},  // Stripe
    {"sk-a sk-p", R"(\b(sk-(?:ant|proj)-[\w-]{30,}))"},            // Anthropic, OpenAI
    {"AIza", R"((AIza[\w-]{35}))"},                                // Google API key
    {"ya29", R"((ya29\.[\w-]{30,}))"},                             // Google access token
    {"hvs. hvb. hvr.", R"(\b(hv[sbr]\.[\w-]{24,}))"},              // Vault
    {".atl", R"(([A-Za-z0-9]{14}\.atlasv1\.[\w-]{40,}))"},         // HCP Terraform
    {"npm_", R"(\b(npm_[A-Za-z0-9]{36}))"},
    {"pypi", R"((pypi-AgE[\w-]{40,}))"},
    {"dop_", R"((dop_v1_[0-9a-f]{64}))"},               // DigitalOcean
    {"SG.", R"(\b(SG\.[\w-]{22}\.[\w-]{43}))"},         // SendGrid
    {"sig=", R"([?&]sig=([A-Za-z0-9%+/]{30,}))"},       // Azure shared access signature
    {"ure=", R"(Signature=([A-Za-z0-9%+/~_-]{24,}))"},  // Signed URL
});

Sieve make_sieve() {
  Sieve sieve;
  for (const Shape& shape : kShapes) {
    for (const std::string_view stem : split(shape.stems, ' ')) sieve.add(stem);
  }
  return sieve;
}

// Compiling every pattern takes longer than searching a small state does, so each waits until one of its stems is seen.
class Matcher {
 public:
  explicit Matcher(const Shape& shape) : stems_(split(shape.stems, ' ')), pattern_(shape.pattern) {}

  void find(std::string_view text, std::vector<std::string_view>& values) {
    if (std::ranges::none_of(stems_, [text](std::string_view stem) { return text.contains(stem); })) return;
    std::call_once(compiled_, [this] { expression_.emplace(pattern_, RE2::Latin1); });  // Decoded bytes may be any.
    std::array<re2::StringPiece, 2> groups;
    for (std::size_t at = 0;
         expression_->Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
      const std::string_view value = trim(groups[1].empty() ? groups[0] : groups[1]);
      if (could_be_secret(value)) values.push_back(value);
      at = static_cast<std::size_t>(groups[0].data() - text.data()) + groups[0].size();
    }
  }

 private:
  std::vector<std::string_view> stems_;
  std::string_view pattern_;
  std::once_flag compiled_;
  std::optional<RE2> expression_;
};

}  // namespace

const Sieve& shape_stems() {
  static const Sieve sieve = make_sieve();
  return sieve;
}

std::vector<std::string_view> find_shaped_values(std::string_view text) {
  std::vector<std::string_view> values;
  if (!shape_stems().may_match(text)) return values;

  static std::deque<Matcher> matchers(kShapes.begin(), kShapes.end());
  for (Matcher& matcher : matchers) matcher.find(text, values);
  return values;
}

}  // namespace tfkeep::secrets

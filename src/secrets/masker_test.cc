#include "secrets/masker.h"

#include <re2/re2.h>

#include <random>

#include "base/base_testing.h"
#include "base/text.h"
#include "crypto/encoding.h"
#include "hcl/string.h"
#include "protocol/api/jobs.h"
#include "review/format/format.h"
#include "review/masked_review.h"

namespace tfkeep::secrets {
namespace {

using testing::HasSubstr;
using testing::Not;

Masker masker_of(std::initializer_list<std::string_view> secrets) {
  Masker masker;
  for (const std::string_view secret : secrets) masker.add(secret);
  return masker;
}

// Bit N of `cuts` ends a piece after byte N.
std::string in_pieces(const Masker& masker, std::string_view text, std::uint64_t cuts) {
  std::string pending;
  std::string masked;
  for (std::size_t at = 0; at < text.size(); ++at) {
    pending += text[at];
    if (((cuts >> at) & 1U) != 0) masked += masker.take_settled(pending);
  }
  return masked + masker.mask(pending);
}

TEST(Masker, OverlappingAndNestedSecretsLeaveNoPart) {
  const Masker masker = masker_of({"abcdef", "defghi", "bcde", "xxxx"});
  EXPECT_EQ(masker.mask("<abcdefghi>"), "<(sensitive)>");
  EXPECT_EQ(masker.mask("abcde."), "a(sensitive).");
  EXPECT_EQ(masker.mask("xxxxxxx xxx"), "(sensitive) xxx");
}

TEST(Masker, ASecretIsFoundAsTheEnginesEscapeItOnceOrTwice) {
  const Masker masker = masker_of({"a&b<c>\"d"});
  EXPECT_EQ(masker.mask("[a&b<c>\\\"d]"), "[(sensitive)]");
  EXPECT_EQ(masker.mask("[a\\u0026b\\u003cc\\u003e\\\"d]"), "[(sensitive)]");
  EXPECT_EQ(masker.mask("[a\\\\u0026b\\\\u003cc\\\\u003e\\\\\\\"d]"), "[(sensitive)]");
}

TEST(Masker, EverySplitOfAStreamGivesTheSameAsTheWhole) {
  const Masker masker = masker_of({"abcde", "defg", "bcde"});
  const std::string_view text = "abcdefg.abc\nbcde";
  ASSERT_EQ(masker.mask(text), "(sensitive).abc\n(sensitive)");
  for (std::uint64_t cuts = 0; cuts < std::uint64_t{1} << text.size(); ++cuts) {
    ASSERT_EQ(in_pieces(masker, text, cuts), masker.mask(text)) << cuts;
  }
}

TEST(Masker, SoDoRandomSplitsOfTextsThatAreFullOfNearMisses) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    std::mt19937_64 random(seed);
    const auto text_of = [&](std::string_view letters, std::size_t size) {
      std::string text(size, ' ');
      for (char& c : text) c = letters[random() % letters.size()];
      return text;
    };
    const std::string secret = text_of("ab", 4 + (random() % 4));
    const Masker masker = masker_of({secret, text_of("ab", 6), text_of("aaabbb\n", 9)});
    const std::string text = text_of("aaaaabbbbb\n", 60);
    const std::string masked = in_pieces(masker, text, random());
    ASSERT_EQ(masked, masker.mask(text)) << "seed " << seed;
    ASSERT_THAT(masked, Not(HasSubstr(secret))) << "seed " << seed;
  }
}

TEST(Masker, FindsASecretByLineEscapedAndInBase64) {
  const Masker masker = masker_of({"first line\nsecond \"line\""});
  EXPECT_EQ(masker.mask("  first line\n  second \"line\"\n"), "  (sensitive)\n  (sensitive)\n");
  EXPECT_EQ(masker.mask(R"("first line\nsecond \"line\"")"), R"x("(sensitive)")x");
  for (const std::string before : {"", "a", "ab"}) {
    EXPECT_THAT(masker.mask(crypto::to_base64(before + "first line\nsecond \"line\"!")), HasSubstr(Masker::kMask));
  }
}

class Disguises {
 public:
  explicit Disguises(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  // Each line has enough letters to be a secret by itself.
  std::string secret() {
    constexpr auto kOdd = std::to_array<std::string_view>({"\"", "\\", "'", "${", "%{", "<&>", " ", "\t", "\x01",
                                                           "\x7f", "é", "\xe2\x80\xa8", "🔑", "+/=", "\n", "\r\n"});
    std::string text = letters(4);
    for (std::size_t count = 1 + below(12); count > 0; --count)
      text.append(kOdd.at(below(kOdd.size()))).append(letters(4 + below(6)));
    return text;
  }

  std::string letters(std::size_t count) {
    std::string text(count, ' ');
    for (char& c : text) c = static_cast<char>('A' + below(26));
    return text;
  }

  std::string coloured(std::string_view text) {
    constexpr auto kCodes = std::to_array<std::string_view>({"\x1b[0m", "\x1b[4m", "\x1b[1;31m", "\x1b[m"});
    std::string painted;
    for (const char c : text) painted.append(below(6) == 0 ? kCodes.at(below(kCodes.size())) : "") += c;
    return painted;
  }

 private:
  std::mt19937_64 random_;
};

std::size_t longest_run(std::string_view text, const std::function<bool(char)>& counts) {
  std::size_t longest = 0;
  for (std::size_t size = 0; const char c : text) longest = std::max(longest, size = counts(c) ? size + 1 : 0);
  return longest;
}

// Without the masks and the colours.
std::string what_shows(const Masker& masker, std::string_view text, std::uint64_t cuts) {
  std::string pending;
  std::string masked;
  for (std::size_t at = 0, step = 1 + (cuts % 50); at < text.size(); at += step)
    masked += masker.take_settled(pending.append(text.substr(at, step)));
  masked += masker.mask(pending);
  RE2::GlobalReplace(&masked, "\x1b\\[[0-9;]*m", "");
  RE2::GlobalReplace(&masked, R"(\(sensitive\))", " ");
  return masked;
}

TEST(Masker, AnySecretInAnyOfOurEncodingsAndAnyColouringIsMasked) {
  using Encoding = std::function<std::string(std::string_view)>;
  const std::vector<Encoding> encodings = {[](std::string_view text) { return std::string(text); },
                                           hcl::quote,
                                           json::quote,
                                           printable,
                                           shell_quote,
                                           [](std::string_view text) { return json::to_ascii_text(text); },
                                           [](std::string_view text) { return json::quote(json::quote(text)); },
                                           [](std::string_view text) { return json::quote(hcl::quote(text)); },
                                           [](std::string_view text) { return percent_encode(text); },
                                           crypto::to_hex,
                                           crypto::to_base64,
                                           crypto::to_base64url};
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Disguises disguises(seed);
    const std::string secret = disguises.secret();
    const Masker masker = masker_of({secret});
    for (std::size_t which = 0; which < encodings.size(); ++which) {
      const std::string shown = what_shows(masker, disguises.coloured("x = " + encodings[which](secret) + ";\n"), seed);
      ASSERT_LE(longest_run(shown, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }), 1)
          << "seed " << seed << ", encoding " << which << ": " << shown;
    }
  }
}

// A few letters at each end stay, because they stand for the text around the secret too.
TEST(Masker, SoIsBase64ThatIsWrappedAtAnyWidth) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Disguises disguises(seed);
    const std::string secret = disguises.secret();
    const std::string encoded = crypto::to_base64(disguises.letters(disguises.below(3)) + secret + '\n');
    const std::string_view between = std::array{"\n", "\r\n", "\n  + ", "\\n"}.at(disguises.below(4));
    const std::size_t width = 16 + disguises.below(64);
    std::string wrapped = encoded.substr(0, disguises.below(width));
    for (std::size_t at = wrapped.size(); at < encoded.size(); at += width)
      wrapped.append(between).append(encoded.substr(at, width));

    std::string shown = what_shows(masker_of({secret}), disguises.coloured(wrapped), seed);
    RE2::GlobalReplace(&shown, R"(\\n|  \+ |[\s=])", "");
    ASSERT_LE(shown.size(), 14) << "seed " << seed << ": " << shown;
  }
}

TEST(Masker, AReviewKeepsItsMeaningWhateverWordIsASecret) {
  Masker masker;
  api::Variable{.value = R"({"version": "delete", "word": "a secret"})", .hcl = true, .sensitive = true}.add_to(masker);
  const review::Change change{.path = {".version"}, .after = review::Shown{R"("is a secret")", R"("is a sec…")"}};
  const review::Entry entry{.address = "a.b", .action = review::Action::kDelete, .changes = {change}};
  const std::string shown = review::to_json(review::masked({.resources = {entry}}, masker));
  EXPECT_THAT(shown,
              testing::AllOf(HasSubstr("format_version"), HasSubstr(R"("delete")"), HasSubstr("is (sensitive)")));
}

TEST(Masker, TellsWhichVariablesATextHolds) {
  Masker masker;
  for (const char* value : {"first-value", "second-value", R"({"inner": "first-value"})"})
    api::Variable{.value = value, .sensitive = true}.add_to(masker);
  EXPECT_THAT(masker.variables_in("a first-value"), testing::ElementsAre(0, 2));
  EXPECT_THAT(masker.variables_in(crypto::to_base64("a second-value")), testing::ElementsAre(1));
}

TEST(Masker, HidesDigestsAndGzipHoweverTheTextArrives) {
  Masker masker;
  masker.add("password");
  masker.add_all_gzip();
  const std::string text = "id=5baa61e4c9b93f3f0682250b6cf8331b7ee68fd8 \"H4sIAAAAAAAA/ypILC4uzy9KAQQAAP//\"\n";
  for (std::size_t cut = 0; cut < text.size(); ++cut) {
    std::string pending = text.substr(0, cut);
    std::string shown = masker.take_settled(pending);
    shown += masker.take_settled(pending.append(text.substr(cut)));
    EXPECT_EQ(shown, "id=(sensitive) \"(sensitive)\"\n") << cut;
  }
}

TEST(Masker, TheMembersOfASensitiveJsonValueAreSecretsToo) {
  Masker masker;
  api::Variable{.value = R"({"type":"robot","keys":[{"private":"kept-from-logs"}]})", .sensitive = true}.add_to(masker);
  api::Variable{.value = R"({"plain":"shown-in-logs"})"}.add_to(masker);
  EXPECT_EQ(masker.mask("private = kept-from-logs, shown-in-logs"), "private = (sensitive), shown-in-logs");
}

TEST(Masker, AChangeFromOneSecretToAnotherStillShowsInJson) {
  Masker masker;
  masker.add("the first secret");
  masker.add("the second secret");
  EXPECT_EQ(must(masker.mask_json(R"(["the first secret","the second secret","the first secret"])")),
            R"json(["(sensitive)","(sensitive) (value 2)","(sensitive)"])json");
}

}  // namespace
}  // namespace tfkeep::secrets

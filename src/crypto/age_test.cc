#include "crypto/age.h"

#include <zlib.h>

#include <map>

#include "base/base_testing.h"
#include "base/text.h"
#include "crypto/armor.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"

namespace tfkeep::crypto {
namespace {

struct Vector {
  std::multimap<std::string, std::string> fields;
  std::string file;
};

std::string inflated(std::string_view bytes) {
  std::string out(std::size_t{32} << 20, '\0');
  uLongf size = out.size();
  EXPECT_EQ(uncompress(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                       bytes.size()),
            Z_OK);
  out.resize(size);
  return out;
}

Vector read_vector(const Path& path) {
  const std::string text = must(read_file(path));
  const std::size_t blank = text.find("\n\n");
  Vector vector{.file = text.substr(blank + 2)};
  for (const std::string_view line : lines(std::string_view(text).substr(0, blank))) {
    const std::size_t colon = line.find(':');
    vector.fields.emplace(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
  if (vector.fields.contains("compressed")) vector.file = inflated(vector.file);
  return vector;
}

Result<std::string> decrypt_vector(const Vector& vector) {
  Result<std::string> result = decrypt(vector.file, std::span<const Identity>());
  for (const auto& [name, value] : vector.fields) {
    if (!failed_with(result, Code::kWrongKey)) break;
    if (name == "identity") result = decrypt(vector.file, must(parse_identities(value)));
    if (name == "passphrase") result = decrypt(vector.file, Secret::copy_of(value));
  }
  return result;
}

TEST(Age, GivesTheExpectedOutcomeOnThePublishedVectors) {
  const std::optional<Path> folder = corpus("age");
  if (!folder) GTEST_SKIP() << kNoCorpus;
  const std::vector<Path> files = must(list_directory(*folder));
  EXPECT_EQ(files.size(), 92);
  for (const Path& path : files) {
    SCOPED_TRACE(path.filename());
    const Vector vector = read_vector(path);
    const std::string expected = vector.fields.find("expect")->second;
    const Result<std::string> result = decrypt_vector(vector);
    if (expected == "success") {
      EXPECT_EQ(to_hex(sha256(must(result))), vector.fields.find("payload")->second);
    } else {
      EXPECT_THAT(result, FailsWith(expected == "no match" ? Code::kWrongKey : Code::kCorrupt));
    }
  }
}

class AgeFile : public testing::Test {
 protected:
  std::string sealed(std::string_view plaintext) { return encrypt(plaintext, {&identity.recipient(), 1}); }
  Result<std::string> opened(std::string_view file) { return decrypt(file, {&identity, 1}); }

  Identity identity = Identity::generate();
};

TEST_F(AgeFile, RoundTripsAtEveryChunkBoundary) {
  for (const std::size_t size : {0, 1, 65535, 65536, 65537, 131072}) {
    const std::string plaintext = random_bytes(size);
    EXPECT_EQ(must(opened(sealed(plaintext))), plaintext) << size;
  }
}

TEST_F(AgeFile, OpensForEachRecipientAndNobodyElse) {
  const Identity second = Identity::generate();
  const std::string file = encrypt("hello", std::vector{second.recipient(), identity.recipient()});
  EXPECT_EQ(must(opened(file)), "hello");
  EXPECT_EQ(must(decrypt(file, {&second, 1})), "hello");
  EXPECT_THAT(decrypt(sealed("hello"), {&second, 1}), FailsWith(Code::kWrongKey));
}

TEST_F(AgeFile, NoFlippedBitAndNoCutGoesUnnoticed) {
  const std::string file = sealed("hello");
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string flipped = file;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    EXPECT_FALSE(opened(flipped)) << at;
    EXPECT_FALSE(opened(file.substr(0, at))) << at;
  }
  EXPECT_FALSE(opened(file + '\0'));
}

TEST_F(AgeFile, ACutAtAChunkBoundaryIsNoticed) {
  const std::string file = sealed(std::string(65537, 'x'));
  EXPECT_THAT(opened(file.substr(0, file.size() - 17)), FailsWith(Code::kCorrupt));
}

TEST_F(AgeFile, ArmourIsFoundInATimestampedLog) {
  const std::string file = sealed(random_bytes(300));
  const std::string armored = armor(file);
  std::string log = "12:00:00 Applying\r\n";
  for (const std::string_view line : lines(armored)) log.append("12:00:01 ").append(line).append("\r\n");
  EXPECT_EQ(must(find_armored(log + "12:00:02 Done\r\n")), file);
  EXPECT_THAT(find_armored(log + log), FailsSaying("more than one"));
  EXPECT_THAT(find_armored(armored.substr(0, 200)), FailsSaying("cut short"));
}

TEST_F(AgeFile, KeysSurviveTheirTextForm) {
  const std::string file = std::format("\xEF\xBB\xBF# created\r\n\r\n{}\r\n", identity.to_secret().expose());
  const std::string recipient = identity.recipient().to_string();
  EXPECT_EQ(must(parse_identities(file)).at(0).recipient().to_string(), recipient);
  EXPECT_EQ(must(Recipient::parse(recipient)).bytes(), identity.recipient().bytes());
}

TEST_F(AgeFile, BadRecipientsAreRefusedWithoutRepeatingASecret) {
  const Result<Recipient> mistaken = Recipient::parse(identity.to_secret().expose());
  EXPECT_THAT(mistaken, FailsSaying("private age key"));
  EXPECT_THAT(mistaken, testing::Not(FailsSaying(std::string(identity.to_secret().expose()))));
  EXPECT_THAT(Recipient::parse("age1pq1qqqq"), FailsSaying("age1pq1… is not a valid"));
  EXPECT_THAT(Recipient::parse(to_bech32("age", std::string(32, '\0'))), FailsSaying("not a valid"));
}

}  // namespace
}  // namespace tfkeep::crypto

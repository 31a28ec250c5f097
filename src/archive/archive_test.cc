#include "archive/archive.h"

#include <format>
#include <numeric>

#include "base/base_testing.h"

namespace tfkeep {
namespace {

namespace fs = std::filesystem;

// One entry of a tar, written by hand because `pack` makes no bad ones.
std::string entry(char type, std::string_view name, std::string_view target = "", std::string data = "") {
  std::string head(512, '\0');
  const auto put = [&](std::size_t at, std::string_view text) { head.replace(at, text.size(), text); };
  put(0, name);
  put(100, "0004755");
  put(124, std::format("{:011o}", data.size()));
  put(148, "        ");
  head[156] = type;
  put(157, target);
  put(257, "ustar");
  put(263, "00");
  put(148, std::format("{:06o}{}", std::accumulate(head.begin(), head.end(), 0), '\0'));
  data.resize((data.size() + 511) / 512 * 512);
  return head + data;
}
std::string file(std::string_view name) { return entry('0', name, "", "text"); }
std::string symbolic(std::string_view name, std::string_view target) { return entry('2', name, target); }

class Archive : public testing::Test {
 protected:
  Result<> unpack_anew(const std::string& entries, ArchiveLimits limits = {}) {
    must(remove_tree(inside));
    return unpack(entries + std::string(1024, '\0'), inside, limits);
  }

  TempDir folder;
  Path inside = folder / "inside";
};

TEST_F(Archive, NoNameOrLinkLeadsOutside) {
  const std::string absolute = folder / "escaped";
  ASSERT_LT(absolute.size(), 100);
  for (const std::string& entries : {
           file("../escaped"),
           file("a/../../escaped"),
           file(absolute),
           symbolic("up", ".."),
           symbolic("up", absolute),
           symbolic("up", "..") + file("up/escaped"),
           symbolic("up", "..") + symbolic("up/escaped", "inside"),
           symbolic("out", "../escaped") + file("out"),
           symbolic("a/here", "..") + symbolic("up", "a/here/.."),
       }) {
    EXPECT_THAT(unpack_anew(entries), FailsWith(Code::kInvalid)) << entries.substr(0, entries.find('\0'));
    EXPECT_THAT(must(list_directory(folder.path())), testing::ElementsAre(inside));
  }
}

TEST_F(Archive, HardLinksDevicesAndPipesAreRefused) {
  must(write_file(folder / "theirs", "private"));
  for (const std::string& entries : {entry('1', "ours", "../theirs"), entry('3', "ours"), entry('6', "ours")}) {
    EXPECT_THAT(unpack_anew(entries), FailsSaying("is no file, folder or symbolic link"));
    EXPECT_FALSE(path_exists(inside / "ours"));
  }
}

TEST_F(Archive, NothingExpandsBeyondTheLimits) {
  must(write_file(folder / "source/zeros", std::string(1'000'000, '\0')));
  const std::string bomb = must(pack(folder / "source"));
  ASSERT_LT(bomb.size(), 10'000);
  EXPECT_THAT(unpack(bomb, folder / "exact", {.bytes = 1'000'000}), Succeeds());
  EXPECT_THAT(unpack(bomb, inside, {.bytes = 999'999}), FailsSaying("beyond its limit"));
  EXPECT_LE(fs::file_size(inside / "zeros"), 999'999);

  EXPECT_THAT(unpack_anew(file("a") + file("b"), {.entries = 2}), Succeeds());
  EXPECT_THAT(unpack_anew(file("a") + file("b") + file("c"), {.entries = 2}), FailsSaying("one too many"));
  EXPECT_THAT(unpack_anew(file("a/b/c/d"), {.entries = 2}), FailsSaying("too many folders"));
  const std::string long_target = entry('K', "././@LongLink", "", std::string(3000, 'x'));
  EXPECT_THAT(unpack_anew(long_target + symbolic("a", "x")), FailsSaying("too long"));
  EXPECT_THAT(unpack(bomb.substr(0, bomb.size() / 2), folder / "half"), FailsSaying("damaged"));
}

TEST_F(Archive, OfAModeOnlyTheExecutableBitIsKept) {
  must(unpack_anew(file("script")));
  EXPECT_EQ(fs::status(inside / "script").permissions() & (fs::perms::set_uid | fs::perms::owner_exec),
            fs::perms::owner_exec);
}

TEST_F(Archive, WhatIsPackedComesBack) {
  const Path source = folder / "source";
  const Path deep = Path("naïve") / std::string(200, 'n');
  must(write_file(source / deep, std::string("a\0b", 3)));
  must(write_file(source / "left-out/file", "x"));
  must(make_directories(source / "empty"));
  fs::create_symlink(deep, source / "near");
  fs::create_symlink("..", source / "far");

  must(unpack(must(pack(source, [](const Path& path) { return path == "left-out"; })), inside));
  EXPECT_THAT(must(list_directory(inside)),
              testing::UnorderedElementsAre(inside / "naïve", inside / "empty", inside / "near"));
  EXPECT_EQ(fs::read_symlink(inside / "near"), deep);
  EXPECT_EQ(must(read_file(inside / deep)), std::string("a\0b", 3));
}

}  // namespace
}  // namespace tfkeep

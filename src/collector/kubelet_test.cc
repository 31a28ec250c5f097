#include "collector/kubelet.h"

#include <format>

#include "base/base_testing.h"

namespace tfkeep::collector {
namespace {

class KubeletOnAHost : public testing::Test {
 protected:
  void put(const Path& path, std::string_view text) { must(write_file(root / path, text, {.durable = false})); }

  void start(int id, int start_time, std::string command) {
    std::ranges::replace(command, ' ', '\0');
    put(std::format("proc/{}/cmdline", id), command);
    put(std::format("proc/{}/stat", id),
        std::format("{} (kubelet) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 {} 0", id, start_time));
  }

  Result<Kubelet> find() const { return Kubelet::find(HostFiles(root.path())); }

  TempDir root;
};

TEST_F(KubeletOnAHost, HasSafeDefaultsOnlyWithAFile) {
  EXPECT_FALSE(find());
  start(1, 5, "/usr/bin/kubelet");
  EXPECT_EQ(must(find()).anonymous_auth, "true");
  put("etc/k.yaml", "kind: KubeletConfiguration");
  start(1, 5, "/usr/bin/kubelet --config /etc/k.yaml");
  EXPECT_EQ(must(find()).anonymous_auth, "false");
}

TEST_F(KubeletOnAHost, AFlagWinsOverADropInWhichWinsOverTheFile) {
  put("etc/k.yaml", "readOnlyPort: 1\nrotateCertificates: true\nauthorization: {mode: One}");
  put("etc/k.d/a.conf", "readOnlyPort: 2\nauthorization: {mode: Two}");
  start(1, 5, "kubelet --config=/etc/k.yaml --config-dir=/etc/k.d --read_only_port 3");
  const Kubelet kubelet = must(find());
  EXPECT_THAT((std::array{kubelet.rotate_certificates, kubelet.authorization_mode, kubelet.read_only_port}),
              testing::ElementsAre("true", "Two", "3"));
}

TEST_F(KubeletOnAHost, DropInsInSubfoldersCountWhereTheirFolderSorts) {
  for (const char* file : {"d/a.conf", "d/b/z.conf", "d/b.conf", "d/c.conf/deep/a.conf", "d/notes.txt", "other/a.conf"})
    put(file, "readOnlyPort: 1");
  std::filesystem::create_symlink("/other", root / "d/link");
  start(1, 5, "kubelet --config-dir=/d");
  EXPECT_THAT(must(find()).config_files,
              testing::ElementsAre("/d/a.conf", "/d/b/z.conf", "/d/b.conf", "/d/c.conf/deep/a.conf"));
}

TEST_F(KubeletOnAHost, APodThatTakesItsNameIsPassedOver) {
  start(100, 900, "kubelet --read-only-port=0");
  start(200, 5, "kubelet --read-only-port=10255");
  EXPECT_EQ(must(find()).read_only_port, "10255");
}

TEST_F(KubeletOnAHost, ALinkNeverLeadsOutOfTheHostsFolder) {
  put("etc/passwd", "the host's");
  std::filesystem::create_symlink("/etc/passwd", root / "absolute");
  std::filesystem::create_symlink("../../../../etc/passwd", root / "relative");
  for (const char* link : {"/absolute", "/relative"})
    EXPECT_EQ(must(HostFiles(root.path()).read(link, 100)), "the host's");
}

}  // namespace
}  // namespace tfkeep::collector

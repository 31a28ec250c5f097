#include "cluster/snapshots.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <format>

#include "crypto/digest.h"
#include "state/format/encrypted_file.h"

namespace tfkeep::cluster {
namespace {

constexpr std::string_view kFolder = "snapshots/";

std::string key_of(std::string_view name, std::uint64_t part) {
  return std::format("{}{}.{:04}.age", kFolder, name, part);
}

// The first part is written last and removed first, so it stands for the whole.
std::optional<Snapshot> from_first_part(const std::string& key) {
  static const RE2 pattern(
      R"(snapshots/((\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-e(\d+)-r(\d+)-(?:survivor-)?[0-9a-f]+)\.0001\.age)");
  Snapshot snapshot;
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!RE2::FullMatch(key, pattern, &snapshot.name, &year, &month, &day, &hour, &minute, &second, &snapshot.epoch,
                      &snapshot.revision)) {
    return std::nullopt;
  }
  snapshot.is_survivors = snapshot.name.contains("survivor");
  snapshot.taken = std::chrono::sys_days(std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)) +
                   std::chrono::seconds((((hour * 60) + minute) * 60) + second);
  return snapshot;
}

Result<std::string> read_part(const Fd& file, const Path& path, std::size_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = ::pread(file.get(), bytes.data(), size, static_cast<off_t>(offset));
  if (count < 0) return fail_errno("read", path);
  if (std::cmp_not_equal(count, size))
    return fail(Code::kFailed, path.string() + " changed while it was read", "Try again.");
  return bytes;
}

}  // namespace

Result<std::vector<Snapshot>> Snapshots::list() const {
  std::vector<Snapshot> snapshots;
  for (const std::string& key : TRY(blobs_.list(kFolder))) {
    if (std::optional<Snapshot> snapshot = from_first_part(key)) snapshots.push_back(*std::move(snapshot));
  }
  return snapshots;
}

Result<Snapshot> Snapshots::store(const Path& database, Snapshot snapshot) const {
  const Fd file(::open(database.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_errno("read", database);
  const auto size = static_cast<std::size_t>(status.st_size);
  const std::uint64_t parts = std::max<std::size_t>((size + part_size_ - 1) / part_size_, 1);
  snapshot.name =
      std::format("{:%Y%m%dT%H%M%S}Z-e{}-r{}-{}{}", std::chrono::floor<std::chrono::seconds>(snapshot.taken),
                  snapshot.epoch, snapshot.revision, snapshot.is_survivors ? "survivor-" : "", crypto::random_hex(3));
  for (std::uint64_t part = parts; part > 0; --part) {
    const std::size_t offset = (part - 1) * part_size_;
    const std::string bytes = TRY(read_part(file, database, offset, std::min(part_size_, size - offset)));
    const state::Label label{.kind = state::FileKind::kServer,
                             .state_name = key_of(snapshot.name, part),
                             .base = {parts},
                             .created = snapshot.taken};
    TRY(blobs_.put(label.state_name, encrypt_file(registry_.keyring(), label, bytes)));
  }
  // A rotation that began meanwhile may have missed these parts.
  const state::Keyring current = TRY(registry_.current_keyring());
  if (!registry_.keyring().has_identities_of(current))
    TRY(reencrypt_snapshots(registry_.store(), current, snapshot.name));
  return snapshot;
}

Result<> Snapshots::fetch(const std::string& name, const Path& database) const {
  const Fd file(::open(database.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return fail_errno("create", database);
  for (std::uint64_t part = 1, parts = 1; part <= parts; ++part) {
    const auto damaged = [&](std::string_view how) {
      return fail(Code::kCorrupt, std::format("part {} of snapshot {} {}", part, name, how),
                  "Choose another: tfkeep cluster snapshots, tfkeep cluster restore --snapshot NAME");
    };
    const std::optional<std::string> encrypted = TRY(blobs_.get(key_of(name, part)));
    if (!encrypted) return damaged("is missing");
    const Result<state::DecryptedFile> labelled =
        decrypt_file(registry_.keyring(), state::FileKind::kServer, *encrypted);
    if (!labelled || labelled->label.state_name != key_of(name, part)) return damaged("has been changed");
    parts = labelled->label.base.number;
    TRY(write_all(file.get(), labelled->bytes, database));
  }
  return {};
}

Result<> Snapshots::keep_newest(std::size_t count) const {
  const std::vector<Snapshot> snapshots = TRY(list());
  if (snapshots.size() <= count) return {};
  // By time, which also clears what an upload left unfinished.
  const std::string first_kept = key_of(snapshots[snapshots.size() - count].name, 1);
  const std::optional<std::string> latest = latest_of(snapshots, registry_.record());
  for (const std::string& key : TRY(blobs_.list(kFolder))) {
    const bool is_needed = latest && key.starts_with(std::string(kFolder) + *latest);
    if (key < first_kept && !is_needed) TRY(blobs_.remove(key));
  }
  return {};
}

Result<> reencrypt_snapshots(const store::Store& store, const state::Keyring& keyring, std::string_view name) {
  for (const std::string& key : TRY(store.blobs->list(kFolder))) {
    if (!key.substr(kFolder.size()).starts_with(name)) continue;
    if (const auto reencrypted = keyring.reencrypted(TRY(store.blobs->get(key)).value_or(""))) {
      TRY(store.blobs->put(key, *reencrypted));
    }
  }
  return {};
}

std::optional<std::string> latest_of(const std::vector<Snapshot>& snapshots, const ClusterRecord& record) {
  const Snapshot* latest = nullptr;
  const auto origin = std::ranges::find(snapshots, record.origin, &Snapshot::name);
  if (origin != snapshots.end()) latest = &*origin;
  for (const Snapshot& snapshot : snapshots) {
    if (snapshot.epoch == record.opened && !snapshot.is_survivors) latest = &snapshot;
  }
  for (const Snapshot& snapshot : snapshots) {
    const bool is_ahead = latest == nullptr || snapshot.revision >= latest->revision;
    if (snapshot.epoch == record.opened && snapshot.is_survivors && is_ahead) latest = &snapshot;
  }
  return latest == nullptr ? std::nullopt : std::optional(latest->name);
}

}  // namespace tfkeep::cluster

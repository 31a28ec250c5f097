#include "server/certificate_source.h"

#include "crypto/digest.h"

namespace tfkeep::server {

Result<std::optional<net::Certificate>> CertificateSource::next(Clock& clock) {
  constexpr std::size_t kMaxSize = std::size_t{1} << 20;
  constexpr std::chrono::days kLifetime(30);

  if (files_) {
    std::string chain = TRY(read_file(files_->chain, kMaxSize));
    Secret key(TRY(read_file(files_->key, kMaxSize)));
    const std::string digest = crypto::sha256(chain) + crypto::sha256(key.expose());
    if (std::exchange(digest_of_files_, digest) == digest) return std::nullopt;
    return net::Certificate{std::move(chain), std::move(key)};
  }
  const Time now = clock.now();
  const bool is_due = clock.steady_now() >= renew_at_;
  if (!is_due && now > from_ + 30min && now < until_ - kLifetime / 3) return std::nullopt;
  // If the clock has stepped, nothing says which of the two times is right. So the certificate covers both.
  from_ = is_due ? now - 1h : std::min(from_, now - 1h);
  until_ = is_due ? now + kLifetime : std::max(until_, now + kLifetime);
  crypto::Certified issued = TRY(crypto::issue_certificate(
      authority_, {.name = "tfkeep server", .hosts = hosts_, .from = from_, .until = until_}));
  renew_at_ = clock.steady_now() + kLifetime / 2;
  return net::Certificate{std::move(issued.certificate), std::move(issued.key)};
}

}  // namespace tfkeep::server

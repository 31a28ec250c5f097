#include "crypto/x509.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <format>
#include <utility>

#include "base/handle.h"
#include "crypto/digest.h"
#include "crypto/key_pair.h"
#include "crypto/openssl.h"
#include "crypto/openssl_x509.h"

namespace tfkeep::crypto {
namespace {

constexpr std::array kUsages = {"serverAuth", "clientAuth", "serverAuth,clientAuth"};

Certificate unsigned_certificate(const Subject& subject, EVP_PKEY* key) {
  const auto seconds = [](Time time) { return std::chrono::system_clock::to_time_t(time); };
  // etcd takes a client's common name for a user, and its proxy refuses to show one.
  const char* const name_field = subject.usage == Usage::kServer ? "CN" : "OU";
  Certificate certificate(X509_new());
  X509* const x509 = certificate.get();
  const std::string random = random_bytes(16);
  const Handle<BIGNUM, BN_free> serial(BN_bin2bn(bytes_of(random), static_cast<int>(random.size()), nullptr));
  require(X509_set_version(x509, X509_VERSION_3) == 1 && X509_set_pubkey(x509, key) == 1 &&
          BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(x509)) != nullptr &&
          ASN1_TIME_set(X509_getm_notBefore(x509), seconds(subject.from)) != nullptr &&
          ASN1_TIME_set(X509_getm_notAfter(x509), seconds(subject.until)) != nullptr &&
          X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), name_field, MBSTRING_UTF8, bytes_of(subject.name),
                                     static_cast<int>(subject.name.size()), -1, 0) == 1);
  return certificate;
}

bool extend(X509* certificate, X509* issuer, int kind, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Handle<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

std::string sign(X509* certificate, X509* issuer, EVP_PKEY* issuer_key) {
  const Bio text(BIO_new(BIO_s_mem()));
  require(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
          extend(certificate, issuer, NID_subject_key_identifier, "hash") &&
          extend(certificate, issuer, NID_authority_key_identifier, "keyid:always") &&
          X509_sign(certificate, issuer_key, EVP_sha256()) > 0 && PEM_write_bio_X509(text.get(), certificate) == 1);
  return text_of(text);
}

Result<std::string> alternative_names(const std::vector<std::string>& hosts) {
  std::string names;
  for (const std::string& host : hosts) {
    if (host.empty() || host.find_first_of(", /") != std::string::npos) {
      return fail(Code::kInvalid, std::format("\"{}\" is not a host name or an address", host));
    }
    const Handle<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
    names += std::format("{}{}:{}", names.empty() ? "" : ",", address ? "IP" : "DNS", host);
  }
  return names;
}

}  // namespace

Certified make_authority(std::string name, Time now) {
  constexpr Time kCertainlyPast = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);
  const Subject subject{.name = std::move(name),
                        .from = std::min(now - std::chrono::hours(1), kCertainlyPast),
                        .until = std::max(now, kCertainlyPast) + std::chrono::days(20 * 365)};
  Secret key_text = new_private_key();
  const Key key = private_key_in(key_text.expose());
  const Certificate certificate = unsigned_certificate(subject, key.get());
  X509* const x509 = certificate.get();
  require(extend(x509, x509, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
          extend(x509, x509, NID_key_usage, "critical,keyCertSign,cRLSign"));
  return {sign(x509, x509, key.get()), std::move(key_text)};
}

Result<std::string> certify(const Certified& authority, const Subject& subject, std::string_view public_key) {
  const Certificate issuer = certificate_in(authority.certificate);
  const Key issuer_key = private_key_in(authority.key.expose());
  if (!issuer || !issuer_key) return fail(Code::kCorrupt, "the certificate authority is malformed");
  const Key key = public_key_in(public_key);
  if (!key) return fail(Code::kInvalid, "the public key is malformed");

  const Certificate certificate = unsigned_certificate(subject, key.get());
  X509* const x509 = certificate.get();
  require(extend(x509, issuer.get(), NID_basic_constraints, "critical,CA:FALSE") &&
          extend(x509, issuer.get(), NID_key_usage, "critical,digitalSignature") &&
          extend(x509, issuer.get(), NID_ext_key_usage, kUsages.at(std::to_underlying(subject.usage))));
  if (!subject.hosts.empty() &&
      !extend(x509, issuer.get(), NID_subject_alt_name, TRY(alternative_names(subject.hosts)))) {
    return fail(Code::kInvalid, "the host names do not fit in a certificate");
  }
  return sign(x509, issuer.get(), issuer_key.get());
}

Result<Certified> issue_certificate(const Certified& authority, const Subject& subject) {
  Secret key = new_private_key();
  std::string certificate = TRY(certify(authority, subject, TRY(public_key_of(key))));
  return Certified{std::move(certificate), std::move(key)};
}

}  // namespace tfkeep::crypto

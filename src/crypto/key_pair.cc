#include "crypto/key_pair.h"

#include <openssl/core_names.h>
#include <openssl/x509v3.h>

#include <array>
#include <ctime>
#include <format>

#include "crypto/openssl.h"
#include "crypto/openssl_x509.h"

namespace tfkeep::crypto {
namespace {

using Digester = Handle<EVP_MD_CTX, EVP_MD_CTX_free>;

std::string public_text_of(const EVP_PKEY* key) {
  const Bio text(BIO_new(BIO_s_mem()));
  require(PEM_write_bio_PUBKEY(text.get(), key) == 1);
  return text_of(text);
}

Secret private_text_of(const Key& key) {
  const Bio text(BIO_new(BIO_s_secmem()));
  require(key && PEM_write_bio_PrivateKey(text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1);
  return Secret(text_of(text));
}

Result<Key> read_private(const Secret& text) {
  Key key = private_key_in(text.expose());
  if (!key) return fail(Code::kCorrupt, "the private key is malformed");
  return key;
}

Result<> verify_chain(X509* issuer, X509* certificate, Time now) {
  const Handle<X509_STORE, X509_STORE_free> trusted(X509_STORE_new());
  const Handle<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  require(X509_STORE_add_cert(trusted.get(), issuer) == 1 &&
          X509_STORE_CTX_init(check.get(), trusted.get(), certificate, nullptr) == 1 &&
          X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT) == 1);
  X509_STORE_CTX_set_time(check.get(), 0, std::chrono::system_clock::to_time_t(now));
  if (X509_verify_cert(check.get()) == 1) return {};
  return fail(Code::kUnidentified, std::format("the certificate is not accepted: {}",
                                               X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
}

std::string as_32_bytes(const BIGNUM* number) {
  std::string bytes(32, '\0');
  require(BN_bn2binpad(number, writable(bytes.data()), 32) == 32);
  return bytes;
}

Result<Key> read_p256(const Secret& text) {
  Key key = TRY(read_private(text));
  if (EVP_PKEY_is_a(key.get(), "EC") == 1 && EVP_PKEY_get_bits(key.get()) == 256) return key;
  return fail(Code::kCorrupt, "the private key is not on P-256");
}

}  // namespace

Secret new_private_key() { return private_text_of(Key(EVP_EC_gen("P-256"))); }

RsaKey new_rsa_key() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}));
  const auto part = [&](const char* name) {
    BIGNUM* number = nullptr;
    require(key && EVP_PKEY_get_bn_param(key.get(), name, &number) == 1);
    const Handle<BIGNUM, BN_free> owner(number);
    std::string bytes(static_cast<std::size_t>(BN_num_bytes(number)), '\0');
    BN_bn2bin(number, writable(bytes.data()));
    return bytes;
  };
  return {private_text_of(key), part(OSSL_PKEY_PARAM_RSA_N), part(OSSL_PKEY_PARAM_RSA_E)};
}

Result<std::string> public_key_of(const Secret& key) { return public_text_of(TRY(read_private(key)).get()); }

Result<std::string> sign(const Secret& key, std::string_view message) {
  const Key signer = TRY(read_private(key));
  const Digester digester(EVP_MD_CTX_new());
  std::string signature(static_cast<std::size_t>(EVP_PKEY_get_size(signer.get())), '\0');
  std::size_t size = signature.size();
  if (EVP_DigestSignInit(digester.get(), nullptr, EVP_sha256(), nullptr, signer.get()) != 1 ||
      EVP_DigestSign(digester.get(), writable(signature.data()), &size, bytes_of(message), message.size()) != 1) {
    return fail(Code::kCorrupt, "the private key cannot sign");
  }
  signature.resize(size);
  return signature;
}

Result<std::pair<std::string, std::string>> public_point_of(const Secret& key) {
  const Key pair = TRY(read_p256(key));
  const auto coordinate = [&](const char* name) {
    BIGNUM* number = nullptr;
    require(EVP_PKEY_get_bn_param(pair.get(), name, &number) == 1);
    return as_32_bytes(Handle<BIGNUM, BN_free>(number).get());
  };
  return std::pair(coordinate(OSSL_PKEY_PARAM_EC_PUB_X), coordinate(OSSL_PKEY_PARAM_EC_PUB_Y));
}

Result<std::string> sign_es256(const Secret& key, std::string_view message) {
  TRY(read_p256(key));
  const std::string encoded = TRY(sign(key, message));
  const unsigned char* at = bytes_of(encoded);
  const Handle<ECDSA_SIG, ECDSA_SIG_free> signature(d2i_ECDSA_SIG(nullptr, &at, static_cast<long>(encoded.size())));
  require(signature != nullptr);
  return as_32_bytes(ECDSA_SIG_get0_r(signature.get())) + as_32_bytes(ECDSA_SIG_get0_s(signature.get()));
}

Result<Holder> verify_holder(std::string_view authority, std::string_view certificate, std::string_view message,
                             std::string_view signature, Time now) {
  const Certificate issuer = certificate_in(authority);
  const Certificate shown = certificate_in(certificate);
  if (!issuer || !shown) return fail(Code::kUnidentified, "the certificate is malformed");
  TRY(verify_chain(issuer.get(), shown.get(), now));

  EVP_PKEY* const key = X509_get0_pubkey(shown.get());
  const Digester digester(EVP_MD_CTX_new());
  if (EVP_DigestVerifyInit(digester.get(), nullptr, EVP_sha256(), nullptr, key) != 1 ||
      EVP_DigestVerify(digester.get(), bytes_of(signature), signature.size(), bytes_of(message), message.size()) != 1) {
    return fail(Code::kUnidentified, "the signature is not the certificate's");
  }
  std::array<char, 65> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(shown.get()), NID_organizationalUnitName, name.data(), name.size());
  std::tm until{};
  require(ASN1_TIME_to_tm(X509_get0_notAfter(shown.get()), &until) == 1);
  return Holder{name.data(), public_text_of(key), Time(std::chrono::seconds(::timegm(&until)))};
}

}  // namespace tfkeep::crypto

#include "cloud/aws/identity_proof.h"

#include <re2/re2.h>

#include <format>

#include "base/text.h"
#include "cloud/aws/xml.h"
#include "crypto/digest.h"
#include "crypto/encoding.h"
#include "net/address.h"

namespace tfkeep::aws {
namespace {

constexpr std::string_view kBody = "Action=GetCallerIdentity&Version=2011-06-15";

// Signature version 4 of this one request. libcurl, which signs all others, signs only what it sends.
class Request {
 public:
  Request(const IdentityProof& proof, const StsEndpoint& sts, std::string_view statement)
      : headers_{{"content-type", "application/x-www-form-urlencoded"},
                 {"host", sts.url.substr(sts.url.find("://") + 3)},
                 {"x-amz-date", proof.time},
                 {"x-tfkeep-statement", crypto::sha256_hex(statement)}},
        scope_{proof.time.substr(0, 8), sts.region, "sts", "aws4_request"} {
    if (!proof.session_token.empty()) headers_["x-amz-security-token"] = proof.session_token;
  }

  std::string signature(const Secret& secret) const {
    std::string lines;
    for (const auto& [name, value] : headers_) lines += std::format("{}:{}\n", name, value);
    const std::string canonical = std::format("POST\n/\n\n{}\n{}\n{}", lines, names(), crypto::sha256_hex(kBody));
    Secret key(std::format("AWS4{}", secret.expose()));
    for (const std::string& part : scope_) key = Secret(crypto::hmac_sha256(key, part));
    return crypto::to_hex(
        crypto::hmac_sha256(key, std::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", headers_.at("x-amz-date"),
                                             join(scope_, "/"), crypto::sha256_hex(canonical))));
  }

  net::Headers signed_with(const IdentityProof& proof) const {
    net::Headers headers = headers_;
    headers["authorization"] = std::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                           proof.key_id, join(scope_, "/"), names(), proof.signature);
    return headers;
  }

 private:
  std::string names() const { return join(headers_ | std::views::keys | std::ranges::to<std::vector>(), ";"); }

  net::Headers headers_;
  std::vector<std::string> scope_;
};

}  // namespace

IdentityProof prove_identity(const Credentials& credentials, const StsEndpoint& sts, std::string_view statement,
                             Time now) {
  IdentityProof proof{.key_id = credentials.key_id,
                      .session_token = std::string(credentials.token.expose()),
                      .time = std::format("{:%Y%m%dT%H%M%S}Z", std::chrono::floor<std::chrono::seconds>(now))};
  proof.signature = Request(proof, sts, statement).signature(credentials.secret);
  return proof;
}

Result<AssumedRole> verify_identity(const IdentityProof& proof, const StsEndpoint& sts, std::string_view statement,
                                    net::Client& http) {
  if (!net::is_made_of(proof.key_id, "") || !net::is_made_of(proof.time, "") || !net::is_made_of(proof.signature, "") ||
      !net::is_made_of(proof.session_token + '=', "+/=-_.")) {
    return fail(Code::kUnidentified, "the proof is malformed");
  }
  const net::Response response = TRY(http.send({.method = "POST",
                                                .url = sts.url + "/",
                                                .headers = Request(proof, sts, statement).signed_with(proof),
                                                .body = kBody,
                                                .max_response_size = 1 << 16}));
  const Xml reply(response.body);
  const std::string refusal = net::excerpt(reply.first("Code"));
  if (response.status >= 500 || response.status == 429 || refusal.starts_with("Throttl")) {
    return fail(Code::kUnavailable, std::format("STS answers with status {} {}", response.status, refusal));
  }
  if (response.status != 200) return fail(Code::kUnidentified, "STS rejects the proof: " + refusal);

  static const RE2 pattern(R"(arn:([a-z-]+):sts::(\d{12}):assumed-role/([\w+=,.@-]+)/([\w+=,.@-]+))");
  const std::vector<std::string> arns = reply.all("GetCallerIdentityResponse/GetCallerIdentityResult/Arn");
  std::string partition;
  std::string account;
  AssumedRole caller;
  if (arns.size() != 1 || !RE2::FullMatch(arns[0], pattern, &partition, &account, &caller.role, &caller.session)) {
    return fail(Code::kUnidentified, "the proof is not of an IAM role", "Give the host an instance profile.");
  }
  caller.role = std::format("arn:{}:iam::{}:role/{}", partition, account, caller.role);
  return caller;
}

Result<std::string> canonical_role(std::string_view arn) {
  static const RE2 pattern(R"((arn:[a-z-]+:iam::\d{12}:role/)(?:[!-~]*/)?([\w+=,.@-]{1,64}))");
  std::string start;
  std::string name;
  if (RE2::FullMatch(arn, pattern, &start, &name)) return start + name;
  return fail(Code::kInvalid, std::format("\"{}\" is not the ARN of an IAM role", arn),
              "Write arn:aws:iam::ACCOUNT:role/NAME, with no wildcard.");
}

}  // namespace tfkeep::aws

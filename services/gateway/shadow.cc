#include "services/gateway/shadow.h"

#include <algorithm>

#include "common/serving/address.h"
#include "common/serving/dns.h"
#include "common/serving/remote.h"

namespace sonofold {
namespace {

constexpr int kMaxInFlight = 8;
constexpr size_t kMaxPixels = 4 << 20;
constexpr absl::Duration kPatience = absl::Seconds(10);

const char* AnswerOf(const v1::ClassifyResponse& reply) {
  if (std::ranges::contains(reply.lesions(), v1::VERDICT_POSSIBLY_MALIGNANT, &v1::Lesion::verdict))
    return "malignant";
  if (reply.outcome() == v1::OUTCOME_LESIONS_FOUND) return "benign";
  return reply.outcome() == v1::OUTCOME_NO_LESION_FOUND ? "no_lesion" : "not_assessed";
}

}  // namespace

void ShadowOptions::AddFlags(CommandLine& command) {
  command.Setting("--shadow", &server,
                  "HOST:PORT of a server with another bundle, to compare with");
  command.Setting("--shadow-ca", &security.authority, "PEM; turns TLS to that server on");
  command.Setting("--shadow-token-file", &security.token, "Holds a token for it");
}

absl::StatusOr<std::shared_ptr<Shadow>> Shadow::Connect(const ShadowOptions& options,
                                                        Metrics& metrics) {
  if (options.server.empty()) return nullptr;
  ASSIGN_OR_RETURN(const Target target, About("--shadow", ParseTarget(options.server)));
  RETURN_IF_ERROR(
      About("--shadow", CheckAddress(target.address.Text(),
                                     options.insecure || !options.security.authority.empty())));
  ASSIGN_OR_RETURN(const Remote remote,
                   About("--shadow", Remote::Open({options.server}, {options.security})));
  Endpoint<v1::ClassifyRequest, v1::ClassifyResponse> classify;
  sonofold::Connect(classify, remote);
  return std::make_shared<Shadow>(classify, metrics);
}

Shadow::~Shadow() {
  stop_.request_stop();
  const absl::MutexLock lock(mutex_,
                             absl::Condition(+[](int* calls) { return *calls == 0; }, &in_flight_));
}

void Shadow::Compare(const Call& call, std::string grey, const v1::ClassifyResponse& ours) {
  const char* answer = AnswerOf(ours);
  {
    const absl::MutexLock lock(mutex_);
    if (in_flight_ == kMaxInFlight || grey.size() > kMaxPixels)
      return metrics_.CountShadow(answer, "skipped");
    ++in_flight_;
  }
  v1::ClassifyRequest request;
  request.mutable_image()->set_data(std::move(grey));
  request.mutable_image()->set_raw_width(ours.mask().width());
  request.set_operating_point(ours.operating_point());
  request.mutable_vote()->set_require_all(true);
  const Call own{.request_id = call.request_id,
                 .deadline = absl::Now() + kPatience,
                 .cancellation = stop_.get_token()};
  classify_(own, std::move(request))
      .Then([this, answer](const absl::StatusOr<v1::ClassifyResponse>& theirs) {
        metrics_.CountShadow(answer, theirs.ok() ? AnswerOf(*theirs) : "failed");
        const absl::MutexLock lock(mutex_);
        --in_flight_;
      });
}

}  // namespace sonofold

// Calls to a real server: through our own channel code, and through curl and grpcurl.

#pragma once

#include <string>

#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "common/serving/remote.h"
#include "sonofold/v1/sonofold.pb.h"
#include "tests/util/process.h"

namespace sonofold {

inline v1::ClassifyRequest PhantomRequest(const PhantomOptions& options = {}) {
  v1::ClassifyRequest request;
  request.mutable_image()->set_data(EncodePng(DrawPhantom(options).image));
  return request;
}

inline Future<v1::ClassifyResponse> Classify(const std::string& address,
                                             v1::ClassifyRequest request, const Call& call = {}) {
  Endpoint<v1::ClassifyRequest, v1::ClassifyResponse> classify;
  Connect(classify, Remote::Open({address}).value());
  return classify(call, std::move(request));
}

inline std::string Fetch(const std::string& url) {
  return RunToEnd({"curl", "--silent", "--noproxy", "*", url}).output;
}

inline std::string Health(const std::string& address) {
  return RunToEnd({"grpcurl", "-plaintext", address, "grpc.health.v1.Health/Check"}).output;
}

// Whether `condition` comes true within half a minute.
template <typename Condition>
bool Eventually(Condition condition) {
  const absl::Time deadline = absl::Now() + absl::Seconds(30);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(20));
  }
  return true;
}

}  // namespace sonofold

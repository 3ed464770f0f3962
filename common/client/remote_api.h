#pragma once

#include <string>

#include "common/client/api.h"
#include "common/serving/remote.h"

namespace sonofold {

// A gateway across a channel. Unlike its other endpoints, those of streams block until they are
// done.
Api ApiOf(const Remote& gateway);

// The same for the gateway at `target`.
absl::StatusOr<Api> ConnectApi(const std::string& target, const ClientSecurity& security);

}  // namespace sonofold

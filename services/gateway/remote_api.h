#pragma once

#include <string>

#include "services/gateway/api.h"

namespace sonofold {

// The gateway at HOST:PORT. Unlike its other endpoints, analyze_clip blocks until it is done.
Api ConnectApi(const std::string& address);

}  // namespace sonofold

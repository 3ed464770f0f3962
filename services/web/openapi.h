#pragma once

#include <string>

namespace sonofold::web {

// An OpenAPI 3.1 description of the HTTP API, made from the proto's messages.
std::string OpenApi();

}  // namespace sonofold::web

// What `./run lint` parses only once.

#include <gmock/gmock.h>

#include <future>
#include <nlohmann/json.hpp>

#include "cmake/prelude.h"
#include "sonofold/internal/v1/internal.pb.h"
#include "sonofold/model/v1/bundle.pb.h"

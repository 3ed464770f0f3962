// A graph to and from the manifest. nn/graph stays free of Protobuf, to build on bare GPU hosts.

#pragma once

#include "absl/status/statusor.h"
#include "common/nn/graph/graph.h"
#include "sonofold/model/v1/bundle.pb.h"

namespace sonofold {

model::v1::Graph GraphToProto(const nn::Graph& graph);

// Fails if the graph is malformed.
absl::StatusOr<nn::Graph> GraphFromProto(const model::v1::Graph& proto);

}  // namespace sonofold

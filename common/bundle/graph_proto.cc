#include "common/bundle/graph_proto.h"

#include "common/base/status.h"

namespace sonofold {
namespace {

namespace pb = model::v1;

void Store(const nn::Conv& conv, pb::Conv& stored) {
  stored.set_channels(conv.channels);
  stored.set_kernel(conv.kernel);
  stored.set_stride(conv.stride);
  stored.set_depthwise(conv.depthwise);
  stored.set_batch_norm(conv.batch_norm);
  if (conv.residual) stored.set_residual(*conv.residual);
  stored.set_relu(conv.relu);
  stored.set_leak(conv.leak);
  stored.set_unpadded(conv.unpadded);
  stored.set_transposed(conv.transposed);
}

void Store(const nn::Op& op, pb::Layer& stored) {
  std::visit(nn::ByKind{[&](const nn::Conv& conv) { Store(conv, *stored.mutable_conv()); },
                        [&](nn::Upsample) { stored.mutable_upsample(); },
                        [&](nn::MaxPool pool) {
                          stored.mutable_max_pool()->set_kernel(pool.kernel);
                          stored.mutable_max_pool()->set_stride(pool.stride);
                        },
                        [&](const nn::Concat& concat) {
                          stored.mutable_concat()->mutable_others()->Assign(concat.others.begin(),
                                                                            concat.others.end());
                        },
                        [&](nn::Dropout dropout) { stored.set_dropout(dropout.rate); },
                        [&](nn::MirrorPad pad) { stored.set_mirror_pad(pad.border); },
                        [&](nn::ResponseNorm norm) { stored.set_response_norm(norm.span); },
                        [&](nn::GlobalMean) { stored.set_global_mean(true); }},
             op);
}

nn::Op OpOf(const pb::Layer& layer) {
  if (layer.has_upsample()) return nn::Upsample{};
  if (layer.has_max_pool()) {
    return nn::MaxPool{layer.max_pool().kernel(), layer.max_pool().stride()};
  }
  if (layer.has_concat()) {
    return nn::Concat{{layer.concat().others().begin(), layer.concat().others().end()}};
  }
  if (layer.has_dropout()) return nn::Dropout{layer.dropout()};
  if (layer.has_mirror_pad()) return nn::MirrorPad{layer.mirror_pad()};
  if (layer.has_response_norm()) return nn::ResponseNorm{layer.response_norm()};
  if (layer.has_global_mean()) return nn::GlobalMean{};
  const pb::Conv& conv = layer.conv();
  return nn::Conv{.channels = conv.channels(),
                  .kernel = conv.kernel(),
                  .stride = conv.stride(),
                  .depthwise = conv.depthwise(),
                  .batch_norm = conv.batch_norm(),
                  .residual = conv.has_residual() ? std::optional(conv.residual()) : std::nullopt,
                  .relu = conv.relu(),
                  .leak = conv.leak(),
                  .unpadded = conv.unpadded(),
                  .transposed = conv.transposed()};
}

}  // namespace

pb::Graph GraphToProto(const nn::Graph& graph) {
  pb::Graph proto;
  proto.set_input_channels(graph.input.channels);
  proto.set_input_side(graph.input.width);
  for (const nn::Layer& layer : graph.layers) {
    pb::Layer& stored = *proto.add_layers();
    stored.set_name(layer.name);
    stored.set_input(layer.input);
    Store(layer.op, stored);
  }
  return proto;
}

absl::StatusOr<nn::Graph> GraphFromProto(const pb::Graph& proto) {
  nn::Graph graph{.input = {proto.input_channels(), proto.input_side(), proto.input_side()}};
  for (const pb::Layer& layer : proto.layers()) {
    graph.Add({layer.name(), layer.input(), OpOf(layer)});
  }
  RETURN_IF_ERROR(nn::InferShapes(graph).status());
  return graph;
}

}  // namespace sonofold

#include "common/bundle/graph_proto.h"

#include "common/base/status.h"

namespace sonofold {

model::v1::Graph GraphToProto(const nn::Graph& graph) {
  model::v1::Graph proto;
  proto.set_input_channels(graph.input.channels);
  proto.set_input_side(graph.input.width);
  for (const nn::Layer& layer : graph.layers) {
    model::v1::Layer& stored = *proto.add_layers();
    stored.set_name(layer.name);
    stored.set_input(layer.input);
    const auto* conv = std::get_if<nn::Conv>(&layer.op);
    if (conv == nullptr) {
      stored.mutable_upsample();
      continue;
    }
    model::v1::Conv& settings = *stored.mutable_conv();
    settings.set_channels(conv->channels);
    settings.set_kernel(conv->kernel);
    settings.set_stride(conv->stride);
    settings.set_depthwise(conv->depthwise);
    settings.set_batch_norm(conv->batch_norm);
    if (conv->residual) settings.set_residual(*conv->residual);
    settings.set_relu(conv->relu);
  }
  return proto;
}

absl::StatusOr<nn::Graph> GraphFromProto(const model::v1::Graph& proto) {
  nn::Graph graph{.input = {proto.input_channels(), proto.input_side(), proto.input_side()}};
  for (const model::v1::Layer& layer : proto.layers()) {
    if (layer.has_upsample()) {
      graph.Add({layer.name(), layer.input(), nn::Upsample{}});
      continue;
    }
    const model::v1::Conv& conv = layer.conv();
    graph.Add(
        {layer.name(), layer.input(),
         nn::Conv{.channels = conv.channels(),
                  .kernel = conv.kernel(),
                  .stride = conv.stride(),
                  .depthwise = conv.depthwise(),
                  .batch_norm = conv.batch_norm(),
                  .residual = conv.has_residual() ? std::optional(conv.residual()) : std::nullopt,
                  .relu = conv.relu()}});
  }
  RETURN_IF_ERROR(nn::InferShapes(graph).status());
  return graph;
}

}  // namespace sonofold

#include "common/nn/torch/teacher.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linalg_eigh.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cmath>

#include "common/base/status.h"
#include "common/nn/graph/mobilenet.h"
#include "common/nn/torch/encoders.h"
#include "common/nn/torch/trainee.h"

namespace sonofold::nn {
namespace {

constexpr int kInputChannels = 2;
constexpr int kMerged = 128;  // The channels at which an outliner adds up its encoder's levels.
constexpr int kImagesAtOnceOnCpu = 8;
constexpr int kImagesAtOnceOnGpu = 32;

struct HeadLayer {
  const char* name;
  int input_channels;
  Conv conv;
};

constexpr Conv Unit(int channels, int kernel = 3, int stride = 1) {
  return {.channels = channels, .kernel = kernel, .stride = stride, .batch_norm = true};
}

// An outliner's head. The encoder finds the lesion, and a shallow path adds its edges.
constexpr HeadLayer kEdges{"head.edges", kInputChannels, Unit(16, 3, 2)};
constexpr HeadLayer kQuarter{"head.quarter", 16, Unit(48, 3, 2)};
constexpr HeadLayer kCoarse{"head.coarse", kMerged, Unit(kMerged)};
constexpr HeadLayer kMiddle{"head.middle", kMerged, Unit(96)};
constexpr HeadLayer kNarrow{"head.narrow", 96, Unit(48, 1)};
constexpr HeadLayer kFine{"head.fine", 48, Unit(48)};
const std::string kLogits = "head.logits";

std::string LevelName(size_t level) { return absl::StrCat("head.level.", level); }

at::Tensor Outline(const TorchTensors& tensors, const at::Tensor& input,
                   std::vector<at::Tensor> levels) {
  const auto unit = [&](const HeadLayer& layer, const at::Tensor& x) {
    return Convolve(layer.name, layer.conv, tensors, x).relu_();
  };
  for (size_t i = 0; i < levels.size(); ++i)
    levels[i] = Convolve(LevelName(i), {}, tensors, levels[i]);
  const at::Tensor edges = unit(kQuarter, unit(kEdges, input));
  const int64_t eighth = edges.size(2) / 2;
  at::Tensor x = unit(kCoarse, levels[2] + Resized(levels[3], levels[2].size(2)));
  x = Resized(x, eighth) + Resized(levels[0], eighth) + Resized(levels[1], eighth);
  x = unit(kNarrow, unit(kMiddle, x));
  return Convolve(kLogits, {}, tensors, unit(kFine, Resized(x, edges.size(2)) + edges));
}

Outputs Run(Task task, int side, const TorchTensors& tensors, const at::Tensor& students_input,
            const std::optional<at::Generator>& skipping) {
  const at::Tensor both =
      at::constant_pad_nd(students_input, {0, 0, 0, 0, 0, kInputChannels - students_input.size(1)});
  const at::Tensor input = Resized(both, side).contiguous(at::MemoryFormat::ChannelsLast);
  const bool outlines = task == Task::kOutline;
  const std::vector<at::Tensor> levels =
      Encode(tensors, input, outlines ? kEncoderLevels : 1, skipping);
  const at::Tensor& deepest = levels.back();
  if (outlines) return {Outline(tensors, input, levels), deepest};
  return {Convolve(kLogits, {}, tensors, deepest.to(at::kFloat).mean({2, 3}, /*keepdim=*/true)),
          deepest};
}

class TeacherNetwork final : public Network {
 public:
  TeacherNetwork(const Teacher& teacher, const Shape& input)
      : task_(teacher.task),
        side_(teacher.side),
        input_(input),
        device_(teacher.device),
        tensors_(ToTorch(teacher.weights, UseDevice(device_))) {
    // Once, and not at every run.
    for (auto& [name, tensor] : tensors_) {
      if (tensor.dim() == 2) tensor = tensor.to(StepPrecision(tensor.device()));
    }
  }

  std::vector<float> Run(std::span<const uint8_t> input) const override {
    return Flatten(Answer(input).logits);
  }

  // In fp32.
  Outputs Answer(std::span<const uint8_t> inputs) const {
    const at::Device device = UseDevice(device_);
    const at::Tensor batch = InputBatch(inputs, input_, device);
    const at::NoGradGuard no_gradients;
    std::vector<at::Tensor> logits;
    std::vector<at::Tensor> features;
    for (const at::Tensor& part :
         batch.split(device.is_cpu() ? kImagesAtOnceOnCpu : kImagesAtOnceOnGpu)) {
      const Outputs outputs =
          nn::Run(task_, side_, tensors_, part.to(StepPrecision(device)), std::nullopt);
      logits.push_back(outputs.logits);
      features.push_back(outputs.features);
    }
    return {at::cat(logits).to(at::kFloat), at::cat(features).to(at::kFloat)};
  }

 private:
  Task task_;
  int side_;
  Shape input_;
  std::string device_;
  TorchTensors tensors_;
};

}  // namespace

absl::StatusOr<Teacher> StartTeacher(Task task, int side, const Weights& published,
                                     Random& random) {
  UseOneThread();
  Teacher teacher{.task = task, .side = side};
  Weights& weights = teacher.weights;
  ASSIGN_OR_RETURN(weights, StartEncoder(published, side));
  std::vector<at::Tensor> levels;
  try {
    levels = Encode(ToTorch(weights, at::kCPU), at::zeros({1, kInputChannels, side, side}),
                    kEncoderLevels);
  } catch (const std::exception&) {
    return Invalid("a tensor of the encoder is missing, or has the wrong shape");
  }
  const auto width = [&](size_t level) { return static_cast<int>(levels[level].size(1)); };

  const Conv logits{.channels = 1};
  if (task == Task::kDiagnose) {
    AddRandomWeights(kLogits, logits, width(levels.size() - 1), random, weights);
    std::ranges::fill(weights.at(kLogits + kKernel).values, 0);
    return teacher;
  }
  for (size_t i = 0; i < levels.size(); ++i) {
    AddRandomWeights(LevelName(i), {.channels = kMerged}, width(i), random, weights,
                     Start::kLeCunUniform);
  }
  for (const auto& [name, channels, conv] : {kEdges, kQuarter, kCoarse, kMiddle, kNarrow, kFine}) {
    AddRandomWeights(name, conv, channels, random, weights, Start::kLeCunUniform);
  }
  AddRandomWeights(kLogits, logits, kFine.conv.channels, random, weights, Start::kLeCunUniform);
  weights.at(kLogits + kBias).values = {-2};  // Most pixels are clear.
  return teacher;
}

absl::StatusOr<Teacher> Fit(const Teacher& start, const Shape& input, const FitOptions& options) {
  const Trainee trainee{.input = input,
                        .forward = std::bind_front(Run, start.task, start.side),
                        .rate_share = RateShare};
  ASSIGN_OR_RETURN(Weights weights, Fit(trainee, start.weights, options));
  return Teacher{start.task, start.side, std::move(weights), options.device};
}

std::unique_ptr<Network> MakeTeacherNetwork(const Teacher& teacher, const Shape& input) {
  return std::make_unique<TeacherNetwork>(teacher, input);
}

Answerer MakeAnswerer(const Teacher& teacher, const Shape& input,
                      std::span<const uint8_t> typical) {
  const auto network = std::make_shared<TeacherNetwork>(teacher, input);
  const at::Tensor seen = network->Answer(typical).features.permute({0, 2, 3, 1}).flatten(0, 2);
  const at::Tensor mean = seen.mean(0);
  // The largest come last. An encoder that is narrower than the guess is padded with zeros.
  const at::Tensor components = std::get<1>(at::linalg_eigh(seen.t().cov().cpu()));
  const at::Tensor basis =
      at::constant_pad_nd(components, {kFeatureChannels - mean.size(0), 0}).to(mean.device());
  return [=](Batch& batch) {
    const Outputs outputs = network->Answer(batch.inputs);
    const int64_t pixels = std::ssize(batch.targets) / outputs.logits.size(0);
    batch.logits = Flatten(Resized(outputs.logits, std::lround(std::sqrt(pixels))));
    const at::Tensor reduced = (outputs.features.permute({0, 2, 3, 1}) - mean).matmul(basis);
    batch.features = Flatten(
        Resized(reduced.permute({0, 3, 1, 2}), input.width / kFeatureStride).permute({0, 2, 3, 1}));
  };
}

}  // namespace sonofold::nn

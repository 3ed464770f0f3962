// Times the folds alone on the GPU's engine, and checks their masks against the fp32 reference.

#include <algorithm>
#include <barrier>
#include <opencv2/core.hpp>
#include <print>
#include <thread>

#include "absl/time/clock.h"
#include "common/base/command_line.h"
#include "common/base/files.h"
#include "common/base/status.h"
#include "common/bundle/bundle.h"
#include "common/bundle/graph_proto.h"
#include "common/imaging/network_input.h"
#include "common/lesion/inference/inference.h"
#include "common/nn/graph/published.h"
#include "common/nn/torch/fit.h"
#include "common/nn/torch/half_network.h"
#include "common/nn/torch/torch_network.h"
#include "tools/support/dataset/truth.h"

namespace sonofold {
namespace {

struct Options {
  std::filesystem::path manifest;
  std::filesystem::path bundle = ShippedPath("models/default");
  std::string device = "cuda";
  int images = 100;
  bool published = false;
};

absl::StatusOr<std::vector<cv::Mat>> ReadInputs(const Options& options, int side, double stretch) {
  ASSIGN_OR_RETURN(std::vector<Case> cases, ReadManifest(options.manifest));
  cases.resize(std::min<size_t>(cases.size(), options.images));
  std::vector<cv::Mat> inputs;
  for (const Case& entry : cases) {
    ASSIGN_OR_RETURN(const MaskedScan scan, About(entry.place, ReadMaskedScan(entry, 2 * side)));
    const Transform view = FitToSquare({{{}, scan.grey.size()}}, side, stretch);
    inputs.push_back(MakeNetworkInput(scan.grey, view, side));
  }
  return inputs;
}

// Of an image through all the folds side by side, from bytes to logits in the host's memory.
double MedianMilliseconds(std::span<const std::unique_ptr<nn::Network>> folds,
                          const std::vector<cv::Mat>& inputs) {
  std::vector<double> times;
  absl::Time last = absl::Now();
  std::barrier all_done(std::ssize(folds), [&]() noexcept {
    const absl::Time now = absl::Now();
    times.push_back(absl::ToDoubleMilliseconds(now - std::exchange(last, now)));
  });
  {
    std::vector<std::jthread> threads;
    for (const auto& fold : folds) {
      threads.emplace_back([&, network = fold.get()] {
        for (const cv::Mat& input : inputs) {
          network->Run(BytesOf(input));
          all_done.arrive_and_wait();
        }
      });
    }
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void PrintTimes(std::string_view name, const Networks& folds, const std::vector<cv::Mat>& inputs) {
  std::println("{}: one fold {:.3f} ms, all {} side by side {:.3f} ms", name,
               MedianMilliseconds(std::span(folds).first(1), inputs), folds.size(),
               MedianMilliseconds(folds, inputs));
}

absl::Status BenchPublished(const Options& options) {
  const nn::Graph graph = nn::MultiUnet(208, 1);
  Random random(1);
  ASSIGN_OR_RETURN(const nn::Weights weights,
                   RandomWeights(graph, random, nn::Start::kLeCunUniform));
  ASSIGN_OR_RETURN(const std::vector<cv::Mat> inputs, ReadInputs(options, graph.input.width, 1));
  Networks folds(10);
  for (auto& fold : folds) fold = nn::MakeHalfNetwork(graph, weights, options.device);
  PrintTimes("The published U-net", folds, inputs);
  return absl::OkStatus();
}

absl::Status Bench(const Options& options) {
  RETURN_IF_ERROR(nn::CheckDevice(options.device));
  if (options.published) return BenchPublished(options);
  ASSIGN_OR_RETURN(const Bundle bundle, Bundle::Open(options.bundle));
  ASSIGN_OR_RETURN(const BundleWeights weights, bundle.ReadAllWeights());
  ASSIGN_OR_RETURN(const nn::Graph graph, GraphFromProto(bundle.segmenter().folds().graph()));
  ASSIGN_OR_RETURN(const std::vector<cv::Mat> inputs,
                   ReadInputs(options, bundle.fold_side(), bundle.segmenter().max_stretch()));
  Networks folds;
  std::vector<double> dice;
  for (const nn::Weights& fold : weights.folds) {
    folds.push_back(nn::MakeHalfNetwork(graph, fold, options.device));
    const auto reference = nn::MakeTorchNetwork(graph, fold);
    for (const cv::Mat& input : inputs) {
      dice.push_back(Dice(MarkLesions(*reference, BytesOf(input)),
                          MarkLesions(*folds.back(), BytesOf(input))));
    }
  }
  std::println("Dice against the reference: mean {:.4f}, least {:.4f}, of {} masks",
               cv::mean(dice)[0], std::ranges::min(dice), dice.size());
  PrintTimes("The bundle", folds, inputs);
  return absl::OkStatus();
}

}  // namespace
}  // namespace sonofold

int main(int argc, char** argv) {
  sonofold::Options options;
  sonofold::CommandLine command("sonofold-bench-folds",
                                "Times the folds on a GPU, and checks their masks.");
  command.Required("--manifest", &options.manifest, "Lists the images");
  command.Flag("--bundle", &options.bundle, "The bundle's folder");
  command.Flag("--device", &options.device, "cuda, cuda:N or cpu");
  command.Flag("--images", &options.images, "How many of them");
  command.Range("--images", 1, 100000);
  command.Flag("--published", &options.published,
               "Time ten full-width U-nets, with random weights");
  command.Examples("  sonofold-bench-folds --manifest packed/manifest.csv");
  command.OnRun([&] { return sonofold::Bench(options); });
  return command.Main(argc, argv);
}

// `sonofold bench`: whole calls over gRPC, decoding included.

#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <print>

#include "absl/strings/str_format.h"
#include "common/base/progress.h"
#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "tools/commands/commands.h"
#include "tools/support/client.h"
#include "tools/support/inputs.h"

namespace sonofold {
namespace {

constexpr int kWarmUpCalls = 10;

struct BenchOptions {
  std::vector<std::filesystem::path> inputs;
  std::string method = "segment";
  int calls = 200;
  int concurrency = 8;
  int rate = 0;
  ClientOptions client;
};

struct Sample {
  double milliseconds = 0;
  v1::Provenance provenance;
};

absl::StatusOr<std::vector<v1::Image>> LoadImages(const BenchOptions& options) {
  std::vector<v1::Image> images;
  if (options.inputs.empty()) images.emplace_back().set_data(EncodePng(DrawPhantom().image));
  for (const Input& input : ListInputs(options.inputs).images) {
    if (std::ssize(images) == options.calls) break;
    ASSIGN_OR_RETURN(images.emplace_back(), ReadImage(input.file));
  }
  if (images.empty()) return Invalid("there are no images in ", options.inputs[0].string());
  return images;
}

template <typename Request>
absl::StatusOr<std::vector<Sample>> TimeCalls(const Client& client,
                                              const std::vector<v1::Image>& images, int calls,
                                              int at_once) {
  std::vector<Sample> samples(calls);
  RETURN_IF_ERROR(ParallelFor(calls, at_once, [&](int i) {
    Request request;
    *request.mutable_image() = images[i % images.size()];
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(const auto reply, client.Send(std::move(request)));
    samples[i] = {absl::ToDoubleMilliseconds(absl::Now() - start), reply.provenance()};
    return absl::OkStatus();
  }));
  return samples;
}

std::string Percentiles(std::string_view name, std::vector<double> times) {
  std::ranges::sort(times);
  const auto at = [&](size_t percent) { return times[(times.size() * percent + 99) / 100 - 1]; };
  return absl::StrFormat("%-14s %8.2f %8.2f %8.2f %8.2f\n", Printable(name), at(50), at(90), at(99),
                         times.back());
}

std::string LatencyTable(const std::vector<Sample>& samples, bool by_stage) {
  std::vector<double> whole;
  std::vector<std::string> order;
  std::map<std::string, std::vector<double>> stages;
  for (const Sample& sample : samples) {
    whole.push_back(sample.milliseconds);
    for (const v1::StageTime& time : sample.provenance.stage_times()) {
      if (by_stage && !stages.contains(time.stage())) order.push_back(time.stage());
      stages[time.stage()].push_back(time.milliseconds());
    }
  }
  std::string table = absl::StrFormat("%-14s %8s %8s %8s %8s\n", "ms", "p50", "p90", "p99", "max");
  table += Percentiles("whole call", whole);
  for (const std::string& stage : order) table += Percentiles("  " + stage, stages[stage]);
  return table;
}

// Calls at a steady rate, whether or not the earlier ones have been answered.
template <typename Request, typename Response>
absl::Status Flood(const Endpoint<Request, Response>& endpoint,
                   const std::vector<v1::Image>& images, const BenchOptions& options) {
  std::vector<Future<Response>> calls;
  std::vector<double> milliseconds(options.calls);
  const absl::Time start = absl::Now();
  for (int i = 0; i < options.calls; ++i) {
    absl::SleepFor(start + absl::Seconds(i) / options.rate - absl::Now());
    Request request;
    *request.mutable_image() = images[i % images.size()];
    const Promise<Response> timed;
    const Call call{.deadline = absl::Now() + absl::Minutes(2)};
    endpoint(call, std::move(request))
        .Then(
            [&milliseconds, i, timed, sent = call.arrival](const absl::StatusOr<Response>& reply) {
              milliseconds[i] = absl::ToDoubleMilliseconds(absl::Now() - sent);
              timed.Set(reply.ok() ? absl::StatusOr<Response>(Response()) : reply.status());
            });
    calls.push_back(timed.future());
  }
  ASSIGN_OR_RETURN(const auto replies, All(std::move(calls)).Wait());
  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  std::map<std::string, std::vector<double>> by_code;
  for (int i = 0; i < options.calls; ++i) {
    by_code[absl::StatusCodeToString(replies[i].status().code())].push_back(milliseconds[i]);
  }
  std::println("\n{} calls/s offered\n{:<28} {:>8} {:>8} {:>8} {:>8}", options.rate, "ms", "p50",
               "p90", "p99", "max");
  for (const auto& [code, times] : by_code) {
    std::print("{}", Percentiles(absl::StrFormat("%-20s%6.1f/s", code,
                                                 static_cast<double>(times.size()) / seconds),
                                 times));
  }
  return absl::OkStatus();
}

template <typename Request>
absl::Status Bench(const BenchOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<v1::Image> images, LoadImages(options));
  ASSIGN_OR_RETURN(const Client client, Client::Open(options.client, Transport::kLoopbackGrpc));
  RETURN_IF_ERROR(TimeCalls<Request>(client, images, kWarmUpCalls, options.concurrency).status());
  const bool embedded = options.client.server.empty();
  const nn::EngineOptions& engine = options.client.engine;
  std::println("{}, {} calls over {} images, {} folds, {}", options.method, options.calls,
               images.size(), client.model().fold_count(),
               embedded ? absl::StrCat(engine.device == "cpu" ? engine.name : engine.device, " on ",
                                       options.client.process.threads, " threads")
                        : Printable(options.client.server));

  if (options.rate > 0) {
    return options.method == "segment" ? Flood(client.api().segment, images, options)
                                       : Flood(client.api().classify, images, options);
  }
  for (const int at_once : {1, options.concurrency}) {
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(const std::vector<Sample> samples,
                     TimeCalls<Request>(client, images, options.calls, at_once));
    std::print("\n{} at once: {:.1f} calls/s\n{}", at_once,
               options.calls / absl::ToDoubleSeconds(absl::Now() - start),
               LatencyTable(samples, at_once == 1));
    std::fflush(stdout);
  }
  rusage usage{};
  if (embedded && getrusage(RUSAGE_SELF, &usage) == 0) {
    std::println("\npeak resident memory, server and client: {} MB",
                 usage.ru_maxrss * 1024 / 1000000);
  }
  return absl::OkStatus();
}

}  // namespace

void AddBench(CommandLine& program) {
  CommandLine command = program.Subcommand("bench", "Measure latency and throughput over gRPC");
  const auto options = std::make_shared<BenchOptions>();
  command.Flag("FILE_OR_FOLDER", &options->inputs, "Images to send in turn [a phantom]");
  command.Flag("--method", &options->method, "Which call to time");
  command.Choices("--method", {"segment", "classify"});
  command.Flag("--calls", &options->calls, "In each of the two runs");
  command.Range("--calls", 1, 1000000);
  command.Flag("--concurrency", &options->concurrency, "Calls at once in the second run");
  command.Range("--concurrency", 1, 1024);
  command.Flag("--rate", &options->rate, "In place of those runs, offer so many calls a second");
  command.Range("--rate", 0, 100000);
  options->client.AddFlags(command);
  command.Examples(
      "  sonofold bench\n"
      "  sonofold bench scans/ --engine torch\n"
      "  sonofold bench scans/ --method classify --server 127.0.0.1:50051");
  command.OnRun([options] {
    return options->method == "segment" ? Bench<v1::SegmentRequest>(*options)
                                        : Bench<v1::ClassifyRequest>(*options);
  });
}

}  // namespace sonofold

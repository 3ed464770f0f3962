#include "common/serving/metrics.h"

#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "common/base/status.h"

namespace sonofold {
namespace {

using Histograms = prometheus::Family<prometheus::Histogram>;

void Observe(Histograms& family, const prometheus::Labels& labels, absl::Duration time) {
  static const prometheus::Histogram::BucketBoundaries kSeconds = {
      0.00025, 0.0005, 0.001, 0.002, 0.004, 0.007, 0.01, 0.015, 0.025, 0.04,
      0.06,    0.1,    0.15,  0.25,  0.5,   1,     2.5,  5,     10};
  family.Add(labels, kSeconds).Observe(absl::ToDoubleSeconds(time));
}

}  // namespace

struct Metrics::Families {
  Histograms& Latency(const std::string& name, const std::string& help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Histograms& calls = Latency("sonofold_call_seconds", "Calls to this server, failures included");
  Histograms& stages = Latency("sonofold_stage_seconds", "Stages of a call, seen by the gateway");
  Histograms& folds = Latency("sonofold_fold_seconds", "Each fold's answer, seen by the gateway");
  Histograms& fold_compute = Latency("sonofold_fold_compute_seconds", "Each fold's network alone");
  Histograms& queue_wait = Latency("sonofold_queue_seconds", "A task's wait for a worker");
  prometheus::Gauge& queue_depth = prometheus::BuildGauge()
                                       .Name("sonofold_queue_depth")
                                       .Help("Tasks waiting for a worker")
                                       .Register(*registry)
                                       .Add({});
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

absl::StatusOr<int> Metrics::Expose(const std::string& address) {
  try {
    families_->exposer = std::make_unique<prometheus::Exposer>(address, /*num_threads=*/2);
  } catch (const std::exception&) {
    return absl::UnavailableError("cannot listen for HTTP on " + address + "; is it in use?");
  }
  families_->exposer->RegisterCollectable(families_->registry);
  return families_->exposer->GetListeningPorts().at(0);
}

prometheus::Registry& Metrics::registry() { return *families_->registry; }

void Metrics::RecordCall(const std::string& method, absl::StatusCode code, absl::Duration time) {
  Observe(families_->calls, {{"method", method}, {"code", absl::StatusCodeToString(code)}}, time);
}

void Metrics::RecordStage(const std::string& stage, absl::Duration time) {
  Observe(families_->stages, {{"stage", stage}}, time);
}

void Metrics::RecordFold(int fold, absl::Duration time) {
  Observe(families_->folds, {{"fold", absl::StrCat(fold)}}, time);
}

void Metrics::RecordFoldCompute(int fold, absl::Duration time) {
  Observe(families_->fold_compute, {{"fold", absl::StrCat(fold)}}, time);
}

void Metrics::RecordQueueWait(absl::Duration time) { Observe(families_->queue_wait, {}, time); }

void Metrics::SetQueueDepth(size_t tasks) {
  families_->queue_depth.Set(static_cast<double>(tasks));
}

}  // namespace sonofold

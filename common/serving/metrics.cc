#include "common/serving/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"

namespace sonofold {
namespace {

using Histograms = prometheus::Family<prometheus::Histogram>;
using Counters = prometheus::Family<prometheus::Counter>;
using Gauges = prometheus::Family<prometheus::Gauge>;

const prometheus::Histogram::BucketBoundaries kShares = {0.05, 0.1, 0.2, 0.3, 0.4,  0.5,
                                                         0.6,  0.7, 0.8, 0.9, 0.95, 1};

void Observe(Histograms& family, const prometheus::Labels& labels, absl::Duration time) {
  static const prometheus::Histogram::BucketBoundaries kSeconds = {
      0.00025, 0.0005, 0.001, 0.002, 0.004, 0.007, 0.01, 0.015, 0.025, 0.04,
      0.06,    0.1,    0.15,  0.25,  0.5,   1,     2.5,  5,     10};
  family.Add(labels, kSeconds).Observe(absl::ToDoubleSeconds(time));
}

}  // namespace

struct Metrics::Families {
  Histograms& Histogram(const std::string& name, const std::string& help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }
  Counters& Counter(const std::string& name, const std::string& help) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry);
  }
  Gauges& Gauge(const std::string& name, const std::string& help) const {
    return prometheus::BuildGauge().Name(name).Help(help).Register(*registry);
  }

  // A file may name anything, so only the first few that look like a model's name get a label.
  std::string ScannerLabel(const std::string& scanner) {
    constexpr size_t kMaxScanners = 16;
    constexpr size_t kMaxLength = 64;
    if (scanner.empty()) return "unknown";
    if (scanner.size() > kMaxLength || !std::ranges::all_of(scanner, absl::ascii_isprint))
      return "other";
    const absl::MutexLock lock(naming);
    if (scanners.size() < kMaxScanners) scanners.insert(scanner);
    return scanners.contains(scanner) ? scanner : "other";
  }

  absl::Mutex naming;
  std::set<std::string> scanners ABSL_GUARDED_BY(naming);
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Histograms& calls = Histogram("sonofold_call_seconds", "Calls to this server, failures included");
  Histograms& stages = Histogram("sonofold_stage_seconds", "Stages of a call, seen by the gateway");
  Histograms& folds = Histogram("sonofold_fold_seconds", "Each fold's answer, seen by the gateway");
  Histograms& fold_compute =
      Histogram("sonofold_fold_compute_seconds", "Each fold's network alone");
  Histograms& queue_wait = Histogram("sonofold_queue_seconds", "A task's wait for a worker");
  Histograms& scores = Histogram("sonofold_malignancy_score", "Of each lesion that got one");
  Histograms& agreement =
      Histogram("sonofold_fold_agreement", "The share of folds that marked a lesion");
  Histograms& batches =
      Histogram("sonofold_batch_images", "In one call to a fold or the classifier");
  Gauges& baseline = Gauge("sonofold_baseline_score", "The mean score in the site's calibration");
  Gauges& gpu_memory = Gauge("sonofold_gpu_memory_bytes", "That this process has reserved");
  int64_t (*read_gpu_memory)() = [] { return int64_t{0}; };
  Counters& retries =
      Counter("sonofold_retries_total", "Calls sent to another replica after a failure");
  Counters& hedges = Counter("sonofold_hedges_total", "Slow calls also sent to another replica");
  Counters& images = Counter("sonofold_images_total", "Images and frames analysed");
  Counters& degraded = Counter("sonofold_degraded_total", "Those of them that some folds missed");
  Counters& shadow =
      Counter("sonofold_shadow_images_total", "By this server's answer and its shadow's");
  Counters& frames = Counter("sonofold_live_frames_total", "Frames of SegmentStream");
  Gauges& bundle = Gauge("sonofold_bundle_info", "1 for the bundle that this process serves");
  Gauges& ready = Gauge("sonofold_ready", "1 while this part of the cluster takes calls");
  std::vector<prometheus::Gauge*> parts;
  prometheus::Gauge& queue_depth =
      Gauge("sonofold_queue_depth", "Tasks waiting for a worker").Add({});
  prometheus::Gauge& memory = Gauge("process_resident_memory_bytes", "Resident memory").Add({});
  prometheus::Counter& cpu = Counter("process_cpu_seconds_total", "User and system time").Add({});
  absl::Mutex scraping;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

std::string Metrics::Text() const {
  const absl::MutexLock lock(families_->scraping);
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  families_->memory.Set(pages * getpagesize());
  families_->gpu_memory.Add({}).Set(static_cast<double>(families_->read_gpu_memory()));
  families_->cpu.Increment(static_cast<double>(std::clock()) / CLOCKS_PER_SEC -
                           families_->cpu.Value());
  return prometheus::TextSerializer().Serialize(families_->registry->Collect());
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

void Metrics::RecordBatch(const std::string& service, int images) {
  static const prometheus::Histogram::BucketBoundaries kImages = {1, 2, 4, 8, 16, 32};
  families_->batches.Add({{"backend", service}}, kImages).Observe(images);
}

void Metrics::MeasureGpuMemory(int64_t (*read)()) { families_->read_gpu_memory = read; }

void Metrics::RecordQueueWait(absl::Duration time) { Observe(families_->queue_wait, {}, time); }

void Metrics::SetQueueDepth(size_t tasks) {
  families_->queue_depth.Set(static_cast<double>(tasks));
}

void Metrics::SetBundle(const std::string& digest) {
  families_->bundle.Add({{"digest", digest}}).Set(1);
}

void Metrics::AddPart(const std::string& part) {
  families_->parts.push_back(&families_->ready.Add({{"part", part}}));
}

void Metrics::SetReady(bool ready) {
  for (prometheus::Gauge* part : families_->parts) part->Set(ready ? 1 : 0);
}

void Metrics::AddService(const std::string& service) {
  for (const char* cause : {"UNAVAILABLE", "FAILED_PRECONDITION"}) {
    families_->retries.Add({{"backend", service}, {"code", cause}});
  }
  families_->hedges.Add({{"backend", service}});
}

void Metrics::CountRetry(const std::string& service, absl::StatusCode cause) {
  families_->retries.Add({{"backend", service}, {"code", absl::StatusCodeToString(cause)}})
      .Increment();
}

void Metrics::CountHedge(const std::string& service) {
  families_->hedges.Add({{"backend", service}}).Increment();
}

void Metrics::CountImage(const std::string& scanner, const std::string& outcome, bool degraded) {
  families_->images.Add({{"outcome", outcome}, {"scanner", families_->ScannerLabel(scanner)}})
      .Increment();
  families_->degraded.Add({}).Increment(degraded ? 1 : 0);
}

void Metrics::RecordScore(const std::string& scanner, double score) {
  families_->scores.Add({{"scanner", families_->ScannerLabel(scanner)}}, kShares).Observe(score);
}

void Metrics::RecordAgreement(const std::string& scanner, double share) {
  families_->agreement.Add({{"scanner", families_->ScannerLabel(scanner)}}, kShares).Observe(share);
}

void Metrics::SetBaselineScore(double mean) { families_->baseline.Add({}).Set(mean); }

void Metrics::CountShadow(const std::string& ours, const std::string& theirs) {
  families_->shadow.Add({{"served", ours}, {"shadow", theirs}}).Increment();
}

void Metrics::CountFrames(int64_t dropped) {
  families_->frames.Add({{"fate", "answered"}}).Increment();
  families_->frames.Add({{"fate", "dropped"}}).Increment(static_cast<double>(dropped));
}

}  // namespace sonofold

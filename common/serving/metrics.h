// The process's Prometheus metrics. Thread-safe. Label values come from our code, but for a
// bounded number of scanners' names.

#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace prometheus {
class Registry;
}

namespace sonofold {

class Metrics {
 public:
  Metrics();
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  // All of them, in Prometheus's text format.
  std::string Text() const;

  // For a program with metrics of its own.
  prometheus::Registry& registry();

  void RecordCall(const std::string& method, absl::StatusCode code, absl::Duration time);
  void RecordStage(const std::string& stage, absl::Duration time);
  // As the gateway sees it, queueing and transport included.
  void RecordFold(int fold, absl::Duration time);
  // In the network alone.
  void RecordFoldCompute(int fold, absl::Duration time);
  // The images in one call to a fold or the classifier.
  void RecordBatch(const std::string& service, int images);
  // `read` gives the bytes, at each scrape. Only before the first.
  void MeasureGpuMemory(int64_t (*read)());
  void RecordQueueWait(absl::Duration time);
  void SetQueueDepth(size_t tasks);
  void SetBundle(const std::string& digest);

  // A part of the cluster that this process is, by the gateway's name for it. Only before SetReady.
  void AddPart(const std::string& part);
  void SetReady(bool ready);

  // Of calls to a service behind the gateway. Adding it starts its counts at 0.
  void AddService(const std::string& service);
  void CountRetry(const std::string& service, absl::StatusCode cause);
  void CountHedge(const std::string& service);

  // Of what the gateway answers. They show when the images drift from those that the model knows.
  void CountImage(const std::string& scanner, const std::string& outcome, bool degraded);
  void RecordScore(const std::string& scanner, double score);
  void RecordAgreement(const std::string& scanner, double share);
  void SetBaselineScore(double mean);
  // What this server and its shadow made of one image.
  void CountShadow(const std::string& ours, const std::string& theirs);
  // One frame of live video was answered, after so many were dropped.
  void CountFrames(int64_t dropped);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace sonofold

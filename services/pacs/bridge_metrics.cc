#include "services/pacs/bridge_metrics.h"

#include <prometheus/registry.h>

namespace sonofold::pacs {
namespace {

auto& Counters(Metrics& metrics, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(metrics.registry());
}

prometheus::Gauge& Gauge(Metrics& metrics, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(metrics.registry()).Add({});
}

}  // namespace

BridgeMetrics::BridgeMetrics(Metrics& metrics)
    : images_(Counters(metrics, "sonofold_pacs_images_total", "Images, by what happened to them")),
      skipped_(Counters(metrics, "sonofold_pacs_skipped_total",
                        "Objects acknowledged but not analysed")),
      retries_(
          Counters(metrics, "sonofold_pacs_retries_total", "Attempts put off for want of a peer")),
      backlog_(
          Gauge(metrics, "sonofold_pacs_backlog_images", "Images whose results are not delivered")),
      oldest_(
          Gauge(metrics, "sonofold_pacs_backlog_age_seconds", "The wait of the oldest of those")),
      failed_(
          Gauge(metrics, "sonofold_pacs_failed_images", "Images in the spool's failed folder")) {}

void BridgeMetrics::MeasureBacklog(const Spool& spool) {
  const std::vector<std::string> queued = spool.QueuedIds();
  backlog_.Set(static_cast<double>(queued.size()));
  failed_.Set(static_cast<double>(spool.FailedIds().size()));
  std::chrono::duration<double> age{};
  if (!queued.empty()) {
    std::error_code gone;
    const auto arrival = std::filesystem::last_write_time(spool.Queued(queued[0]), gone);
    if (!gone) age = std::chrono::file_clock::now() - arrival;
  }
  oldest_.Set(age.count());
}

}  // namespace sonofold::pacs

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
      studies_(
          Counters(metrics, "sonofold_pacs_studies_total", "Studies, by what happened to them")),
      skipped_(Counters(metrics, "sonofold_pacs_skipped_total",
                        "Objects acknowledged but not analysed")),
      retries_(
          Counters(metrics, "sonofold_pacs_retries_total", "Attempts put off for want of a peer")),
      backlog_(Gauge(metrics, "sonofold_pacs_backlog_images", "Images in the queue")),
      open_(Gauge(metrics, "sonofold_pacs_open_studies", "Studies that are yet to be filed")),
      oldest_(Gauge(metrics, "sonofold_pacs_backlog_age_seconds",
                    "The longest wait of an image, or of a study that is due")),
      failed_(Gauge(metrics, "sonofold_pacs_failed_images",
                    "Images and studies in the spool's failed folder")) {}

void BridgeMetrics::MeasureBacklog(const Spool& spool, absl::Duration quiet) {
  const std::vector<std::string> queued = spool.QueuedIds();
  const std::vector<std::string> open = spool.OpenStudies();
  backlog_.Set(static_cast<double>(queued.size()));
  open_.Set(static_cast<double>(open.size()));
  failed_.Set(static_cast<double>(spool.FailedCount()));
  absl::Duration wait = queued.empty() ? absl::ZeroDuration() : spool.WaitOf(queued[0]);
  for (const std::string& key : open) wait = std::max(wait, spool.QuietTime(key) - quiet);
  oldest_.Set(absl::ToDoubleSeconds(wait));
}

}  // namespace sonofold::pacs

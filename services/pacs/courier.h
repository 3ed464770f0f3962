#pragma once

#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "services/pacs/filer.h"

namespace sonofold::pacs {

// Decides what is tried when, and when to give up.
class Courier {
 public:
  Courier(const Spool& spool, Filer filer, BridgeMetrics& metrics)
      : spool_(spool), filer_(std::move(filer)), metrics_(metrics) {}

  // Goes once through the queue, oldest first, and then through the studies that are due. One that
  // is put off waits by itself, and holds up no other. Returns false if the gateway or the PACS
  // cannot be reached.
  bool Round();

 private:
  struct Setback {
    int faults = 0;  // The gateway's internal errors.
    absl::Duration pause;
    absl::Time due;
  };

  // False as for Round.
  bool Try(const std::string& id, absl::FunctionRef<absl::Status()> attempt,
           absl::FunctionRef<absl::Status(std::string_view reason)> give_up);

  const Spool& spool_;
  Filer filer_;
  BridgeMetrics& metrics_;
  std::map<std::string, Setback> setbacks_;  // By ID or key.
};

}  // namespace sonofold::pacs

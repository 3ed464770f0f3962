#pragma once

#include <string>
#include <vector>

#include "services/pacs/bridge_metrics.h"
#include "services/pacs/spool.h"

struct T_ASC_Association;  // NOLINT(readability-identifier-naming): DCMTK's own name.

namespace sonofold::pacs {

struct ReceiverOptions {
  std::string ae_title = "SONOFOLD";
  std::vector<std::string> senders;  // The AE titles that may call.
  // Those may too, and what they send is breast unless it says not.
  std::vector<std::string> breast_senders;
};

// Answers C-ECHO and C-STORE on one association, and puts what is to be analysed in the spool.
void Receive(T_ASC_Association& association, const ReceiverOptions& options, const Spool& spool,
             BridgeMetrics& metrics);

}  // namespace sonofold::pacs

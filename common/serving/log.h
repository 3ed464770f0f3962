// A server's log: a JSON object on each line of standard error.

#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/serving/call_record.h"

namespace sonofold {

// From now on, LOG and LogCall write such lines. Call it once.
void StartLog(std::string service);

// The audit line. Nothing before StartLog.
void LogCall(const CallRecord& call);

// Any other line of the audit trail.
void LogAudit(const std::vector<std::pair<std::string, std::string>>& fields);

// Before the process ends.
void FlushLog();

}  // namespace sonofold

// All that an evaluation measured, and statistics over parts of it.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/commands/evaluate/sheet.h"
#include "tools/commands/evaluate/studies.h"

namespace sonofold {

// Another method's results on the same cases.
struct Baseline {
  std::string name;
  std::vector<CaseResult> results;
  bool judge_scores = true;
};

// Each list is empty, or has an entry for each case.
struct Evidence {
  std::vector<Case> cases;
  Findings findings;
  Thresholds thresholds;
  Bands bands = kBandChances;
  std::vector<Baseline> baselines;
  std::vector<VoteStudy> votes;
  std::vector<ClickStudy> clicks;
};

// Indices of cases. In a resampling they repeat.
using Subset = std::vector<int>;
using Statistic = std::function<std::optional<double>(const Subset&)>;
using SummaryField = std::optional<double> Summary::*;

ByPatient<int> PatientsOf(const std::vector<Case>& cases, const Subset& subset);

// Its value on `subset`, with the interval from resampling that subset's patients.
Figure Estimate(const std::vector<Case>& cases, const Subset& subset, const Statistic& statistic);

// A row of those figures. A null statistic leaves its cell empty.
Row MakeRow(const std::vector<Case>& cases, std::string name, const Subset& subset,
            const std::vector<Statistic>& statistics);

Statistic Summarized(std::vector<CaseResult> results, SummaryField measure);

// The mean of `value`, where that is not NaN.
Statistic MeanOf(std::function<double(int)> value);

// The chance of a sum of `difference` as far from 0, were each patient's sign a toss of a coin.
double PairedP(const ByPatient<int>& patients, const std::function<double(int)>& difference);

}  // namespace sonofold

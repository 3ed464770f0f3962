#include "tools/commands/evaluate/evidence.h"

#include <numeric>

namespace sonofold {

ByPatient<int> PatientsOf(const std::vector<Case>& cases, const Subset& subset) {
  ByPatient<int> patients;
  for (const int i : subset) patients[cases[i].patient].push_back(i);
  return patients;
}

Figure Estimate(const std::vector<Case>& cases, const Subset& subset, const Statistic& statistic) {
  const std::optional<double> value = statistic(subset);
  const ByPatient<int> patients = PatientsOf(cases, subset);
  return {value, value && patients.size() > 1 ? Bootstrap(patients, statistic) : std::nullopt};
}

Row MakeRow(const std::vector<Case>& cases, std::string name, const Subset& subset,
            const std::vector<Statistic>& statistics) {
  Row row{std::move(name), static_cast<int>(subset.size())};
  for (const Statistic& statistic : statistics) {
    row.figures.push_back(statistic ? Estimate(cases, subset, statistic) : Figure());
  }
  return row;
}

Statistic Summarized(std::vector<CaseResult> results, SummaryField measure) {
  return [results = std::move(results), measure](const Subset& subset) {
    std::vector<CaseResult> chosen;
    chosen.reserve(subset.size());
    for (const int i : subset) chosen.push_back(results[i]);
    return Summarize(chosen).*measure;
  };
}

Statistic MeanOf(std::function<double(int)> value) {
  return [value = std::move(value)](const Subset& subset) {
    double sum = 0;
    int count = 0;
    for (const int i : subset) {
      const double one = value(i);
      if (std::isnan(one)) continue;
      sum += one;
      ++count;
    }
    return count == 0 ? std::nullopt : std::optional(sum / count);
  };
}

double PairedP(const ByPatient<int>& patients, const std::function<double(int)>& difference) {
  constexpr int kRounds = 9999;
  std::vector<double> sums;
  for (const auto& [patient, images] : patients) {
    sums.push_back(
        std::transform_reduce(images.begin(), images.end(), 0.0, std::plus(), difference));
  }
  const double seen = std::abs(std::reduce(sums.begin(), sums.end()));
  Random random(1, "signs");
  int as_far = 1;
  for (int round = 0; round < kRounds; ++round) {
    double total = 0;
    for (const double sum : sums) total += random.Chance(0.5) ? sum : -sum;
    if (std::abs(total) >= seen - 1e-12) ++as_far;
  }
  return as_far / (kRounds + 1.0);
}

}  // namespace sonofold

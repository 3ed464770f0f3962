#include "tools/support/dataset/descriptor_fit.h"

#include <algorithm>
#include <map>
#include <opencv2/core.hpp>
#include <ranges>

namespace sonofold {
namespace {

namespace pb = model::v1;

constexpr int kFolds = 10;
constexpr double kRidge = 5;  // On standardised traits, against the summed loss.
constexpr int kSteps = 500;

std::map<std::string, int> CountTerms(const std::vector<DescribedLesion>& lesions) {
  std::map<std::string, int> counts;
  for (const DescribedLesion& lesion : lesions) ++counts[lesion.term];
  return counts;
}

// By gradient descent. `x` has a row for each sample and ends in a column of ones.
cv::Mat_<double> Regress(const cv::Mat& x, const cv::Mat& targets) {
  cv::Mat weights = cv::Mat::zeros(x.cols, targets.cols, CV_64F);
  const double rate = 2 / (cv::norm(x, cv::NORM_L2SQR) / 2 + kRidge);
  for (int step = 0; step < kSteps; ++step) {
    cv::Mat chances;
    cv::exp(x * weights, chances);
    for (int i = 0; i < chances.rows; ++i) chances.row(i) /= cv::sum(chances.row(i))[0];
    cv::Mat shrinking = kRidge * weights;
    shrinking.row(x.cols - 1) = 0;
    weights -= rate * (x.t() * (chances - targets) + shrinking);
  }
  return weights;
}

pb::DescriptorModel Fit(const std::vector<DescribedLesion>& lesions) {
  pb::DescriptorModel model;
  std::map<std::string, int> columns;
  for (const auto& [term, count] : CountTerms(lesions)) {
    columns[term] = model.terms_size();
    model.add_terms()->set_term(term);
  }
  cv::Mat_<double> x = cv::Mat::ones(static_cast<int>(lesions.size()), kTraitCount + 1, CV_64F);
  cv::Mat_<double> targets = cv::Mat::zeros(x.rows, model.terms_size(), CV_64F);
  for (int i = 0; i < x.rows; ++i) {
    std::ranges::copy(lesions[i].traits, x[i]);
    targets(i, columns[lesions[i].term]) = 1;
  }
  std::array<cv::Scalar, kTraitCount> means;
  std::array<cv::Scalar, kTraitCount> spreads;
  for (int t = 0; t < kTraitCount; ++t) {
    cv::meanStdDev(x.col(t), means[t], spreads[t]);
    spreads[t][0] += 1e-6;
    for (int i = 0; i < x.rows; ++i) x(i, t) = (x(i, t) - means[t][0]) / spreads[t][0];
  }
  const cv::Mat_<double> weights = Regress(x, targets);
  for (int k = 0; k < model.terms_size(); ++k) {
    double constant = weights(kTraitCount, k);
    for (int t = 0; t < kTraitCount; ++t) {
      model.mutable_terms(k)->add_weights(weights(t, k) / spreads[t][0]);
      constant -= model.terms(k).weights(t) * means[t][0];
    }
    model.mutable_terms(k)->add_weights(constant);
  }
  return model;
}

}  // namespace

std::string TermOf(const std::string& label) {
  return label == "no" ? "none" : label.substr(0, label.find(" - "));
}

pb::DescriptorModel FitDescriptor(const std::vector<DescribedLesion>& lesions) {
  pb::DescriptorModel model = Fit(lesions);
  std::map<std::string, int> folds;
  for (const DescribedLesion& lesion : lesions) {
    if (folds.emplace(lesion.patient, folds.size() % kFolds).second) {
      model.add_patients(lesion.patient);
    }
  }
  double right = 0;
  for (int fold = 0; fold < kFolds; ++fold) {
    const auto held_out = [&](const DescribedLesion& lesion) {
      return folds[lesion.patient] == fold;
    };
    std::vector<DescribedLesion> others = lesions;
    std::erase_if(others, held_out);
    const pb::DescriptorModel without = Fit(others);
    for (const DescribedLesion& lesion : lesions) {
      if (held_out(lesion) && ChooseTerm(without, lesion.traits) == lesion.term) ++right;
    }
  }
  const auto all = static_cast<double>(lesions.size());
  const std::map<std::string, int> counts = CountTerms(lesions);
  model.set_accuracy(right / all);
  model.set_commonest_accuracy(std::ranges::max(std::views::values(counts)) / all);
  return model;
}

}  // namespace sonofold

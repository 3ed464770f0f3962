#include "common/exam/prior.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace sonofold::exam {
namespace {

// The breast moves, so sonographers place one mass a little differently each time.
constexpr double kMaxHours = 1;
constexpr double kMaxDistanceMm = 15;

std::string When(const Exam& exam) { return exam.study().date() + exam.study().time(); }

// How far apart their places are, or infinity if they cannot be one.
double Separation(const v1::Finding& one, const v1::Finding& other) {
  if (one.laterality() == v1::LATERALITY_UNSPECIFIED || one.laterality() != other.laterality()) {
    return INFINITY;
  }
  if (!one.has_clock() || !other.has_clock()) {
    return one.region() == "retroareolar" && other.region() == one.region() ? 0 : INFINITY;
  }
  const double hours = std::abs(std::remainder(
      one.clock() - other.clock() + 0.5 * (one.half_past() - other.half_past()), 12));
  const double mm = one.has_nipple_distance_mm() && other.has_nipple_distance_mm()
                        ? std::abs(one.nipple_distance_mm() - other.nipple_distance_mm())
                        : kMaxDistanceMm / 2;
  return hours > kMaxHours || mm > kMaxDistanceMm ? INFINITY
                                                  : hours / kMaxHours + mm / kMaxDistanceMm;
}

// Null unless one of `others` is nearer to `one` than all the rest.
const v1::Finding* Nearest(const v1::Finding& one,
                           const google::protobuf::RepeatedPtrField<v1::Finding>& others) {
  const auto separation = [&](const v1::Finding& other) { return Separation(one, other); };
  const auto nearest = std::ranges::min_element(others, {}, separation);
  if (nearest == others.end() || std::isinf(separation(*nearest))) return nullptr;
  return std::ranges::count(others, separation(*nearest), separation) == 1 ? &*nearest : nullptr;
}

void Compare(const v1::Finding& earlier, v1::Finding& finding) {
  v1::Comparison& comparison = *finding.mutable_comparison();
  comparison.set_number(earlier.number());
  comparison.set_tracking_uid(earlier.tracking_uid());
  const v1::FindingSize& then = earlier.size();
  if (then.longest_mm() <= 0) return;
  *comparison.mutable_size() = then;
  if (!finding.has_size() || then.cut_off() || finding.size().cut_off()) return;
  comparison.set_change_mm(finding.size().longest_mm() - then.longest_mm());
  comparison.set_change_percent(100 * comparison.change_mm() / then.longest_mm());
}

}  // namespace

bool IsOfSamePatient(const Exam& exam, const Exam& other) {
  return dicom::CheckSamePatient(IdentityOf(exam.patient(), exam.study()),
                                 IdentityOf(other.patient(), other.study()))
             .ok() &&
         (exam.study().uid().empty() || exam.study().uid() != other.study().uid());
}

void CompareWithPrior(const google::protobuf::RepeatedPtrField<Exam>& priors, Exam& exam) {
  const Exam* prior = nullptr;
  for (const Exam& one : priors) {
    if (!IsOfSamePatient(exam, one) || (!exam.study().date().empty() && When(one) > When(exam))) {
      continue;
    }
    if (prior == nullptr || When(one) >= When(*prior)) prior = &one;
  }
  if (prior == nullptr) return;
  *exam.mutable_prior() = prior->study();
  std::set<const v1::Finding*> matched;
  for (v1::Finding& finding : *exam.mutable_findings()) {
    const v1::Finding* earlier = Nearest(finding, prior->findings());
    if (earlier == nullptr || Nearest(*earlier, exam.findings()) != &finding) continue;
    Compare(*earlier, finding);
    matched.insert(earlier);
  }
  for (const v1::Finding& earlier : prior->findings()) {
    if (!matched.contains(&earlier)) (*exam.add_unmatched_prior_findings() = earlier).clear_views();
  }
}

}  // namespace sonofold::exam

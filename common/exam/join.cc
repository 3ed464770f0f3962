#include "common/exam/join.h"

#include <algorithm>
#include <ranges>

namespace sonofold::exam {
namespace {

constexpr double kMinOverlap = 0.4;  // Of two views' depths, where depth is the evidence.
constexpr double kMaxGapMm = 10;     // Between them, whatever the labels say.

struct Sighting {
  const v1::ExamImage* image;
  const v1::Lesion* lesion;
  v1::Place place;

  bool SharesViewWith(const Sighting& other) const {
    return image == other.image && lesion->scan_area() == other.lesion->scan_area();
  }
};

using Group = std::vector<const Sighting*>;

// How much of their depths two lesions share, from 0 to 1, and the gap if they share none.
struct DepthMatch {
  double overlap = 0;
  double gap_mm = 0;
};

DepthMatch MatchDepths(const Sighting& one, const Sighting& other) {
  const bool metric = one.lesion->has_spacing() && other.lesion->has_spacing();
  const auto span_of = [&](const Sighting& sighting) {
    const auto [top, bottom] = DepthsOf(*sighting.image, *sighting.lesion);
    const double scale = metric ? sighting.lesion->spacing().y_mm() : 1;
    return std::pair(top * scale, bottom * scale);
  };
  const auto [top, bottom] = span_of(one);
  const auto [other_top, other_bottom] = span_of(other);
  const double shared = std::min(bottom, other_bottom) - std::max(top, other_top);
  const double whole = std::max(bottom, other_bottom) - std::min(top, other_top);
  return {shared > 0 ? shared / whole : 0, metric ? std::max(0.0, -shared) : 0};
}

bool Contradict(const v1::Place& one, const v1::Place& other) {
  const auto differ = [](const auto& a, const auto& b) {
    using Value = std::remove_cvref_t<decltype(a)>;
    return a != Value() && b != Value() && a != b;
  };
  return differ(one.laterality(), other.laterality()) ||
         differ(2 * one.clock() + one.half_past(), 2 * other.clock() + other.half_past()) ||
         (one.has_nipple_distance_mm() && other.has_nipple_distance_mm() &&
          one.nipple_distance_mm() != other.nipple_distance_mm()) ||
         differ(one.region(), other.region()) || differ(one.mass(), other.mass()) ||
         one.side_in_doubt() != other.side_in_doubt();
}

// If they do not contradict each other.
bool NameOneSpot(const v1::Place& one, const v1::Place& other) {
  const auto both = [&](auto says) { return says(one) && says(other); };
  return both([](const v1::Place& place) {
           return place.laterality() != v1::LATERALITY_UNSPECIFIED;
         }) &&
         (both([](const v1::Place& place) { return place.has_clock(); }) ||
          both([](const v1::Place& place) { return place.region() == "retroareolar"; }));
}

class Joiner {
 public:
  explicit Joiner(const std::vector<Sighting>& all) : all_(all) {}

  bool Admits(const Group& group, const Sighting& next) const {
    return std::ranges::none_of(group,
                                [&](const Sighting* member) {
                                  return member->SharesViewWith(next) ||
                                         Contradict(member->place, next.place);
                                }) &&
           std::ranges::any_of(group,
                               [&](const Sighting* member) { return AreOne(*member, next); });
  }

 private:
  bool AreOne(const Sighting& one, const Sighting& other) const {
    const bool labelled = NameOneSpot(one.place, other.place);
    if (!labelled && one.image != other.image) return false;
    const DepthMatch match = MatchDepths(one, other);
    const std::optional<double> rival = std::max(BestRival(one, other), BestRival(other, one));
    if (labelled && !rival) return match.gap_mm <= kMaxGapMm;
    return match.overlap >= kMinOverlap && match.overlap > 2 * rival.value_or(0);
  }

  // How well any other lesion in the view of `one` matches `other`.
  std::optional<double> BestRival(const Sighting& one, const Sighting& other) const {
    std::optional<double> best;
    for (const Sighting& rival : all_) {
      if (&rival == &one || !rival.SharesViewWith(one)) continue;
      best = std::max(best.value_or(0), MatchDepths(rival, other).overlap);
    }
    return best;
  }

  const std::vector<Sighting>& all_;
};

v1::Finding FindingOf(const Group& group) {
  v1::Finding finding;
  v1::Place place;
  for (const Sighting* sighting : group) {
    v1::FindingView& view = *finding.add_views();
    view.set_image_id(sighting->image->id());
    *view.mutable_lesion() = *sighting->lesion;
    view.set_plane(sighting->place.plane());
    place.MergeFrom(sighting->place);
  }
  finding.set_laterality(place.laterality());
  if (place.has_clock()) finding.set_clock(place.clock());
  finding.set_half_past(place.half_past());
  if (place.has_nipple_distance_mm()) finding.set_nipple_distance_mm(place.nipple_distance_mm());
  finding.set_region(place.region());
  return finding;
}

template <typename Items>
bool Holds(const Items& items, int index) {
  return index >= 0 && index < items.size();
}

}  // namespace

v1::Place PlaceOf(const v1::ExamImage& image, const v1::Lesion& lesion) {
  return Holds(image.places(), lesion.scan_area()) ? image.places(lesion.scan_area()) : v1::Place();
}

std::pair<double, double> DepthsOf(const v1::ExamImage& image, const v1::Lesion& lesion) {
  const auto& areas = image.record().result().scan_areas();
  const double skin = Holds(areas, lesion.scan_area()) ? areas[lesion.scan_area()].y() : 0;
  return {lesion.box().y() - skin, lesion.box().y() - skin + lesion.box().height()};
}

std::vector<v1::Finding> JoinLesions(std::span<const v1::ExamImage* const> images) {
  std::vector<Sighting> all;
  for (const v1::ExamImage* image : images) {
    for (const v1::Lesion& lesion : image->record().result().lesions()) {
      all.push_back({image, &lesion, PlaceOf(*image, lesion)});
    }
  }
  // A label without a distance may fit several masses, so those with one go first.
  auto order = all | std::views::transform([](const Sighting& one) { return &one; }) |
               std::ranges::to<Group>();
  std::ranges::stable_partition(
      order, [](const Sighting* one) { return one->place.has_nipple_distance_mm(); });

  const Joiner joiner(all);
  std::vector<Group> groups;
  for (const Sighting* next : order) {
    const auto admits = [&](const Group& group) { return joiner.Admits(group, *next); };
    (std::ranges::count_if(groups, admits) == 1 ? *std::ranges::find_if(groups, admits)
                                                : groups.emplace_back())
        .push_back(next);
  }
  for (Group& group : groups) std::ranges::sort(group);
  std::ranges::sort(groups);
  return groups | std::views::transform(FindingOf) | std::ranges::to<std::vector>();
}

}  // namespace sonofold::exam

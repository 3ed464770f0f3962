// The codes of PS3.16 that say where in a breast something lies (CID 244, 6018 and 6020).

#pragma once

#include <array>

namespace sonofold::dicom {

struct SnomedCode {
  const char* value;
  const char* meaning;
  const char* retired = "";  // As scheme SRT had it.
};

inline constexpr SnomedCode kRight = {"24028007", "Right", "G-A100"};
inline constexpr SnomedCode kLeft = {"7771000", "Left", "G-A101"};
inline constexpr SnomedCode kTransverse = {"62824007", "Transverse", "G-A117"};
inline constexpr SnomedCode kSagittal = {"30730003", "Sagittal", "G-A145"};
inline constexpr SnomedCode kLongitudinal = {"38717003", "Longitudinal", "G-A143"};

inline constexpr std::array<SnomedCode, 12> kClockFace = {
    {{"129772004", "1 o'clock position", "F-01781"},
     {"129773009", "2 o'clock position", "F-01782"},
     {"129774003", "3 o'clock position", "F-01783"},
     {"129775002", "4 o'clock position", "F-01784"},
     {"129776001", "5 o'clock position", "F-01785"},
     {"129777005", "6 o'clock position", "F-01786"},
     {"129778000", "7 o'clock position", "F-01787"},
     {"129779008", "8 o'clock position", "F-01788"},
     {"129780006", "9 o'clock position", "F-01789"},
     {"129781005", "10 o'clock position", "F-0178A"},
     {"129782003", "11 o'clock position", "F-0178B"},
     {"129783008", "12 o'clock position", "F-0178C"}}};

struct RegionCode {
  const char* name;  // As in Place.
  SnomedCode code;
};

inline constexpr std::array<RegionCode, 7> kRegionCodes = {
    {{"retroareolar", {"129784002", "Subareolar region"}},
     {"axillary tail", {"129785001", "Axillary tail region"}},
     {"axilla", {"129791004", "Axilla region"}},
     {"upper outer quadrant", {"76365002", "Upper outer quadrant of breast"}},
     {"upper inner quadrant", {"77831004", "Upper inner quadrant of breast"}},
     {"lower outer quadrant", {"33564002", "Lower outer quadrant of breast"}},
     {"lower inner quadrant", {"19100000", "Lower inner quadrant of breast"}}}};

}  // namespace sonofold::dicom

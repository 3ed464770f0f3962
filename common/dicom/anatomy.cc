#include "common/dicom/anatomy.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace sonofold::dicom {
namespace {

// SNOMED CT: the breast, either or both, its quadrants, the nipple and the axillary tail.
constexpr std::string_view kBreastCodes =
    "76752008 181131000 80248007 73056007 63762007 77831004 76365002 19100000 33564002 24142002 "
    "129785001 129786000";

struct Organ {
  const char* name;
  std::string_view codes;
};

constexpr auto kOtherCodes = std::to_array<Organ>({
    {"ABDOMEN", "818981001 818982008 113345001 416949008 416775004 416550000"},
    {"ADRENAL", "23451007"},
    {"ANKLE", "70258002"},
    {"AORTA", "7832008 15825003 57034009 113262008"},
    {"BILE DUCT", "28273000 34707002 79741001"},
    {"BLADDER", "89837001"},
    {"BOWEL", "71854001 14742008 30315005 34402009 69695003"},
    {"BRAIN", "12738006"},
    {"CAROTID", "69105007 32062004 22286001 86117002 113263003 65355003"},
    {"ELBOW", "16953009"},
    {"EXTREMITY", "66019005 61685007 53120007 30021000 68367000 14975008 40983000"},
    {"EYE", "81745001 371398005 363654007"},
    {"FOOT", "56459004"},
    {"GALLBLADDER", "28231008"},
    {"HAND", "85562004 7569003 74670003"},
    {"HEAD", "69536005 774007"},
    {"HEART", "80891009 41801008"},
    {"HIP", "29836001 24136001"},
    {"KIDNEY", "64033007 2841007 431491007"},
    {"KNEE", "72696002"},
    {"LIVER", "10200004 303270005"},
    {"LUNG", "39607008"},
    {"NECK", "45048000"},
    {"OVARY", "15497006"},
    {"PANCREAS", "15776009"},
    {"PAROTID", "45289007 54019009"},
    {"PELVIS", "816092008 12921003"},
    {"PLACENTA", "78067005"},
    {"PROSTATE", "41216001"},
    {"SHOULDER", "16982005"},
    {"SPINE", "421060004"},
    {"SPLEEN", "78961009"},
    {"TESTIS", "40689003 20233005"},
    {"THYROID", "69748006 111002"},
    {"UTERUS", "35039007 110639002"},
});

// The lists below are in capitals, and split at the bars. A space stands for the edge of a word;
// Chinese, Japanese and Korean have none to go by.
constexpr std::string_view kBreastWords =
    "BREAST|MAMM| MAMA | MAMAS | MAMARI| MAMÁRI| SEIN | SEINS | SENO | SENI | BRUST | BRÜSTE | "
    "BORST | "
    "BORSTEN | BRÖST | BRYST | RINTA | RINNAT | PIERSI | PRSU | PRSŮ | EMLŐ| MEME |AXILLARY "
    "TAIL|AX TAIL|"
    "TAIL OF SPENCE| МОЛОЧН| ΜΑΣΤ|乳腺|乳房|双乳|左乳|右乳|유방|ثدي";
constexpr std::string_view kAxillaWords = " AXILL| AXILA| AISSELLE| ASCELL| ПОДМЫШ|腋";
constexpr std::string_view kOtherWords =
    " ABD |ABDOM| ADDOM| ADRENAL| ANKLE| AORT| APPENDIX| ARTER|BLADDER| BILIAR| BOWEL| BRAIN| "
    "CARDI|"
    "CAROTI|ECHOCARD|ECHOKARD| ELBOW| ENDOCAV| ENDOVAG| EPICARD|EXTREMIT| EYE | FETAL| FETUS| "
    "FOETAL|"
    " FOOT | GROIN| GYN| HAND | HEAD |HEART| HEPAT| HIP | INTRACARD|KIDNEY| KNEE| LEG | LIVER| "
    "LUNG|"
    " MUSCULOSK|NECK| OB | OBSTET| OPHTHALM| ORBIT| OVAR| PANCREA| PAROTI|PELVI| PLACENTA| PROSTAT|"
    " RECTUM| RENAL| SALIVARY| SCROT| SHOULDER| SPINE| SPLEEN| STOMACH| SUBMANDIB| TEE | TESTI| "
    "THIGH|"
    "THYROI| TRANSVAG| TTE | UTER| VASCULAR| VEIN| VENOUS| WRIST|"
    " SCHILDDR| LEBER| NIERE| GALLENBL| HERZ| HODEN| HALS |OBERBAUCH| SCHILDKLIER| SKÖLDKÖRTEL|"
    " THYROÏD| FOIE | REINS | COEUR| TIROID| TIREOID| HIGADO| HÍGADO| FEGATO| TARCZYC|"
    " ЩИТОВИД| БРЮШН| ПЕЧЕН| ПОЧЕК| ПОЧК| СЕРДЦ| ЖЕЛЧН| МОЧЕВ| МАТК| ЯИЧНИК| ТАЗА | ПРЕДСТАТ| "
    "СОСУД|"
    "甲状腺|甲狀腺|腹部|肝|胆|膽|肾|腎|胰|膵|脾|心脏|心臓|心臟|心エコー|子宫|子宮|卵巢|卵巣|前列腺|"
    "前立腺|膀胱|胎|"
    "颈|頸|頚|腮腺|耳下腺|갑상|복부|심장";
// After another part, these make the breast the patient's history.
constexpr std::string_view kHistoryWords =
    "CANCER|CÁNCER|CÂNCER| CA |CARCINOM|KARZINOM| STAGING| METAST| HISTORY| HX | РАК|癌|がん|암";

// In capitals, with one space between words and one at each end.
std::string Words(std::string_view text) {
  const icu::UnicodeString capitals =
      icu::UnicodeString::fromUTF8(text).toUpper(icu::Locale::getRoot());
  icu::UnicodeString spaced(' ');
  for (int i = 0; i < capitals.length(); ++i) {
    const bool letter = u_isalpha(capitals[i]) != 0;
    if (letter || !spaced.endsWith(' ')) spaced += letter ? capitals[i] : u' ';
  }
  std::string words;
  return (spaced + ' ').toUTF8String(words);
}

// The first word that has an entry of `list` in it.
std::optional<std::string> Find(const std::string& words, std::string_view list) {
  for (const std::string_view entry : absl::StrSplit(list, '|')) {
    const size_t at = words.find(entry);
    if (at == std::string::npos) continue;
    const size_t start = words.rfind(' ', at) + 1;
    return words.substr(start, words.find(' ', start) - start);
  }
  return std::nullopt;
}

bool Lists(std::string_view codes, std::string_view code) {
  return std::ranges::contains(std::vector<std::string_view>(absl::StrSplit(codes, ' ')), code);
}

}  // namespace

Anatomy AnatomyOfCode(std::string_view scheme, std::string_view value) {
  if (scheme == "SRT" || scheme == "SNM3" || scheme == "99SDM") {  // SNOMED's older codes.
    if (value.starts_with("T-04")) return {Anatomy::kBreast};
    if (value.starts_with("T-D81")) return {Anatomy::kAxilla, "AXILLA"};
    // The skin, soft tissue, the whole body and the chest may all stand for the breast.
    const auto starts = [&](const char* prefix) { return value.starts_with(prefix); };
    if (!starts("T-") ||
        std::ranges::any_of(std::array{"T-0", "T-1A", "T-D0", "T-D2", "T-D3"}, starts)) {
      return {};
    }
    return {Anatomy::kOther, "SNOMED " + absl::CHexEscape(value)};
  }
  if (scheme != "SCT") return {};
  if (Lists(kBreastCodes, value)) return {Anatomy::kBreast};
  if (value == "91470000") return {Anatomy::kAxilla, "AXILLA"};
  for (const auto& [name, codes] : kOtherCodes) {
    if (Lists(codes, value)) return {Anatomy::kOther, name};
  }
  return {};
}

Anatomy AnatomyOfText(std::string_view text) {
  const std::string words = Words(text);
  const bool breast = Find(words, kBreastWords).has_value();
  if (const std::optional<std::string> other = Find(words, kOtherWords)) {
    const bool history = breast && Find(words, kHistoryWords) &&
                         words.find(*other) < words.find(*Find(words, kBreastWords));
    return {breast && !history ? Anatomy::kBreastAndOther : Anatomy::kOther, *other};
  }
  if (breast) return {Anatomy::kBreast};
  const std::optional<std::string> axilla = Find(words, kAxillaWords);
  return axilla ? Anatomy{Anatomy::kAxilla, *axilla} : Anatomy();
}

}  // namespace sonofold::dicom

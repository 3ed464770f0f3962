#include "common/dicom/palette.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <opencv2/core.hpp>

#include "common/base/status.h"
#include "common/dicom/toolkit.h"

namespace sonofold::dicom {
namespace {

enum SegmentKind : uint8_t { kDiscrete, kLinear, kIndirect };

struct Expansion {
  std::span<const uint16_t> words;
  size_t length;
  int bits;
  std::vector<uint16_t> table;

  // Reads up to `count` segments from word `at`. Each adds an entry, which bounds the work.
  bool Read(size_t at, size_t count, bool may_jump) {
    for (; count > 0 && table.size() < length; --count) {
      if (at + 2 > words.size() || words[at + 1] == 0) return false;
      const uint16_t kind = words[at];
      const size_t size = words[at + 1];
      const size_t operands = kind == kDiscrete ? size : kind == kLinear ? 1 : 32 / bits;
      if (at + 2 + operands > words.size()) return false;
      const std::span<const uint16_t> values = words.subspan(at + 2, operands);
      at += 2 + operands;

      if (kind == kDiscrete) {
        table.append_range(values);
      } else if (kind == kLinear && !table.empty()) {
        Ramp(values[0], size);
      } else if (kind != kIndirect || !may_jump || !Read(Offset(values), size, false)) {
        return false;
      }
    }
    return true;
  }

  void Ramp(double to, size_t steps) {
    const double from = table.back();
    for (size_t i = 1; i <= steps; ++i) {
      table.push_back(
          std::lround(std::lerp(from, to, static_cast<double>(i) / static_cast<double>(steps))));
    }
  }

  // It is stored in bytes, low word first.
  size_t Offset(std::span<const uint16_t> parts) const {
    size_t bytes = 0;
    for (size_t i = 0; i < parts.size(); ++i) bytes |= size_t{parts[i]} << (i * bits);
    return bytes / (bits / 8);
  }
};

std::vector<uint16_t> TableWords(DcmItem& attributes, const DcmTagKey& tag) {
  DcmElement* element = nullptr;
  if (attributes.findAndGetElement(tag, element).bad() || element->getLength() < 2) return {};
  std::vector<uint16_t> words(element->getLength() / 2);
  element->getPartialValue(words.data(), 0, 2 * words.size());
  return words;
}

std::vector<uint16_t> Unpack(const std::vector<uint16_t>& words) {
  std::vector<uint16_t> bytes;
  for (const uint16_t word : words) {
    bytes.insert(bytes.end(), {static_cast<uint8_t>(word), static_cast<uint8_t>(word >> 8)});
  }
  return bytes;
}

struct Table {
  int first = 0;  // The index of its first entry.
  std::vector<uint16_t> entries;
};

// `colour` is 0 for red, 1 for green and 2 for blue, whose tags follow one another.
absl::StatusOr<Table> ReadTable(DcmItem& attributes, int colour) {
  const auto words = [&](const DcmTagKey& red) {
    return TableWords(attributes, DcmTagKey(red.getGroup(), red.getElement() + colour));
  };
  const std::vector<uint16_t> descriptor = words(DCM_RedPaletteColorLookupTableDescriptor);
  if (descriptor.size() != 3) return Invalid("the palette has no descriptor");
  const size_t length = descriptor[0] == 0 ? 65536 : descriptor[0];
  const int bits = descriptor[2] == 8 ? 8 : 16;

  Table table{descriptor[1], words(DCM_RedPaletteColorLookupTableData)};
  if (table.entries.empty()) {
    const std::vector<uint16_t> segments = words(DCM_SegmentedRedPaletteColorLookupTableData);
    ASSIGN_OR_RETURN(table.entries,
                     ExpandSegments(bits == 8 ? Unpack(segments) : segments, length, bits));
  } else if (bits == 8 && table.entries.size() < length) {
    table.entries = Unpack(table.entries);
  }
  if (table.entries.size() < length) return Invalid("the palette is shorter than it declares");
  table.entries.resize(length);
  return table;
}

}  // namespace

absl::StatusOr<std::vector<uint16_t>> ExpandSegments(std::span<const uint16_t> words, size_t length,
                                                     int bits) {
  Expansion expansion{words, length, bits};
  if (!expansion.Read(0, length, /*may_jump=*/true)) {
    return Invalid("the palette is missing, or its segments are damaged");
  }
  expansion.table.resize(length);
  return std::move(expansion.table);
}

absl::StatusOr<cv::Mat> ApplyPalette(const Header& header, const cv::Mat& indices) {
  std::array<Table, 3> tables;
  int brightest = 0;
  for (int colour = 0; colour < 3; ++colour) {
    ASSIGN_OR_RETURN(tables[colour], ReadTable(*header.attributes, colour));
    brightest = std::max<int>(brightest, std::ranges::max(tables[colour].entries));
  }
  // Files disagree with their descriptors on which byte holds an 8-bit entry, so the values tell.
  const int shift = brightest > 255 ? 8 : 0;
  std::vector<cv::Vec3b> bgr(indices.depth() == CV_8U ? 1 << 8 : 1 << 16);
  for (int i = 0; i < std::ssize(bgr); ++i) {
    for (int colour = 0; colour < 3; ++colour) {
      const auto& [first, entries] = tables[colour];
      bgr[i][2 - colour] =
          entries[std::clamp(i - first, 0, static_cast<int>(entries.size()) - 1)] >> shift;
    }
  }
  const cv::Mat_<uint16_t> wide = indices;
  cv::Mat pixels(indices.size(), CV_8UC3);
  std::ranges::transform(std::span(wide[0], wide.total()), pixels.ptr<cv::Vec3b>(),
                         [&](uint16_t index) { return bgr[index]; });
  return pixels;
}

}  // namespace sonofold::dicom

#include "common/lesion/drawing/text.h"

#include <freetype/freetype.h>
#include <unicode/unistr.h>

#include <stdexcept>

#include "common/base/files.h"

namespace sonofold {
namespace {

// FreeType lets only one thread use a face.
struct Typeface {
  Typeface() {
    const std::string path = ShippedPath("fonts/DejaVuSans.ttf");
    if (FT_Init_FreeType(&library) == 0 && FT_New_Face(library, path.c_str(), 0, &face) == 0)
      return;
    FT_Done_FreeType(library);
    throw std::runtime_error(path + ": the font cannot be read");
  }
  ~Typeface() { FT_Done_FreeType(library); }
  Typeface(const Typeface&) = delete;
  Typeface& operator=(const Typeface&) = delete;

  FT_Library library = nullptr;
  FT_Face face = nullptr;
};

}  // namespace

TextLine SetText(std::string_view text, int size) {
  thread_local const Typeface kTypeface;
  FT_Set_Pixel_Sizes(kTypeface.face, 0, size);
  const FT_GlyphSlotRec& glyph = *kTypeface.face->glyph;
  const icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text);
  // No letter of this font is two ems wide.
  cv::Mat1b ink(size + size / 4, 2 * size * (1 + letters.length()), uint8_t{0});
  int pen = 1;
  for (int i = 0; i < letters.length(); i = letters.moveIndex32(i, 1)) {
    if (FT_Load_Char(kTypeface.face, letters.char32At(i), FT_LOAD_RENDER | FT_LOAD_NO_HINTING) !=
        0) {
      continue;
    }
    const cv::Rect place(pen + glyph.bitmap_left, size - glyph.bitmap_top,
                         static_cast<int>(glyph.bitmap.width), static_cast<int>(glyph.bitmap.rows));
    if (const cv::Rect seen = place & cv::Rect({}, ink.size()); !seen.empty()) {
      const cv::Mat1b shape(place.height, place.width, glyph.bitmap.buffer, glyph.bitmap.pitch);
      ink(seen) += shape(seen - place.tl());
    }
    pen += static_cast<int>(glyph.advance.x + 32) / 64;
  }
  return {ink.colRange(0, pen + 1), size};
}

}  // namespace sonofold

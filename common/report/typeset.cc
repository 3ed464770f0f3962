#include "common/report/typeset.h"

#include <cairo-pdf.h>
#include <pango/pangocairo.h>
#include <pango/pangofc-fontmap.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <mutex>

namespace sonofold::report {
namespace {

// In points. The width is A4's and the height Letter's, so that it prints on either.
constexpr double kPageWidth = 595;
constexpr double kPageHeight = 792;
constexpr double kMargin = 48;
constexpr double kWidth = kPageWidth - 2 * kMargin;
constexpr double kBottom = kPageHeight - 56;
constexpr double kNameWidth = 120;
constexpr double kFigureHeight = 170;
constexpr double kGap = 6;

struct Style {
  double size = 9.5;
  bool bold = false;
  double red = 0;
  double grey = 0;
};
constexpr Style kTitle{.size = 17, .bold = true};
constexpr Style kHeading{.size = 12, .bold = true};
constexpr Style kWarning{.bold = true, .red = 0.7};
constexpr Style kQuiet{.grey = 0.35};
constexpr Style kSmall{.size = 7.5, .grey = 0.35};

template <typename Object, auto kRelease>
using Owned = std::unique_ptr<Object, decltype([](Object* object) { kRelease(object); })>;
using Layout = Owned<PangoLayout, g_object_unref>;
using Surface = Owned<cairo_surface_t, cairo_surface_destroy>;

// Only our own fonts, so that a report looks the same on every host.
PangoFontMap* Fonts(const char* folder) {
  FcConfig* config = FcConfigCreate();
  for (const std::filesystem::path& font : std::filesystem::directory_iterator(folder)) {
    FcConfigAppFontAddFile(config, reinterpret_cast<const FcChar8*>(font.c_str()));
  }
  FcConfigSetCurrent(config);
  PangoFontMap* fonts = pango_cairo_font_map_new_for_font_type(CAIRO_FONT_TYPE_FT);
  pango_fc_font_map_set_config(PANGO_FC_FONT_MAP(fonts), config);
  return fonts;
}

class Typesetter {
 public:
  Typesetter(cairo_t* pen, PangoFontMap* fonts, const Document& document)
      : pen_(pen), context_(pango_font_map_create_context(fonts)), document_(document) {
    pango_cairo_context_set_resolution(context_.get(), 72);
    pango_context_set_round_glyph_positions(context_.get(), FALSE);
    pango_context_set_language(context_.get(), pango_language_from_string("en"));
  }

  void Run() {
    BeginPage();
    Flow(document_.title, kTitle);
    for (const Section& section : document_.sections) {
      y_ += 2 * kGap;
      if (const double height = Measure(section); height < kBottom - top_) Need(height);
      Set(section);
    }
  }

 private:
  Layout LayOut(const std::string& text, const Style& style, double width) const {
    Layout layout(pango_layout_new(context_.get()));
    const Owned<PangoFontDescription, pango_font_description_free> font(
        pango_font_description_from_string(style.bold ? "DejaVu Sans Bold" : "DejaVu Sans"));
    pango_font_description_set_size(font.get(), pango_units_from_double(style.size));
    pango_layout_set_font_description(layout.get(), font.get());
    pango_layout_set_auto_dir(layout.get(), FALSE);
    pango_layout_set_width(layout.get(), pango_units_from_double(width));
    pango_layout_set_wrap(layout.get(), PANGO_WRAP_WORD_CHAR);
    pango_layout_set_text(layout.get(), text.data(), static_cast<int>(text.size()));
    return layout;
  }

  // Writes from y_ down, a line at a time, and on to further pages if `breaks`.
  void Flow(const std::string& text, const Style& style = {}, double x = 0, double width = kWidth,
            bool breaks = true) {
    const Layout layout = LayOut(text, style, width);
    for (const GSList* next = pango_layout_get_lines_readonly(layout.get()); next != nullptr;
         next = next->next) {
      auto* line = static_cast<PangoLayoutLine*>(next->data);
      PangoRectangle box;
      pango_layout_line_get_extents(line, nullptr, &box);
      if (breaks) Need(pango_units_to_double(box.height));
      if (!measuring_) {
        cairo_set_source_rgb(pen_, style.red + style.grey, style.grey, style.grey);
        cairo_move_to(pen_, kMargin + x, y_ - pango_units_to_double(box.y));
        pango_cairo_show_layout_line(pen_, line);
      }
      y_ += pango_units_to_double(box.height) + 2;
    }
  }

  void Set(const Section& section) {
    if (!section.heading.empty()) Flow(section.heading, kHeading);
    for (const std::string& warning : section.warnings) Flow(warning, kWarning);
    for (const std::string& paragraph : section.paragraphs) Flow(paragraph);
    for (const auto& [name, value] : section.facts) {
      if (value.empty()) continue;
      Need(2 * kQuiet.size);
      const double top = y_;
      Flow(name, kQuiet, 0, kNameWidth, /*breaks=*/false);
      y_ = top;
      Flow(value, {}, kNameWidth, kWidth - kNameWidth);
    }
    if (!section.figures.empty()) Show(section.figures);
  }

  double Measure(const Section& section) {
    const double top = y_;
    measuring_ = true;
    Set(section);
    measuring_ = false;
    return std::exchange(y_, top) - top;
  }

  void Show(const std::vector<Figure>& figures) {
    Need(kFigureHeight + 4 * kGap);
    const double top = y_ + kGap;
    const double column = kWidth / std::max(2.0, static_cast<double>(figures.size()));
    for (double x = 0; const Figure& figure : figures) {
      const double scale = std::min((column - kGap) / figure.width,
                                    kFigureHeight / (figure.height * figure.pixel_aspect));
      if (!measuring_) Paint(figure, {kMargin + x, top}, scale);
      y_ = top + figure.height * figure.pixel_aspect * scale + 2;
      Flow(figure.caption, kSmall, x, column - kGap, /*breaks=*/false);
      x += column;
    }
    y_ = top + kFigureHeight + 2 * kGap;
  }

  void Paint(const Figure& figure, std::pair<double, double> corner, double scale) {
    // Cairo embeds the JPEG as it is, in place of these pixels.
    const Surface image(
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, figure.width, figure.height));
    cairo_surface_set_mime_data(image.get(), CAIRO_MIME_TYPE_JPEG,
                                reinterpret_cast<const unsigned char*>(figure.jpeg.data()),
                                figure.jpeg.size(), nullptr, nullptr);
    cairo_save(pen_);
    cairo_translate(pen_, corner.first, corner.second);
    cairo_scale(pen_, scale, scale * figure.pixel_aspect);
    cairo_set_source_surface(pen_, image.get(), 0, 0);
    cairo_paint(pen_);
    cairo_restore(pen_);
  }

  void Need(double height) {
    if (measuring_ || y_ + height <= kBottom) return;
    cairo_show_page(pen_);
    BeginPage();
  }

  void BeginPage() {
    y_ = kBottom + 2 * kGap;
    Flow("Page " + std::to_string(++page_) + ". " + document_.foot, kSmall, 0, kWidth,
         /*breaks=*/false);
    y_ = kMargin / 2;
    Flow(document_.head, kSmall, 0, kWidth, /*breaks=*/false);
    top_ = y_ = std::min(y_ + 2 * kGap, kPageHeight / 4);
  }

  cairo_t* pen_;
  Owned<PangoContext, g_object_unref> context_;
  const Document& document_;
  int page_ = 0;
  double top_ = 0;  // Of a page's text.
  double y_ = 0;
  bool measuring_ = false;
};

cairo_status_t Append(void* pdf, const unsigned char* bytes, unsigned int count) {
  static_cast<std::string*>(pdf)->append(reinterpret_cast<const char*>(bytes), count);
  return CAIRO_STATUS_SUCCESS;
}

}  // namespace

bool SonofoldTypeset(const char* font_folder, const Document& document, std::string& pdf) {
  static std::mutex one_font_map;
  const std::scoped_lock lock(one_font_map);
  static PangoFontMap* const kFonts = Fonts(font_folder);
  const Surface surface(cairo_pdf_surface_create_for_stream(Append, &pdf, kPageWidth, kPageHeight));
  cairo_pdf_surface_set_metadata(surface.get(), CAIRO_PDF_METADATA_TITLE, document.title.c_str());
  const Owned<cairo_t, cairo_destroy> pen(cairo_create(surface.get()));
  Typesetter(pen.get(), kFonts, document).Run();
  cairo_surface_finish(surface.get());
  return cairo_status(pen.get()) == CAIRO_STATUS_SUCCESS &&
         cairo_surface_status(surface.get()) == CAIRO_STATUS_SUCCESS;
}

}  // namespace sonofold::report

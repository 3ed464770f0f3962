// OpenCV's encoder would take as long as all the networks, nearly all of it in zlib. ISA-L deflates
// five times as fast, into smaller files.

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <opencv2/imgproc.hpp>
#include <vector>

#include "common/imaging/codec.h"
#include "common/imaging/image_header.h"

namespace sonofold {
namespace {

std::string FourBytes(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

void AddChunk(std::string_view type, std::string_view data, std::string& png) {
  png.append(FourBytes(data.size())).append(type).append(data);
  const std::string_view checked = std::string_view(png).substr(png.size() - data.size() - 4);
  png += FourBytes(crc32_gzip_refl(0, Unsigned(checked), checked.size()));
}

// Each row is the number of PNG's filter "Up", and then its difference from the row above.
std::vector<uint8_t> FilteredRows(const cv::Mat& image) {
  constexpr uint8_t kUp = 2;
  const size_t width = image.cols * image.elemSize();
  std::vector<uint8_t> rows(image.rows * (1 + width), kUp);
  cv::Mat above = cv::Mat::zeros(1, image.cols, image.type());
  cv::Mat row;
  for (int y = 0; y < image.rows; ++y) {
    if (image.channels() == 3) {
      cv::cvtColor(image.row(y), row, cv::COLOR_BGR2RGB);
    } else {
      row = image.row(y);
    }
    std::transform(row.data, row.data + width, above.data, &rows[y * (1 + width) + 1],
                   std::minus<uint8_t>());
    std::swap(row, above);
  }
  return rows;
}

std::string Deflated(std::vector<uint8_t> bytes) {
  std::vector<uint8_t> scratch(ISAL_DEF_LVL1_DEFAULT);
  std::string deflated(bytes.size() + bytes.size() / 1000 + 64, '\0');  // Room for stored blocks.
  isal_zstream stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 1;
  stream.level_buf = scratch.data();
  stream.level_buf_size = scratch.size();
  stream.gzip_flag = IGZIP_ZLIB;
  stream.next_in = bytes.data();
  stream.avail_in = bytes.size();
  stream.end_of_stream = 1;
  stream.next_out = reinterpret_cast<uint8_t*>(deflated.data());
  stream.avail_out = deflated.size();
  const int outcome = isal_deflate_stateless(&stream);
  CV_Assert(outcome == COMP_OK);
  deflated.resize(stream.total_out);
  return deflated;
}

}  // namespace

std::string EncodePng(const cv::Mat& image) {
  CV_Assert(!image.empty() && (image.type() == CV_8UC1 || image.type() == CV_8UC3));
  const char colour_type = image.channels() == 3 ? 2 : 0;
  std::string png = "\x89PNG\r\n\x1A\n";
  AddChunk("IHDR",
           FourBytes(image.cols) + FourBytes(image.rows) + std::string{8, colour_type, 0, 0, 0},
           png);
  AddChunk("IDAT", Deflated(FilteredRows(image)), png);
  AddChunk("IEND", "", png);
  return png;
}

}  // namespace sonofold

// The limits on what a caller may send.

#pragma once

namespace sonofold {

inline constexpr int kMaxMessageBytes = 32 << 20;
inline constexpr int kMaxImageSide = 8192;
inline constexpr int kMaxClipBytes = 1 << 30;
inline constexpr const char* kClipTooLarge = "the clip is over the limit of 1 GiB";
inline constexpr int kMaxVideoBytes = 128 << 20;  // A video is held whole.
inline constexpr int kMaxVideoPixels = 4096 * 2304;
inline constexpr int kMaxDecodingBytes = 768
                                         << 20;  // The memory that one image may take to decode.
inline constexpr int kMaxClipFrames = 10000;
inline constexpr int kMaxSegmentationBytes = 32 << 20;
inline constexpr int kMaxScanAreas = 4;
inline constexpr int kMaxExamImages = 1000;      // In one call.
inline constexpr int kMaxExamBytes = 128 << 20;  // Of their records.
inline constexpr int kMaxExamLesions = 1000;
// A mask beyond these is speckle or a mistake, and measuring it would take unbounded time.
inline constexpr int kMaxLesions = 64;
inline constexpr int kMaxMaskRuns = 1 << 18;

}  // namespace sonofold

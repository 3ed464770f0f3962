#include <malloc.h>

#include "common/imaging/codec.h"
#include "common/imaging/phantom.h"
#include "tests/util/testing.h"
#include "tools/support/client.h"

namespace sonofold {
namespace {

// The allocator's own count, which unlike the resident size is exact.
int64_t BytesInUse() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

TEST(Serving, KeepsNothingOfAScan) {
  const Client client = Client::Open({}, Transport::kLoopbackGrpc).value();
  v1::ClassifyRequest request;
  request.mutable_extras()->set_overlay(true);
  request.mutable_extras()->set_vote_map(true);
  constexpr int kScans = 100;
  const auto growth = [&] {
    const int64_t before = BytesInUse();
    for (uint32_t seed = 0; seed < kScans; ++seed) {
      request.mutable_image()->set_data(EncodePng(DrawPhantom({seed, {256, 200}}).image));
      EXPECT_THAT(client.Send(request), IsOk());
    }
    return BytesInUse() - before;
  };
  growth();  // Caches and buffers fill. One may still do so later, but a leak grows every time.
  EXPECT_LT(std::min(growth(), growth()) / kScans, 5 << 10);
}

}  // namespace
}  // namespace sonofold

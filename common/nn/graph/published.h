// The networks of the two papers. `width` scales every channel count, and is 1 as published.

#pragma once

#include "common/nn/graph/graph.h"

namespace sonofold::nn {

// Kumar et al.: padded, with leaky ReLU. `side` is a multiple of 16; they used 208.
Graph MultiUnet(int side, double width);

// Ronneberger et al.: unpadded, so it mirrors a border round its input. `side` is 4 more than a
// multiple of 16; 388 gives their 572.
Graph OriginalUnet(int side, double width);

// Szegedy et al., on grey and without the auxiliary heads. One logit stands for the two classes.
Graph GoogLeNet(int side, double width);

}  // namespace sonofold::nn

#pragma once

// Marks a function that runs over every weight as a network loads. It is compiled for AVX2 as well,
// which a processor uses if it can. No product is fused with a sum, so both give the same bits.
#define SONOFOLD_WIDE_LOOP [[gnu::target_clones("arch=x86-64-v3", "default")]]

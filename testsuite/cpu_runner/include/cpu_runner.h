// What every translated program sees first: the toolkit's host headers, and the device side in plain C++.
#pragma once

// nvcc includes these unasked. The C++ ones are here to be precompiled.
#include <algorithm>
#include <assert.h>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <float.h>
#include <limits.h>
#include <limits>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vector>

#include <cuda_runtime.h>

#include "cpu_atomics.h"
#include "cpu_intrinsics.h"
#include "cpu_launch.h"
#include "cpu_ptx.h"
#include "cpu_symbols.h"
#include "cpu_sync.h"
#include "cpu_textures.h"

/// Naive programs seldom free, and a wide red zone catches an access that is a whole row out.
extern "C" [[gnu::used]] inline const char *__asan_default_options() {
  return "detect_leaks=0:redzone=1024:max_malloc_fill_size=0";
}

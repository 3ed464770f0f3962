// Libraries that are slow to load, and so are loaded only by a process that comes to need them.

#pragma once

#include <dlfcn.h>

#include <string>

#include "common/base/files.h"
#include "common/base/status.h"

namespace sonofold {

// The function `name` of lib/libsonofold_LIBRARY.so.
template <typename Function>
absl::StatusOr<Function*> LoadPlugIn(const std::string& library, const char* name) {
  void* handle = dlopen(ShippedPath("lib/libsonofold_" + library + ".so").c_str(), RTLD_LAZY);
  void* entry = handle == nullptr ? nullptr : dlsym(handle, name);
  if (entry == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat("cannot load a library: ", dlerror()));
  }
  return reinterpret_cast<Function*>(entry);
}

}  // namespace sonofold

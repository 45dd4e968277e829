// See xla_builder.h.
#pragma once

#include "xla/hlo/builder/xla_builder.h"

namespace xla {

struct ShapeUtil {
  static Shape MakeShape(PrimitiveType type, const Sizes& sizes) { return {type, sizes}; }
};

}  // namespace xla

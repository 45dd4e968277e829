// Stands in for the upstream header of this name.
#pragma once

#include <c10/core/ScalarType.h>

#include "xla/hlo/builder/xla_builder.h"

namespace torch_xla {

xla::PrimitiveType XlaTypeFromTorchType(c10::ScalarType dtype);

}  // namespace torch_xla

// Stands in for the series' header of this name.
#pragma once

#include "xla/hlo/builder/xla_builder.h"

namespace torch_xla {

using BitGenerator = xla::XlaOp (*)(xla::XlaOp, xla::XlaOp, const xla::Sizes&);

// The wheel's builder has no op for XLA's own bit generators.
inline BitGenerator GetXlaBitGenerator() { return nullptr; }

}  // namespace torch_xla

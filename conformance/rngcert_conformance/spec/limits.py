"""The limits of detection. `tests/mutants` plants a fault at each, in every op, dtype and form."""

#: For each kind of fault, the least of it that `core` catches.
LIMITS = {
    "The generator does not advance": "Always.",
    "Successive draws overlap": "By a quarter of a draw. In draws of up to 2^16 elements, also "
    "by 64 numbers.",
    "`generator=` is ignored, or only advanced": "Always.",
    "Bits of the seed are ignored": "Any one of the low 32 in `bfloat16`, `float32` and `int64`. "
    "In every dtype, and in draws of up to 2^16 elements, bit 0 or any whole byte of those 32. "
    "The CPU itself ignores the rest.",
    "A draw has a period, or an index wraps": "Any period of up to 2^16 elements, and one of 2^20 "
    "or 2^24 in a draw that is longer. Along rows or columns, one of 2^8 or 2^16. The same widths "
    "hold for the index of a tensor of parameters and for that of a shuffle.",
    "A result wraps": "At 8, 15, 16 or 24 bits. `multinomial` is tried on 151,937 classes.",
    "A tail is left unwritten": "One element of a small odd draw in `bfloat16`, `float32` and "
    "`int64`. In every dtype, what follows the last block of 1,024, and in draws of up to 2^16 "
    "elements what follows the last block of 16.",
    "Low bits are lost": "One bit of a uniform integer, or two of a real. In `float32`, noise "
    "with steps of about 2^-16, and in `float64` of about 2^-28. Gamma and Dirichlet are held "
    "only to the first, since CUDA makes them from `float32` noise.",
    "A tail of the distribution is clipped": "The outer 2^-13 of an unbounded distribution, and "
    "2^-17 in a draw of 2^24 elements. The outer 2^-9 of a bounded one in `float32` and `float64`, "
    "and of a 16-bit normal or Cauchy.",
    "A parameter is rounded": "A probability, or its complement, to 16 bits or to 256ths; for "
    "`geometric_`, the complement only in a dtype of 32 bits or more. Any "
    "other parameter of a `float32` or `float64` draw to 16 bits. A location or a scale of a "
    "`float64` draw, or an integer bound, to `float32`.",
    "The scale is wrong": "By 5%, or by 15% in `bfloat16`.",
    "The distribution is biased": "In 4% of the elements.",
    "The saved state leaves something out": "One spare number of a continuous op, or 32 of any.",
}

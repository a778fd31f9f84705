// What the algebra that is shared with CUDA needs of a vector. Include it inside the instruction set's namespace.

using Value = Vec;
using Flag = Mask;

HWY_INLINE Mask negate(Mask mask) { return hn::Not(mask); }

// NOLINTBEGIN(readability-identifier-naming)
HWY_INLINE Vec Exp(Vec value) { return hn::Exp(Tag(), value); }
HWY_INLINE Vec Expm1(Vec value) { return hn::Expm1(Tag(), value); }
HWY_INLINE Vec Log(Vec value) { return hn::Log(Tag(), value); }
HWY_INLINE Vec Log1p(Vec value) { return hn::Log1p(Tag(), value); }
// NOLINTEND(readability-identifier-naming)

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

/// For a copy of that algebra on plain numbers.
namespace single {
// NOLINTBEGIN(misc-unused-using-decls)
using one_lane::Value, one_lane::Flag, one_lane::lanes, one_lane::splat, one_lane::select, one_lane::any,
    one_lane::both, one_lane::either, one_lane::negate, one_lane::MulAdd, one_lane::Floor, one_lane::Sqrt,
    one_lane::Exp, one_lane::Log, one_lane::Log1p;
// NOLINTEND(misc-unused-using-decls)
}  // namespace single

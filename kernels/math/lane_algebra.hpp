// Products, reflections and special functions, for one model on a team of CUDA threads or a model in each SIMD lane.
//
// Highway must compile such algebra again for each instruction set. So this file and those that build on it
// have no guards and include nothing. Include them inside a namespace that defines `Value`, `splat`, `select`, `any`,
// `MulAdd`, `Sqrt`, `Exp`, `Expm1`, `Log` and `Log1p`. A `Team` has `size`, `rank()`, `sync()` and `sum(Value)`.
//
// Lanes with fewer rows than others are padded with zeros, which change no bit of their results.

MANYBAYES_TEAMWORK Value at_least(Value value, Value least) { return select(value < least, least, value); }

MANYBAYES_TEAMWORK Value within(Value value, double least, double most) {
  return select(value > splat(most), splat(most), at_least(value, splat(least)));
}

MANYBAYES_TEAMWORK Value magnitude(Value value) { return at_least(value, splat(0) - value); }
MANYBAYES_TEAMWORK Value sign_of(Value value) { return select(value < splat(0), splat(-1), splat(1)); }

MANYBAYES_TEAMWORK Value inverse_or_zero(Value value) { return select(value > splat(0), splat(1) / value, splat(0)); }

MANYBAYES_TEAMWORK double& cell(Value& value, int lane) {
  return static_cast<double*>(static_cast<void*>(&value))[lane];
}

/// Numbers that lie `stride` apart.
template <class Entry>
struct Line {
  Entry* first;
  int stride = 1;

  MANYBAYES_TEAMWORK Value operator[](int i) const {
    if constexpr (std::is_same_v<Entry, const double>) {
      return splat(first[i * stride]);
    } else {
      return first[i * stride];
    }
  }
};

template <class Entry>
Line(Entry*, int = 1) -> Line<Entry>;

/// Calls `visit(i)` for each i below `count`. Given the `Most` that this can be, there is no loop, and so a CUDA thread
/// waits once for all its loads.
template <int Most, class Visit>
MANYBAYES_TEAMWORK void up_to(int count, Visit visit) {
  if constexpr (Most > 0) {
    MANYBAYES_UNROLLED
    for (int i = 0; i < Most; ++i) {
      if (i < count) visit(i);
    }
  } else {
    MANYBAYES_NOT_UNROLLED
    for (int i = 0; i < count; ++i) visit(i);
  }
}

template <int Most = 0, class Left, class Right>
MANYBAYES_TEAMWORK Value dot(Left left, Right right, int length) {
  Value sum = splat(0);
  up_to<Most>(length, [&](int i) MANYBAYES_TEAMWORK_LAMBDA { sum = MulAdd(left[i], right[i], sum); });
  return sum;
}

/// Calls `put(c, product)` for `count` lines, of which line c starts `across * c` after `lines`. The team shares them
/// out. A lone thread takes four at a time, as one sum would wait for each of its own terms.
template <class Team, int Most = 0, class Entry, class Shared, class Put>
MANYBAYES_TEAMWORK void for_each_dot(Line<Entry> lines, int across, int count, Shared shared, int length, Put put) {
  const auto line = [&](int c) MANYBAYES_TEAMWORK_LAMBDA {
    return Line<Entry>{lines.first + c * across, lines.stride};
  };
  int c = Team::rank();
  for (; Team::size == 1 && c + 4 <= count; c += 4) {
    Value a = splat(0);
    Value b = a;
    Value d = a;
    Value e = a;
    for (int i = 0; i < length; ++i) {
      const Value factor = shared[i];
      a = MulAdd(line(c)[i], factor, a);
      b = MulAdd(line(c + 1)[i], factor, b);
      d = MulAdd(line(c + 2)[i], factor, d);
      e = MulAdd(line(c + 3)[i], factor, e);
    }
    put(c, a);
    put(c + 1, b);
    put(c + 2, d);
    put(c + 3, e);
  }
  for (; c < count; c += Team::size) put(c, dot<Most>(line(c), shared, length));
}

/// Applies the reflection that would clear all of `v` but its first entry to the `count` lines that follow it, `across`
/// apart. Returns what that entry would become, and leaves the team in step.
template <class Team>
MANYBAYES_TEAMWORK Value reflect(Line<Value> v, int length, int across, int count) {
  const Value head = v[0];
  if (length == 1) return head;
  const Line<Value> tail{v.first + v.stride, v.stride};
  const Value squares = dot(tail, tail, length - 1);
  const auto turns = squares > splat(1e-280);
  const Value image = select(turns, (splat(0) - sign_of(head)) * Sqrt(MulAdd(head, head, squares)), head);
  const Value lead = head - image;
  const Value scale = select(turns, splat(1) / (image * lead), splat(0));
  for_each_dot<Team>(Line<Value>{tail.first + across, v.stride}, across, count, tail, length - 1,
                     [&](int c, Value overlap) MANYBAYES_TEAMWORK_LAMBDA {
                       Value* const x = v.first + (c + 1) * across;
                       const Value multiple = MulAdd(*x, lead, overlap) * scale;
                       *x = MulAdd(multiple, lead, *x);
                       for (int i = 1; i < length; ++i) x[i * v.stride] = MulAdd(multiple, v[i], x[i * v.stride]);
                     });
  Team::sync();
  return image;
}

/// From its constant term up.
template <class... Rest>
MANYBAYES_TEAMWORK Value polynomial(Value x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

/// Stirling's series at x + 6, brought back to x. Each result is good to 1e-12.
class GammaSeries {
 public:
  MANYBAYES_TEAMWORK explicit GammaSeries(Value x)
      : x_(x), inverse_(splat(1) / (x + splat(6))), log_ratio_(Log1p(splat(6) / x)) {
    // The six factors pair up as p, p + 4 and p + 6.
    const Value p = x * (x + splat(5));
    product_ = p * (p + splat(4)) * (p + splat(6));
    slope_ = MulAdd(splat(2), x, splat(5)) * MulAdd(MulAdd(splat(3), p, splat(20)), p, splat(24));
  }

  /// log x - digamma(x)
  [[nodiscard]] MANYBAYES_TEAMWORK Value gap() const {
    const Value tail =
        polynomial(inverse_ * inverse_, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760);
    return MulAdd(MulAdd(tail, inverse_, splat(0.5)), inverse_, slope_ / product_ - log_ratio_);
  }

  /// lgamma(x) - x log x + x, less a constant.
  [[nodiscard]] MANYBAYES_TEAMWORK Value remainder() const {
    const Value square = inverse_ * inverse_;
    const Value tail =
        polynomial(inverse_ * inverse_, 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360);
    return MulAdd(tail, inverse_, x_ * log_ratio_ - Log(product_ * square * square * inverse_ * Sqrt(inverse_)));
  }

 private:
  Value x_;
  Value inverse_;
  Value log_ratio_;
  Value product_;
  Value slope_;
};

// Triangular and symmetric matrices, of which only the upper half is kept. Each operation leaves the team in step.

struct Square {
  Value* entries;
  int pitch;

  MANYBAYES_TEAMWORK Value& operator()(int i, int j) const { return entries[i * pitch + j]; }
  [[nodiscard]] MANYBAYES_TEAMWORK Value symmetric(int i, int j) const { return i < j ? (*this)(i, j) : (*this)(j, i); }
  [[nodiscard]] MANYBAYES_TEAMWORK Line<Value> row(int i, int from) const { return {&(*this)(i, from), 1}; }
  [[nodiscard]] MANYBAYES_TEAMWORK Line<Value> column(int j, int from = 0) const { return {&(*this)(from, j), pitch}; }
};

template <class Team>
struct Algebra {
  Team& team;
  int size;

  static constexpr int most = Team::most_features;

  /// Whether to take a branch that holds a barrier, for a flag on which the team agrees.
  MANYBAYES_TEAMWORK static bool any_model(Flag flag) { return Team::any_in_step(any(flag)); }

  template <class Visit>
  MANYBAYES_TEAMWORK void each(Visit visit) const {
    MANYBAYES_NOT_UNROLLED
    for (int j = Team::rank(); j < size; j += Team::size) visit(j);
    Team::sync();
  }

  /// Calls `visit(i, j)` for i <= j.
  template <class Visit>
  MANYBAYES_TEAMWORK void each_entry(Visit visit) const {
    int i = 0;
    MANYBAYES_NOT_UNROLLED
    for (int j = Team::rank();; j += Team::size) {
      while (j >= size && i < size) j -= size - ++i;
      if (i == size) return Team::sync();
      visit(i, j);
    }
  }

  template <class Term>
  [[nodiscard]] MANYBAYES_TEAMWORK Value sum(Term term) const {
    Value total = splat(0);
    each([&](int j) MANYBAYES_TEAMWORK_LAMBDA { total = total + term(j); });
    return team.sum(total);
  }

  /// Over both halves of a symmetric matrix.
  template <class Term>
  [[nodiscard]] MANYBAYES_TEAMWORK Value sum_of_entries(Term term) const {
    Value total = splat(0);
    each_entry([&](int i, int j)
                   MANYBAYES_TEAMWORK_LAMBDA { total = MulAdd(splat(i == j ? 1 : 2), term(i, j), total); });
    return team.sum(total);
  }

  /// Zero pivots count as ones.
  [[nodiscard]] MANYBAYES_TEAMWORK Value log_determinant(Square t) const {
    return sum([&](int j) MANYBAYES_TEAMWORK_LAMBDA { return Log(select(t(j, j) > splat(0), t(j, j), splat(1))); });
  }

  // Entry i of T v and of T'v, and entry (i, j) of T S, of T'T and of T T', for upper triangles.
  [[nodiscard]] MANYBAYES_TEAMWORK Value times(Square t, const Value* v, int i) const {
    return dot<most>(t.row(i, i), v + i, size - i);
  }
  MANYBAYES_TEAMWORK static Value transposed_times(Square t, const Value* v, int i) {
    return dot<most>(t.column(i), v, i + 1);
  }
  MANYBAYES_TEAMWORK static Value product(Square t, Square s, int i, int j) {
    return dot<most>(t.row(i, i), s.column(j, i), j - i + 1);
  }
  MANYBAYES_TEAMWORK static Value inner(Square t, int i, int j) { return dot<most>(t.column(i), t.column(j), i + 1); }
  [[nodiscard]] MANYBAYES_TEAMWORK Value outer(Square t, int i, int j) const {
    return dot<most>(t.row(i, j), t.row(j, j), size - j);
  }

  [[nodiscard]] MANYBAYES_TEAMWORK Value symmetric_times(Square a, const Value* v, int i) const {
    return dot<most>(a.column(i), v, i) + times(a, v, i);
  }

  /// Sets T'T = A, and the diagonal of `inverse`. A row whose pivot would have a square of up to `least` is zero.
  /// Returns the least share of a diagonal entry that its pivot kept. A trace of each is added, so that rounding
  /// cannot take all.
  MANYBAYES_TEAMWORK_APART Value factor(Square a, Square t, Square inverse, double least = 0) const {
    const Value trace = splat(1e-15 * (size + 100));
    Value most_lost = splat(1);
    MANYBAYES_NOT_UNROLLED
    for (int i = 0; i < size; ++i) {
      const Value square = MulAdd(trace, a(i, i), a(i, i) - dot<most>(t.column(i), t.column(i), i));
      const Flag regular = square > splat(least);
      const Value root = Sqrt(select(regular, square, splat(1)));
      const Value reciprocal = select(regular, splat(1) / root, splat(0));
      most_lost = select(regular, at_least(a(i, i) * reciprocal * reciprocal, most_lost), splat(infinity));
      if (Team::rank() == 0) {
        t(i, i) = select(regular, root, splat(0));
        inverse(i, i) = reciprocal;
      }
      for_each_dot<Team, most>(t.column(i + 1), 1, size - i - 1, t.column(i), i,
                               [&](int c, Value known) MANYBAYES_TEAMWORK_LAMBDA {
                                 t(i, i + 1 + c) = (a(i, i + 1 + c) - known) * reciprocal;
                               });
      Team::sync();
    }
    return splat(1) / most_lost;
  }

  /// Completes an inverse whose diagonal is set.
  MANYBAYES_TEAMWORK_APART void invert(Square t, Square inverse) const {
    MANYBAYES_NOT_UNROLLED
    for (int i = size - 2; i >= 0; --i) {
      const Value negated = splat(0) - inverse(i, i);
      MANYBAYES_NOT_UNROLLED
      for (int j = i + 1 + Team::rank(); j < size; j += Team::size) {
        inverse(i, j) = negated * dot<most>(t.row(i, i + 1), inverse.column(j, i + 1), j - i);
      }
      Team::sync();
    }
  }

  /// Replaces A by A T^-1. Where the two are the same, that is exactly the identity.
  MANYBAYES_TEAMWORK_APART void divide(Square a, Square t) const {
    each([&](int i) MANYBAYES_TEAMWORK_LAMBDA {
      MANYBAYES_NOT_UNROLLED
      for (int j = i; j < size; ++j) a(i, j) = (a(i, j) - dot<most>(a.row(i, i), t.column(j, i), j - i)) / t(j, j);
    });
  }

  /// Replaces a symmetric A by T'A T. It spoils the whole of `work`.
  MANYBAYES_TEAMWORK_APART void to_basis(Square a, Square t, Square work) const {
    each([&](int j) MANYBAYES_TEAMWORK_LAMBDA {
      MANYBAYES_NOT_UNROLLED
      for (int i = 0; i <= j; ++i) {
        Value entry = splat(0);
        MANYBAYES_NOT_UNROLLED
        for (int k = 0; k <= j; ++k) entry = MulAdd(a.symmetric(i, k), t(k, j), entry);
        work(i, j) = entry;
      }
    });
    each_entry([&](int i, int j)
                   MANYBAYES_TEAMWORK_LAMBDA { a(i, j) = dot<most>(t.column(i), work.column(j), i + 1); });
  }

  /// Replaces a symmetric A by T A T', likewise.
  MANYBAYES_TEAMWORK_APART void from_basis(Square a, Square t, Square work) const {
    each([&](int i) MANYBAYES_TEAMWORK_LAMBDA {
      MANYBAYES_NOT_UNROLLED
      for (int j = i; j < size; ++j) {
        Value entry = splat(0);
        MANYBAYES_NOT_UNROLLED
        for (int k = i; k < size; ++k) entry = MulAdd(t(i, k), a.symmetric(k, j), entry);
        work(i, j) = entry;
      }
    });
    each_entry([&](int i, int j)
                   MANYBAYES_TEAMWORK_LAMBDA { a(i, j) = dot<most>(work.row(i, j), t.row(j, j), size - j); });
  }

  /// Replaces v by T v, or by T'v.
  template <bool Transposed>
  MANYBAYES_TEAMWORK void apply(Square t, Value* v, Value* work) const {
    each([&](int i) MANYBAYES_TEAMWORK_LAMBDA { work[i] = Transposed ? transposed_times(t, v, i) : times(t, v, i); });
    each([&](int i) MANYBAYES_TEAMWORK_LAMBDA { v[i] = work[i]; });
  }
};

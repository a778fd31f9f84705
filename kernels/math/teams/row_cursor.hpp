// The row that each lane of a walk is at: its numbers on the way in, and its prediction on the way out.

using Stretches = std::array<Stretch, lanes>;

MANYBAYES_TEAMWORK Value lengths_of(const Stretches& stretches) {
  return by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA { return stretches[lane].count; });
}

MANYBAYES_TEAMWORK Flag is_count(Value count) { return both(count >= splat(0), count < splat(infinity)); }

/// Takes any layout, a lane at a time. The walks take this or a faster class with the same methods.
template <class Team, class Port>
class RowCursor {
 public:
  MANYBAYES_TEAMWORK RowCursor(const Walk& walk, Port& port) : walk_(walk), port_(port) {}

  /// A lane that has run out of rows goes back to its first.
  MANYBAYES_TEAMWORK void move(const Stretches& stretches, std::int64_t step) {
    MANYBAYES_UNROLLED
    for (int lane = 0; lane < lanes; ++lane) {
      rows_[lane] = port_.row_at(stretches[lane].first + (step < stretches[lane].count ? step : 0));
    }
  }

  [[nodiscard]] MANYBAYES_TEAMWORK std::int64_t row(int lane) const { return rows_[lane]; }

  /// As `real_or_one`.
  [[nodiscard]] MANYBAYES_TEAMWORK Value read(const Array& column) const {
    return by_lane([&](int lane) MANYBAYES_TEAMWORK_LAMBDA { return real_or_one(column, rows_[lane]); });
  }

  /// The team copies [x y], and does not wait.
  MANYBAYES_TEAMWORK void copy_to(Value* row) const {
    const int features = walk_.records.features();
    for (int lane = 0; lane < lanes; ++lane) {
      for (int j = Team::rank(); j < features; j += Team::size) cell(row[j], lane) = real_at(walk_.x, rows_[lane], j);
      if (Team::rank() == 0) cell(row[features], lane) = real_at(walk_.y, rows_[lane]);
    }
  }

  MANYBAYES_TEAMWORK void put(const Stretches& stretches, std::int64_t step, Projections found) {
    for (int lane = 0; lane < lanes && Team::rank() == 0; ++lane) {
      if (step >= stretches[lane].count) continue;
      port_.put(rows_[lane], stretches[lane].model,
                {cell(found.noises.squared_scale, lane), cell(found.noises.dof, lane)}, cell(found.mean, lane),
                cell(found.leverage, lane));
    }
  }

  MANYBAYES_TEAMWORK void reject(const Stretch& stretch) {
    for (std::int64_t i = 0; i < stretch.count; ++i) port_.reject(port_.row_at(stretch.first + i));
  }

 private:
  const Walk& walk_;
  Port& port_;
  std::array<std::int64_t, lanes> rows_{};
};

// Brings each team's rows into shared memory a tile at a time, converted, weighted and with y as their last column.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/cuda/crew.cuh"
#include "kernels/cuda/intake.cuh"

namespace manybayes::kernels::cuda {

/// A float or a double as it was loaded. Converting it would make the thread wait for the load.
class Unconverted {
 public:
  template <class Input>
  __device__ void hold(Input value) {
    bits_ = 0;
    std::memcpy(&bits_, &value, sizeof value);
  }

  template <class Input>
  [[nodiscard]] __device__ Input release() const {
    Input value;
    std::memcpy(&value, &bits_, sizeof value);
    return value;
  }

 private:
  std::uint64_t bits_ = 0;
};

/// A tile is `Rows` rows of `Pitch` values. While a team works on one tile, the next is on its way into registers.
template <class Value, int TeamSize, int Features, int Rows, int Pitch>
class RowTiles {
  using OwnCrew = Crew<TeamSize>;
  using OwnTeam = Team<TeamSize>;

  // The crew's tiles are loaded as one stack of `places` rows. Eight threads across a row of floats fill a 32-byte
  // sector, and so do the four rows of doubles that a warp then takes from each column of a column-major x.
  static constexpr int places = OwnCrew::teams * Rows;
  static constexpr int threads_across = std::max(std::min(Features, 8), OwnCrew::size / places);
  static constexpr int places_per_pass = OwnCrew::size / threads_across;
  static constexpr int passes = places / places_per_pass;
  static constexpr int strips = Features / threads_across;
  static constexpr int own_places = share_of(places, OwnCrew::size);
  static constexpr int job_words = sizeof(Job) / sizeof(double);
  static constexpr std::int64_t no_row = -1;

  struct Place {
    int team;
    int row;

    // All sizes are powers of two, so the parts never carry. Dividing them apart leaves the first a constant offset
    // in each address, where it needs no register.
    __device__ static Place sum(int constant, int own) {
      return {constant / Rows + own / Rows, constant % Rows + own % Rows};
    }
  };

 public:
  static constexpr int tile_words = share_of(Rows * Pitch * sizeof(Value), sizeof(double));

  /// The job, where each row of the next tile is, and a weight and a count for each row of this one.
  static constexpr int bookkeeping_words = job_words + 3 * Rows;

  __device__ __forceinline__ RowTiles(const OwnCrew& crew, const Layout& layout, const RowSource& source, int features,
                                      const Job& job)
      : crew_(crew), layout_(layout), source_(source), features_(features), rows_left_(job.rows) {
    if (OwnTeam::rank() == 0) job_of(OwnCrew::own_team()) = job;
    OwnCrew::sync();
  }

  /// Whether any team has rows left.
  [[nodiscard]] __device__ bool remain() const {
    return OwnCrew::teams == 1 ? rows_left_ > 0 : OwnCrew::any(rows_left_ > 0);
  }

  /// Starts the loads of the next tile.
  __device__ __forceinline__ void fetch() {
    locate_rows_and_fetch_y();
    OwnCrew::sync();
    with_input_type(source_.x, [&]<class Input>(Input) { fetch_x<Input>(); });
  }

  /// Replaces the tile with the one last fetched. Rows past a team's last are zero.
  __device__ __forceinline__ void deposit() {
    OwnCrew::sync();  // Everyone has finished with the old tile, and with the rows' locations.
    bool saw_nan = false;
    with_input_type(source_.x, [&]<class Input>(Input) { saw_nan |= deposit_x<Input>(); });
    with_input_type(source_.y, [&]<class Input>(Input) { saw_nan |= deposit_y<Input>(); });
    if (source_.weights.given()) deposit_weights(source_.weights, 0);
    if (source_.counts.given()) deposit_weights(source_.counts, Rows);
    may_hold_nan_ = source_.skip_nan_rows && OwnCrew::any(saw_nan);

    rows_ = static_cast<int>(std::clamp<std::int64_t>(rows_left_, 0, Rows));
    rows_left_ -= Rows;
    deposited_ += Rows;
  }

  /// Scales each row of the team's tile by its weight, and enters it in this thread's part of the intake. The crew must
  /// have synchronised since `deposit`, as `fetch` does.
  __device__ __forceinline__ void weigh(Intake& intake) const {
    if (!source_.weighted() && !may_hold_nan_) {
      if (OwnTeam::rank() == 0) intake.rows += rows_;
      return;
    }
    double* const weights = weights_of(OwnCrew::own_team());
#pragma unroll 1
    for (int i = OwnTeam::rank(); i < rows_; i += TeamSize) {
      const double weight = source_.weights.given() ? weights[i] : 1;
      const double count = source_.counts.given() ? weights[Rows + i] : 1;
      Fate fate = fate_of(weight, count, source_.skip_nan_rows);
      for (int j = 0; may_hold_nan_ && fate == Fate::absorbed && j <= features_; ++j) {
        if (std::isnan(row(i)[j])) fate = Fate::skipped;
      }
      weights[i] = intake.take(fate, weight, count);
    }
    OwnTeam::sync();
#pragma unroll 1
    for (int i = 0; i < rows_; ++i) {
      const auto factor = static_cast<Value>(weights[i]);
      for (int j = OwnTeam::rank(); j <= features_; j += TeamSize) row(i)[j] = factor == 0 ? 0 : factor * row(i)[j];
    }
    OwnTeam::sync();
  }

  /// The sum of the team's parts of the intake, for the thread of rank 0 at least.
  [[nodiscard]] __device__ __forceinline__ Intake total(OwnTeam& team, const Intake& part) const {
    return source_.weighted() || source_.skip_nan_rows ? sum_of(team, part) : part;
  }

  /// How many rows of the team's tile are real.
  [[nodiscard]] __device__ int rows() const { return rows_; }
  [[nodiscard]] __device__ Value* row(int i) const { return tile_of(OwnCrew::own_team()) + i * Pitch; }

 private:
  [[nodiscard]] __device__ double* books_of(int team) const { return crew_.memory(team) + layout_.bookkeeping; }
  [[nodiscard]] __device__ Job& job_of(int team) const { return *words_as<Job>(books_of(team)); }
  [[nodiscard]] __device__ double* weights_of(int team) const { return books_of(team) + job_words + Rows; }
  [[nodiscard]] __device__ Value* tile_of(int team) const { return words_as<Value>(crew_.memory(team) + layout_.tile); }
  [[nodiscard]] __device__ std::int64_t& location(Place place) const {
    return words_as<std::int64_t>(books_of(place.team) + job_words)[place.row];
  }

  [[nodiscard]] __device__ Value* row_in(Place place) const { return tile_of(place.team) + place.row * Pitch; }

  __device__ static Place place_in(int pass) {
    return Place::sum(pass * places_per_pass, OwnCrew::rank() / threads_across);
  }
  __device__ static int first_column() { return OwnCrew::rank() % threads_across; }

  // Calls `visit(i, place)` for the rows whose location, y and weight are this thread's concern.
  template <class Visit>
  __device__ __forceinline__ static void for_own_places(Visit visit) {
#pragma unroll
    for (int i = 0; i < own_places; ++i) {
      if (places >= OwnCrew::size || OwnCrew::rank() < places) visit(i, Place::sum(i * OwnCrew::size, OwnCrew::rank()));
    }
  }

  __device__ __forceinline__ void locate_rows_and_fetch_y() {
    std::array<std::int64_t, own_places> found{};
    for_own_places([&](int i, Place place) {
      const Job& job = job_of(place.team);
      const std::int64_t position = deposited_ + place.row;
      found[i] = position < job.rows ? source_.row_at(job.first_row + position) : no_row;
    });
    y_ = {};
    with_input_type(source_.y, [&]<class Input>(Input) {
      for_own_places([&](int i, Place place) {
        location(place) = found[i];
        if (found[i] != no_row) y_[i].hold(at<Input>(source_.y, found[i], job_of(place.team).target));
      });
    });
  }

  template <class Input>
  __device__ __forceinline__ void fetch_x() {
    const std::int64_t row_step = source_.x.strides[0];
    const std::int64_t strip_step = source_.x.strides[1] * threads_across;
    const std::int64_t start = source_.x.strides[1] * first_column();
    const auto* const x = static_cast<const Input*>(source_.x.data);
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      const std::int64_t found = location(place_in(pass));
      std::int64_t offset = start + found * row_step;
#pragma unroll
      for (int strip = 0; strip < strips; ++strip, offset += strip_step) {
        const bool real = found != no_row && strip * threads_across < features_ - first_column();
        x_[pass][strip].hold(real ? x[offset] : Input{0});
      }
    }
  }

  // Both return whether they saw a NaN.

  template <class Input>
  __device__ __forceinline__ bool deposit_x() const {
    bool saw_nan = false;
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      Value* const start = row_in(place_in(pass)) + first_column();
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        const auto value = x_[pass][strip].template release<Input>();
        if (strip * threads_across < features_ - first_column())
          start[strip * threads_across] = static_cast<Value>(value);
        saw_nan |= std::isnan(value);
      }
    }
    return saw_nan;
  }

  template <class Input>
  __device__ __forceinline__ bool deposit_y() const {
    bool saw_nan = false;
    for_own_places([&](int i, Place place) {
      const auto value = y_[i].template release<Input>();
      row_in(place)[features_] = static_cast<Value>(value);
      saw_nan |= std::isnan(value);
    });
    return saw_nan;
  }

  // Not fetched ahead, which would cost every call registers for the sake of some.
  __device__ __forceinline__ void deposit_weights(const Array& array, int first) const {
    with_input_type(array, [&]<class Input>(Input) {
      std::array<Input, own_places> values{};
      for_own_places(
          [&](int i, Place place) { values[i] = location(place) != no_row ? at<Input>(array, location(place)) : 0; });
      for_own_places([&](int i, Place place) { weights_of(place.team)[first + place.row] = values[i]; });
    });
  }

  OwnCrew crew_;
  Layout layout_;
  const RowSource& source_;
  int features_;
  std::int64_t rows_left_;
  std::int64_t deposited_ = 0;
  int rows_ = 0;
  bool may_hold_nan_ = false;
  std::array<std::array<Unconverted, strips>, passes> x_;
  std::array<Unconverted, own_places> y_;
};

}  // namespace manybayes::kernels::cuda

// Brings each team's rows into shared memory a tile at a time, converted, weighted and with y as their last column.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/cuda/crew.cuh"
#include "kernels/cuda/intake.cuh"
#include "kernels/cuda/triangle.cuh"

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
    Input value = 0;
    std::memcpy(&value, &bits_, sizeof value);
    return value;
  }

 private:
  std::uint64_t bits_ = 0;
};

/// A tile is `Rows` rows of `Pitch` values. It is fetched into registers and then deposited, so that a team can work
/// on one tile while the next is on its way.
///
/// A team that has run out of rows gets copies of the table's first, which spares every load a test.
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

  struct Place {
    int team;
    int row;

    // All sizes are powers of two, so the parts never carry. Dividing them apart leaves the first a constant offset
    // in each address, where it needs no register.
    __device__ static Place sum(int constant, int own) {
      return {constant / Rows + own / Rows, constant % Rows + own % Rows};
    }
  };

  // What a team tells its crew, and what it gets back beside its tile.
  struct Books {
    std::int64_t first_row;
    std::int64_t rows;
    std::int64_t y_start;
    std::array<const void*, Rows> x_rows;
    std::array<double, Rows> weights;
    std::array<double, Rows> counts;
  };

 public:
  static constexpr int tile_words = share_of(Rows * Pitch * sizeof(Value), sizeof(double));
  static constexpr int bookkeeping_words = sizeof(Books) / sizeof(double);

  __device__ __forceinline__ RowTiles(const OwnCrew& crew, const Layout& layout, const RowSource& source, int features,
                                      const Job& job)
      : crew_(crew), layout_(layout), source_(source), features_(features), job_rows_(job.rows) {
    if (OwnTeam::rank() != 0) return;
    Books& books = books_of(OwnCrew::own_team());
    books.first_row = job.first_row;
    books.rows = job.rows;
    books.y_start = job.target * source.y.strides[1];
  }

  /// Synchronises the crew. If any team has rows left, starts the loads of the next tile and returns true.
  [[nodiscard]] __device__ __forceinline__ bool fetch() {
    OwnCrew::sync();
    if (!OwnCrew::any_team(deposited_ < job_rows_)) return false;
    const OwnRows rows = own_rows();
    const std::int64_t x_row_bytes = source_.x.strides[0] * static_cast<std::int64_t>(size_of(source_.x.element));
    for_own_places([&](int i, Place place) {
      books_of(place.team).x_rows[place.row] = static_cast<const std::byte*>(source_.x.data) + rows[i] * x_row_bytes;
    });
    with_input_type(source_.y, [&]<class Input>(Input) { fetch_y<Input>(rows); });
    OwnCrew::sync();
    with_input_type(source_.x, [&]<class Input>(Input) { fetch_x<Input>(); });
    return true;
  }

  /// Replaces the tile with the one last fetched.
  __device__ __forceinline__ void deposit() {
    OwnCrew::sync();  // Everyone has finished with the old tile.
    with_input_type(source_.x, [&]<class Input>(Input) { deposit_x<Input>(); });
    with_input_type(source_.y, [&]<class Input>(Input) { deposit_y<Input>(); });
    if (source_.weights.given()) deposit_weights(source_.weights, &Books::weights);
    if (source_.counts.given()) deposit_weights(source_.counts, &Books::counts);
    may_hold_nan_ = source_.skip_nan_rows && OwnCrew::any(fetched_nan());
    rows_ = static_cast<int>(std::clamp<std::int64_t>(job_rows_ - deposited_, 0, Rows));
    deposited_ += Rows;
  }

  /// Scales each row of the team's tile by its weight, and enters it in this thread's part of the intake. The crew must
  /// have synchronised since `deposit`.
  __device__ __forceinline__ void weigh(Intake& intake) const {
    if (!source_.weighted() && !may_hold_nan_) {
      if (OwnTeam::rank() == 0) intake.rows += rows_;
      return;
    }
    Books& books = books_of(OwnCrew::own_team());
    std::array<double, Rows>& factors = books.weights;
#pragma unroll 1
    for (int i = OwnTeam::rank(); i < rows_; i += TeamSize) {
      const double weight = source_.weights.given() ? books.weights[i] : 1;
      const double count = source_.counts.given() ? books.counts[i] : 1;
      const Fate fate = fate_of(weight, count, source_.skip_nan_rows);
      const bool skipped = may_hold_nan_ && fate == Fate::absorbed && holds_nan(row(i));
      factors[i] = intake.take(skipped ? Fate::skipped : fate, weight, count);
    }
    OwnTeam::sync();
#pragma unroll 2
    for (int i = 0; i < rows_; ++i) {
      const bool left_out = factors[i] == 0;  // Not if it is only too small for a float: a NaN must still show.
      const auto factor = static_cast<Value>(factors[i]);
      for_own_columns<OwnTeam, share_of(Features + 1, TeamSize)>(
          0, features_ + 1, [&](int, int j) { row(i)[j] = left_out ? 0 : factor * row(i)[j]; });
    }
    OwnTeam::sync();
  }

  /// The sum of the team's parts of the intake, for the thread of rank 0 at least.
  [[nodiscard]] __device__ __forceinline__ Intake total(OwnTeam& team, const Intake& part) const {
    return source_.weighted() || source_.skip_nan_rows ? sum_of(team, part) : part;
  }

  /// How many rows of the team's tile are its own.
  [[nodiscard]] __device__ int rows() const { return rows_; }
  [[nodiscard]] __device__ Value* row(int i) const { return row_in({OwnCrew::own_team(), i}); }

 private:
  using OwnRows = std::array<std::int64_t, own_places>;

  [[nodiscard]] __device__ Books& books_of(int team) const {
    return *words_as<Books>(crew_.memory(team) + layout_.bookkeeping);
  }
  [[nodiscard]] __device__ Value* row_in(Place place) const {
    return words_as<Value>(crew_.memory(place.team) + layout_.tile) + place.row * Pitch;
  }

  // This thread's part of x.
  __device__ static Place place_in(int pass) {
    return Place::sum(pass * places_per_pass, OwnCrew::rank() / threads_across);
  }
  __device__ static int first_column() { return OwnCrew::rank() % threads_across; }
  [[nodiscard]] __device__ bool has_strip(int strip) const {
    return strip * threads_across < features_ - first_column();
  }

  // Calls `visit(i, place)` for the places whose address, y and weights are this thread's concern.
  template <class Visit>
  __device__ __forceinline__ static void for_own_places(Visit visit) {
    if (places < OwnCrew::size && OwnCrew::rank() >= places) return;
#pragma unroll
    for (int i = 0; i < own_places; ++i) visit(i, Place::sum(i * OwnCrew::size, OwnCrew::rank()));
  }

  // Which rows of the source those places are to hold next.
  [[nodiscard]] __device__ __forceinline__ OwnRows own_rows() const {
    OwnRows rows{};
    for_own_places([&](int i, Place place) {
      const Books& books = books_of(place.team);
      const std::int64_t next = deposited_ + place.row;
      rows[i] = next < books.rows ? books.first_row + next : 0;
    });
    if (source_.order != nullptr) for_own_places([&](int i, Place) { rows[i] = source_.order[rows[i]]; });
    return rows;
  }

  template <class Input>
  __device__ __forceinline__ void fetch_x() {
    const std::int64_t start = source_.x.strides[1] * first_column();
    const std::int64_t step = source_.x.strides[1] * threads_across;
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      const Place place = place_in(pass);
      const auto* const x = static_cast<const Input*>(books_of(place.team).x_rows[place.row]);
      std::int64_t offset = start;
#pragma unroll
      for (int strip = 0; strip < strips; ++strip, offset += step) {
        x_[pass][strip].hold(has_strip(strip) ? __ldg(x + offset) : Input{0});
      }
    }
  }

  template <class Input>
  __device__ __forceinline__ void fetch_y(const OwnRows& rows) {
    const auto* const y = static_cast<const Input*>(source_.y.data);
    y_ = {};
    for_own_places(
        [&](int i, Place place) { y_[i].hold(y[books_of(place.team).y_start + rows[i] * source_.y.strides[0]]); });
  }

  template <class Input>
  __device__ __forceinline__ void deposit_x() const {
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      if (!has_strip(strip)) break;
#pragma unroll
      for (int pass = 0; pass < passes; ++pass) {
        row_in(place_in(pass))[first_column() + strip * threads_across] =
            static_cast<Value>(x_[pass][strip].template release<Input>());
      }
    }
  }

  template <class Input>
  __device__ __forceinline__ void deposit_y() const {
    for_own_places(
        [&](int i, Place place) { row_in(place)[features_] = static_cast<Value>(y_[i].template release<Input>()); });
  }

  // Not fetched ahead, which would cost every call registers for the sake of some.
  __device__ __forceinline__ void deposit_weights(const Array& array, std::array<double, Rows> Books::*column) const {
    const OwnRows rows = own_rows();
    with_input_type(array, [&]<class Input>(Input) {
      std::array<Input, own_places> values{};
      for_own_places([&](int i, Place) { values[i] = at<Input>(array, rows[i]); });
      for_own_places([&](int i, Place place) { (books_of(place.team).*column)[place.row] = values[i]; });
    });
  }

  [[nodiscard]] __device__ __forceinline__ bool fetched_nan() const {
    bool found = false;
    const auto search = [&]<class Input>(Input, const auto& values) {
#pragma unroll
      for (const Unconverted& value : values) found |= std::isnan(value.release<Input>());
    };
    with_input_type(source_.y, [&](auto input) { search(input, y_); });
    with_input_type(source_.x, [&](auto input) {
#pragma unroll
      for (int pass = 0; pass < passes; ++pass) search(input, x_[pass]);
    });
    return found;
  }

  [[nodiscard]] __device__ bool holds_nan(const Value* values) const {
    bool found = false;
#pragma unroll 1
    for (int j = 0; j <= features_; ++j) found |= std::isnan(values[j]);
    return found;
  }

  OwnCrew crew_;
  Layout layout_;
  const RowSource& source_;
  int features_;
  std::int64_t job_rows_;
  std::int64_t deposited_ = 0;
  int rows_ = 0;
  bool may_hold_nan_ = false;
  std::array<std::array<Unconverted, strips>, passes> x_;
  std::array<Unconverted, own_places> y_;
};

}  // namespace manybayes::kernels::cuda

// Brings each team's rows into shared memory as float64, a tile at a time, by copies that pass through no register.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "kernels/cuda/algebra/triangle.cuh"
#include "kernels/cuda/runtime/crew.cuh"

namespace manybayes::kernels::cuda {

/// A tile is `Height` rows, `Pitch` apart. Each holds x and then y, if the source has one.
///
/// Few warps are resident, so a branch costs as much as twenty instructions. Hence every address in shared memory is a
/// constant offset, and a team that has run out of rows gets copies of the table's first, which spares each copy a
/// test.
template <int TeamSize, int Features, int Height, int Pitch = Features + 1>
class RowTiles {
  static_assert(std::has_single_bit(unsigned{Height}) && std::has_single_bit(unsigned{TeamSize}));
  using OwnCrew = Crew<TeamSize>;

 public:
  using OwnTeam = Team<TeamSize, Pace::warp>;

  /// What a team tells its crew, and what it gets back beside its tile.
  struct Books {
    Job job;
    /// Until x is on its way, these words hold the address of each row.
    std::array<double, Height> weights;
    std::array<double, Height> counts;
  };

  static constexpr int height = Height;
  static constexpr int pitch = Pitch;
  static constexpr int tile_words = Height * Pitch;
  static constexpr int book_words = sizeof(Books) / sizeof(double);

  __device__ __forceinline__ RowTiles(const OwnCrew& crew, const Layout& layout, const RowSource& source, int features,
                                      const Job& job)
      : crew_(crew),
        layout_(layout),
        source_(source),
        features_(features),
        left_(job.idle() ? 0 : static_cast<int>(job.rows)) {
    if (OwnTeam::rank() == 0) books().job = job;
  }

  /// Synchronises the crew. If any team has rows left, starts to copy them over its tile, and returns true.
  [[nodiscard]] __device__ __forceinline__ bool request() const {
    OwnCrew::sync();
    if (!OwnCrew::any_team(left_ > 0)) return false;
    const OwnRows rows = own_rows();
    const std::int64_t x_row_bytes = source_.x.strides[0] * (source_.x.element == Element::float64 ? 8 : 4);
    for_own_places([&](int i, Place place) {
      address_of(place) = static_cast<const std::byte*>(source_.x.data) + rows[i] * x_row_bytes;
    });
    if (source_.y.given()) {
      OwnRows starts{};
      if (source_.y.strides[1] != 0) {
        for_own_places([&](int i, Place place) {
          const Job& job = books_of(place.team).job;
          starts[i] = job.idle() ? 0 : job.target * source_.y.strides[1];
        });
      }
      copy_column(source_.y, rows, starts, [&](Place place) { return row_in(place) + features_; });
    }
    OwnCrew::sync();
    with_real_type(source_.x.element, [&]<class Input>(Input) { copy_x<Input>(); });
    if (source_.weighted()) {
      OwnCrew::sync();                   // Everyone has read the addresses.
      const OwnRows again = own_rows();  // Keeping them would cost every call registers.
      copy_column(source_.weights, again, {}, [&](Place place) { return &books_of(place.team).weights[place.row]; });
      copy_column(source_.counts, again, {}, [&](Place place) { return &books_of(place.team).counts[place.row]; });
    }
    __pipeline_commit();
    return true;
  }

  /// Waits, on the whole crew, for the tile that was requested.
  __device__ __forceinline__ void receive() {
    __pipeline_wait_prior(0);
    OwnCrew::sync();
    rows_ = std::min(left_, Height);
    left_ -= rows_;
    received_ += Height;
    widen_floats();
  }

  /// Goes back to the job's first row, once `request` has found no more.
  __device__ void rewind() {
    left_ = books().job.idle() ? 0 : static_cast<int>(books().job.rows);
    received_ = 0;
  }

  /// Makes the team's job an idle one, `if_so`. The whole crew calls this.
  __device__ void abandon(bool if_so) {
    OwnTeam::sync();
    if (if_so) left_ = rows_ = 0;
    if (if_so && OwnTeam::rank() == 0) books().job = {};
  }

  [[nodiscard]] __device__ bool at_first() const { return received_ == Height; }
  /// How many rows of the team's tile are its own.
  [[nodiscard]] __device__ int rows() const { return rows_; }
  [[nodiscard]] __device__ double* row(int i) const { return row_in({OwnCrew::own_team(), i}); }
  [[nodiscard]] __device__ Books& books() const { return books_of(OwnCrew::own_team()); }
  [[nodiscard]] __device__ int features() const { return features_; }
  [[nodiscard]] __device__ const RowSource& source() const { return source_; }

  /// Calls `visit(i, cell)` for this thread's share of the team's tile, in its first `columns`.
  template <class Visit>
  __device__ __forceinline__ void for_own_cells(int columns, Visit visit) const {
    constexpr int down = std::min(std::max(TeamSize / 16, 1), Height);
    constexpr int across = TeamSize / down;
#pragma unroll 1
    for (int j = OwnTeam::rank() % across; j < columns; j += across) {
      const int own_row = OwnTeam::rank() / across;
      double* const top = row(own_row) + j;
#pragma unroll 8
      for (int i = 0; i < Height; i += down) visit(own_row + i, top[i * Pitch]);
    }
  }

 private:
  // The crew's tiles are loaded as one stack of `places` rows. Eight threads across a row of floats fill a 32-byte
  // sector, and so do the four rows of doubles that a warp then takes from each column of a column-major x.
  static constexpr int places = OwnCrew::teams * Height;
  static constexpr int threads_across = std::max(Features < 8 ? 4 : Features < 32 ? 8 : 16, OwnCrew::size / places);
  static constexpr int places_per_pass = OwnCrew::size / threads_across;
  static constexpr int passes = places / places_per_pass;
  static constexpr int own_places = share_of(places, OwnCrew::size);

  using OwnRows = std::array<std::int64_t, own_places>;

  struct Place {
    int team;
    int row;

    // All sizes are powers of two, so the parts never carry. Dividing them apart leaves the first a constant offset
    // in each address, where it needs no register.
    __device__ static Place sum(unsigned constant, unsigned own) {
      return {static_cast<int>(constant / Height + own / Height), static_cast<int>(constant % Height + own % Height)};
    }
  };

  [[nodiscard]] __device__ Books& books_of(int team) const {
    return *words_as<Books>(crew_.memory(team) + layout_.bookkeeping);
  }
  [[nodiscard]] __device__ double* row_in(Place place) const {
    return crew_.memory(place.team) + layout_.tile + place.row * Pitch;
  }
  [[nodiscard]] __device__ const void*& address_of(Place place) const {
    return *words_as<const void*>(&books_of(place.team).weights[place.row]);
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
      const Books& theirs = books_of(place.team);
      const int next = received_ + place.row;
      const std::int64_t position = theirs.job.first_row + next;
      rows[i] = next < static_cast<int>(theirs.job.rows) ? position : 0;
    });
    if (source_.order.rows != nullptr) for_own_places([&](int i, Place) { rows[i] = source_.order.rows[rows[i]]; });
    return rows;
  }

  template <class Cell>
  __device__ __forceinline__ void copy_column(const Array& array, const OwnRows& rows, const OwnRows& starts,
                                              Cell cell_of) const {
    if (!array.given()) return;
    with_real_type(array.element, [&]<class Input>(Input) {
      for_own_places([&](int i, Place place) {
        __pipeline_memcpy_async(cell_of(place), &at<Input>(array, rows[i]) + starts[i], sizeof(Input));
      });
    });
  }

  template <class Input>
  __device__ __forceinline__ void copy_x() const {
    constexpr int at_once = std::min(passes, Features < 64 ? 8 : 4);  // Wide sums leave fewer registers.
    const auto rank = static_cast<unsigned>(OwnCrew::rank());
    const auto column = static_cast<int>(rank % threads_across);
    const auto place_in = [&](int pass) { return Place::sum(pass * places_per_pass, rank / threads_across); };
#pragma unroll 2
    for (int first = 0; first < passes; first += at_once) {
      std::array<const Input*, at_once> x;
#pragma unroll
      for (int i = 0; i < at_once; ++i) x[i] = static_cast<const Input*>(address_of(place_in(first + i)));
      std::int64_t offset = source_.x.strides[1] * column;
#pragma unroll 1
      for (int j = column; j < features_; j += threads_across, offset += source_.x.strides[1] * threads_across) {
#pragma unroll
        for (int i = 0; i < at_once; ++i) {
          __pipeline_memcpy_async(row_in(place_in(first + i)) + j, x[i] + offset, sizeof(Input));
        }
      }
    }
  }

  __device__ __forceinline__ void widen_floats() const {
    const auto narrow = [](const Array& array) { return array.element == Element::float32; };
    if (narrow(source_.x)) for_own_cells(features_, [](int, double& cell) { widen(cell); });
    const auto widen_column = [&](double* first, int step) {
#pragma unroll
      for (int i = 0; i < Height; i += TeamSize) {
        if (TeamSize <= Height || OwnTeam::rank() < Height) widen(first[(i + OwnTeam::rank()) * step]);
      }
    };
    if (narrow(source_.y)) widen_column(row(0) + features_, Pitch);
    if (narrow(source_.x) || narrow(source_.y)) OwnTeam::sync();
    if (!source_.weighted()) return;
    // Each thread then weighs the same rows.
    if (narrow(source_.weights)) widen_column(books().weights.data(), 1);
    if (narrow(source_.counts)) widen_column(books().counts.data(), 1);
  }

  OwnCrew crew_;
  Layout layout_;
  const RowSource& source_;
  int features_;
  int left_;  // No job has 2^31 rows.
  int received_ = 0;
  int rows_ = 0;
};

}  // namespace manybayes::kernels::cuda

// The caller's stream, graphs and allocator.
#include <map>
#include <mutex>

#include "tests/cuda/runtime.hpp"

namespace manybayes::tests {
namespace {

using Graph = std::shared_ptr<CUgraphExec_st>;

class LedgerAllocator final : public DeviceAllocator {
 public:
  void* allocate(std::size_t bytes, CUstream_st* stream) override {
    const std::scoped_lock lock(mutex);
    if (refuses) throw DeviceError("the pool is empty");
    void* memory = nullptr;
    require(cudaMalloc(&memory, bytes));
    live[memory] = {bytes, stream};
    ++allocations;
    return memory;
  }

  void deallocate(void* memory, std::size_t bytes, CUstream_st* stream) noexcept override {
    const std::scoped_lock lock(mutex);
    EXPECT_EQ(live[memory], std::pair(bytes, stream));
    live.erase(memory);
    EXPECT_EQ(cudaFree(memory), cudaSuccess);
  }

  std::mutex mutex;
  std::map<void*, std::pair<std::size_t, CUstream_st*>> live;
  int allocations = 0;
  bool refuses = false;
};

class Streams : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    cudaStream_t created = nullptr;
    require(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    own_stream = {created, cudaStreamDestroy};
  }

  [[nodiscard]] cudaStream_t stream() const { return own_stream.get(); }
  [[nodiscard]] Context on_stream() const { return Context::cuda({.stream = stream(), .allocator = ledger}); }

  // Uploads are on the default stream, which ours does not wait for.
  static Placed place(const Table& table) {
    Placed placed(table, on_device);
    require(cudaStreamSynchronize(nullptr));
    return placed;
  }

  template <class Work>
  [[nodiscard]] Graph capture(Work work) const {
    require(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal));
    work();
    cudaGraph_t graph = nullptr;
    require(cudaStreamEndCapture(stream(), &graph));
    const std::shared_ptr<CUgraph_st> owner(graph, cudaGraphDestroy);
    cudaGraphExec_t executable = nullptr;
    require(cudaGraphInstantiate(&executable, graph, 0));
    return {executable, cudaGraphExecDestroy};
  }

  std::shared_ptr<CUstream_st> own_stream;
  std::shared_ptr<LedgerAllocator> ledger = std::make_shared<LedgerAllocator>();
  Table sample = generate({.features = 5, .lengths = {2, 300, 0, 30}, .data = {Data::easy, Data::year_column}});
};
MANYBAYES_RUN_ON(Streams, cuda_only());

TEST_P(Streams, CallsKeepTheirPlaceAmongTheCallersOwnWork) {
  Table blank = sample;
  blank.y.assign(blank.y.size(), nan);
  const Placed placed = place(blank);
  const auto y = pinned(sample.y);
  const std::size_t y_bytes = sample.y.size() * sizeof(double);
  Posterior posterior(on_stream(), 4, unit_prior(5));
  posterior.fit(placed.rows());  // Warm, so that no allocation orders the next call by accident.

  require(cudaMemcpyAsync(placed.rows().y.data, y.get(), y_bytes, cudaMemcpyHostToDevice, stream()));
  posterior.fit(placed.rows());
  require(cudaMemsetAsync(placed.rows().y.data, 0xff, y_bytes, stream()));
  EXPECT_TRUE(identical(describe(posterior), describe(fitted(context(), 4, unit_prior(5), sample))));
}

TEST_P(Streams, UpkeepOnDeviceArraysNeitherWaitsNorAllocatesAndSoCanBeCaptured) {
  const Buffer ids = place_indices({3, 1}, on_device);
  const Buffer into = place_indices({1, 1, -1, 0}, on_device);
  const Buffer factors(Element::float64, {4, 1, 1}, on_device, {0.5, 1, 0, 0.25});
  const Buffer variance(Element::float64, {4, 1, 1}, on_device);
  const Placed placed = place(sample);
  Summary other(on_stream(), 4, 5);
  other.update(placed.rows());
  const auto keep_up = [&](Summary& summary) {
    summary.reset(ids);
    summary.merge(other, {into});
    summary.forget(0.5, {ids});
    summary.forget(factors);
    summary.maximum_likelihood({.noise_variance = variance});
  };
  Summary replayed = other.copy_to(other.context());
  Summary called = other.copy_to(other.context());
  keep_up(called);
  keep_up(called);
  const Graph graph = capture([&] { keep_up(replayed); });
  for (int i = 0; i < 2; ++i) require(cudaGraphLaunch(graph.get(), stream()));
  EXPECT_TRUE(identical(describe(replayed.condition(unit_prior(5))), describe(called.condition(unit_prior(5)))));
}

TEST_P(Streams, AReplayedGraphRepeatsItsCallsEvenAfterTheScratchHasGrown) {
  for (const Table& table : {sample, sample.shuffled(1)}) {
    const Placed placed = place(table);
    const Buffer mean(Element::float64, {table.size(), 1, 1}, on_device);
    const Buffer rows(Element::float64, {4, 1, 1}, on_device);
    require(cudaStreamSynchronize(nullptr));
    Posterior posterior(on_stream(), 4, unit_prior(5));
    const auto step = [&] {
      posterior.update(placed.rows());
      posterior.predict(placed.queries(), {.mean = mean});
      posterior.describe({.rows = rows});
    };
    step();
    const int allocations = ledger->allocations;
    const Graph graph = capture(step);
    EXPECT_EQ(ledger->allocations, allocations);

    fitted(posterior.context(), 50, unit_prior(5), generate({.features = 5, .lengths = Integers(50, 40)}).shuffled(1));
    for (int replay = 0; replay < 2; ++replay) require(cudaGraphLaunch(graph.get(), stream()));
    posterior.context().wait();

    Posterior expected(context(), 4, unit_prior(5));
    for (int call = 0; call < 3; ++call) expected.update(table.rows());
    EXPECT_EQ(rows.values(), (Numbers{6, 900, 0, 90}));
    EXPECT_EQ(mean.values(), predict(expected, table).mean);
  }
}

TEST_P(Streams, ACallThatCannotBeCapturedSaysWhyAndSpoilsNothing) {
  const Placed placed = place(sample);
  const Placed design(generate_shared({.features = 5, .lengths = {6}}, 4), on_device, 4);
  Posterior posterior(on_stream(), 4, unit_prior(5));
  const Graph graph = capture([&] {
    EXPECT_NE(misuse_of([&] { posterior.update_shared(design.shared()); }).find("cuSOLVER"), std::string::npos);
    EXPECT_NE(misuse_of([&] { posterior.update(placed.rows()); }).find("run it once before"), std::string::npos);
    EXPECT_NE(misuse_of([&] { posterior.update(sample.rows()); }).find("host array"), std::string::npos);
  });
  EXPECT_EQ(describe(posterior).rows, Numbers(4, 0));
}

TEST_P(Streams, TheAllocatorGetsBackAllThatItGave) {
  {
    Posterior posterior = fitted(on_stream(), 4, unit_prior(5), sample.shuffled(1));
    posterior.add_models(100);
    predict(posterior, sample.shuffled(2));
    EXPECT_GT(ledger->live.size(), 2);
    for (const auto& [memory, request] : ledger->live) EXPECT_EQ(request.second, stream());
  }
  EXPECT_TRUE(ledger->live.empty());
}

TEST_P(Streams, AnAllocatorThatRefusesLeavesTheModelsAsTheyWere) {
  Posterior posterior(on_stream(), 4, unit_prior(5));
  ledger->refuses = true;
  EXPECT_THROW(posterior.update(sample.rows()), DeviceError);
  EXPECT_THROW(posterior.add_models(100), DeviceError);
  ledger->refuses = false;
  posterior.update(sample.rows());
  EXPECT_EQ(describe(posterior).rows, (Numbers{2, 300, 0, 30}));
}

TEST_P(Streams, ADeviceThatIsNotThereIsNamed) {
  try {
    static_cast<void>(Context::cuda({.device = 99}));
    FAIL() << "There was no error";
  } catch (const DeviceError& error) {
    EXPECT_NE(std::string(error.what()).find("there is no CUDA device 99"), std::string::npos);
  }
}

}  // namespace
}  // namespace manybayes::tests

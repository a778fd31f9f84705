// Finishes the Gram path for models whose products have been summed.

namespace manybayes::kernels::cpu::HWY_NAMESPACE {

class SummedModels final : public SegmentSink {
 public:
  SummedModels(const RowSource& source, const WholeSums& sums, const Destination& destination, Arena& scratch,
               FreshDescriber* describer)
      : sums_(sums),
        destination_(destination),
        describer_(describer),
        gram_(source, destination, *this, scratch, describer) {}

  /// Returns the rows of the models that it left unsettled.
  std::int64_t run() {
    const OpenBlocks& blocks = sums_.blocks;
    const ModelRanges ranges = sums_.ranges;
    for (std::int64_t slot = sums_.slots.begin; slot < sums_.slots.end; ++slot) {
      const std::int64_t model = ranges.model_at(sums_.range, slot);
      const double* const block = blocks.block(slot);
      prefetch_bytes(address_of(block) + 2 * lanes * blocks.pitch * sizeof(double), blocks.pitch * sizeof(double));
      const Segment segment{model, slot, blocks.rows_in(slot), model};
      sums_.unsettled[model] = 0;
      if (segment.count == 0) {
        destination_.pass_over(model);
        if (describer_ != nullptr) describer_->take(segment);
      } else if (is_short(segment.count, destination_.records.order)) {
        push(segment);
      } else {
        const Intake intake = blocks.has_intakes() ? intake_from(block + blocks.layout.size)
                                                   : Intake{.rows = static_cast<double>(segment.count)};
        gram_.push_summed(segment, intake, block, blocks.layout);
      }
    }
    gram_.finish();
    return rows_left_;
  }

  void push(const Segment& segment) override {
    sums_.unsettled[segment.model] = static_cast<std::uint32_t>(segment.count);
    rows_left_ += segment.count;
  }

 private:
  const WholeSums& sums_;
  const Destination& destination_;
  FreshDescriber* describer_;
  NarrowGram gram_;
  std::int64_t rows_left_ = 0;
};

inline std::int64_t factor_sums(const RowSource& source, const WholeSums& sums, const Destination& destination,
                                const DescribeCall* description, Arena scratch) {
  if (description == nullptr) return SummedModels(source, sums, destination, scratch, nullptr).run();
  FreshDescriber describer(*description, scratch);
  const std::int64_t rows_left = SummedModels(source, sums, destination, scratch, &describer).run();
  describer.finish();
  return rows_left;
}

}  // namespace manybayes::kernels::cpu::HWY_NAMESPACE

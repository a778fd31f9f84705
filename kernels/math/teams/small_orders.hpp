// Loops over a model's columns. SIMD lanes know a small order at compile time, so that the loops are unrolled and a row
// stays in registers. For that, their namespace must define `with_order`.

/// Calls `work<Order>()` with the order if that is known, and otherwise with 0.
template <class Work>
MANYBAYES_TEAMWORK void with_known([[maybe_unused]] int order, Work work) {
  if constexpr (lanes > 1) {
    with_order(order, [&]<class Order>(Order) MANYBAYES_TEAMWORK_LAMBDA {
      if constexpr (std::is_same_v<Order, int>) {
        work.template operator()<0>();
      } else {
        work.template operator()<Order::value>();
      }
    });
  } else {
    work.template operator()<0>();
  }
}

/// The team shares out `visit(k)`, for k from `first` up to `end`.
template <class Team, int Order, class Visit>
MANYBAYES_TEAMWORK void share_out(int first, int end, Visit visit) {
  if constexpr (Order > 0) {
    up_to<Order>(end, [&](int k) MANYBAYES_TEAMWORK_LAMBDA {
      if (k >= first) visit(k);
    });
  } else {
    for (int k = first + Team::rank(); k < end; k += Team::size) visit(k);
  }
}

// Between a `Value` or a `Flag` and its single lanes.

MANYBAYES_TEAMWORK Flag no_lane() { return splat(1) < splat(0); }
MANYBAYES_TEAMWORK Flag unless(Flag flag, Flag exception) { return both(flag, negate(exception)); }
MANYBAYES_TEAMWORK double in_lane(Value value, int lane) { return cell(value, lane); }
MANYBAYES_TEAMWORK bool holds(Flag flag, int lane) { return in_lane(select(flag, splat(1), splat(0)), lane) != 0; }

/// Has `number(lane)` in each lane.
template <class Number>
MANYBAYES_TEAMWORK Value by_lane(Number number) {
  Value value = splat(0);
  for (int lane = 0; lane < lanes; ++lane) cell(value, lane) = static_cast<double>(number(lane));
  return value;
}

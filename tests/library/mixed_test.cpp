// Mixed models as a C++ program sees them. Their numbers and messages are tested through the command.
#include <cmath>

#include "manybayes/mixed_model.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class Mixed : public BackendTest {
 protected:
  // Groups with the means 0, 4 and 8, whose rows lie 1 above and below in turn.
  static TableColumns balanced(double shift = 0) {
    TableColumns table = {{.name = "k"}, {.name = "y"}};
    for (int row = 0; row < 30; ++row) {
      table[0].texts.push_back(std::to_string(row % 3));
      table[1].numbers.push_back(shift + 4 * (row % 3) + (row % 2 == 0 ? 1 : -1));
    }
    return table;
  }

  [[nodiscard]] MixedModel fitted() const {
    MixedModel model(context(), {.formula = "y ~ (1 | k)", .method = PoolMethod::reml});
    model.update(*column_reader(balanced()));
    return model;
  }

  static TableColumns population_of(const MixedModel& model) {
    TableColumns whole;
    model.population([&](TableColumns& piece) { return (whole = piece, true); });
    return whole;
  }
};
MANYBAYES_RUN_ON(Mixed, every_backend());

TEST_P(Mixed, ABalancedTableGivesTheAnalysisOfVariance) {
  const MixedModel model = fitted();
  const TableColumns found = population_of(model);
  EXPECT_NEAR(found[1].numbers[0], 4, 1e-9);
  EXPECT_NEAR(found[2].numbers[0], std::sqrt(16.0 / 3), 1e-4);
  EXPECT_NEAR(found[5].numbers[0], std::sqrt(16 - 30.0 / 27 / 10), 1e-4);
  EXPECT_NEAR(found[7].numbers[0], 2, 1e-3);
  EXPECT_TRUE(model.learn().converged);
  EXPECT_TRUE(model.verify().passed());
}

TEST_P(Mixed, CopiesAndFailedCallsLeaveAModelAsItWas) {
  MixedModel model = fitted();
  const MixedModel copy = model;
  const std::string before = model.to_bytes();
  EXPECT_THROW(model.update(*column_reader(balanced(1e100))), TableError);
  EXPECT_THROW(model.merge(MixedModel(context(), {.formula = "y ~ 1"})), TableError);
  EXPECT_EQ(model.to_bytes(), before);
  model.update(*column_reader(balanced(2)));
  EXPECT_NEAR(population_of(model)[1].numbers[0], 5, 1e-9);
  EXPECT_EQ(copy.to_bytes(), before);
}

TEST_P(Mixed, ASaveDoesNotReplaceAnotherWritersRows) {
  const Folder folder;
  const std::string path = folder / "mixed.model";
  fitted().save(path);
  const MixedModel first = MixedModel::load(context(), path);
  MixedModel second = MixedModel::load(context(), path);
  second.update(*column_reader(balanced(2)));
  second.save(path);
  second.save(path);
  EXPECT_THROW(first.save(path), FileError);
  EXPECT_THROW(static_cast<void>(TableModels::load(context(), path)), FileError);
  EXPECT_EQ(MixedModel::load(context(), path).to_bytes(), second.to_bytes());
}

}  // namespace
}  // namespace manybayes::tests

// The table engine as a C++ program sees it. The rules of reading are tested through the command.
#include <fstream>

#include "manybayes/table_models.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class Tables : public BackendTest {
 protected:
  [[nodiscard]] TableModels lines() const {
    return {context(),
            {.columns = {.target = "y", .features = {"x"}, .intercept = true, .keys = {"k"}}, .prior = flat_prior()}};
  }
};
MANYBAYES_RUN_ON(Tables, every_backend());

// Least squares gives a: y = 1.1 + 1.6 x, and b: y = 5 - 1.5 x.
const TableColumns two_lines = {{.name = "k", .texts = {"a", "b", "a", "b", "a", "b", "a"}},
                                {.name = "x", .numbers = {0, 0, 1, 1, 2, 2, 3}},
                                {.name = "y", .numbers = {1, 5.5, 3, 2.5, 4, 2.5, 6}}};

TakeColumns into(TableColumns& whole) {
  return [&whole](TableColumns& piece) {
    whole = std::move(piece);
    return true;
  };
}

void expect_column(const TableColumns& columns, const std::string& name, const std::vector<double>& expected) {
  const auto column = std::ranges::find(columns, name, &TableColumn::name);
  ASSERT_NE(column, columns.end()) << name;
  ASSERT_EQ(column->numbers.size(), expected.size()) << name;
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(column->numbers[i], expected[i], 1e-12) << name;
}

TableColumns described(const TableModels& models) {
  TableColumns columns;
  models.describe(into(columns));
  return columns;
}

TEST_P(Tables, EachKeyGetsItsLine) {
  TableModels models = lines();
  EXPECT_EQ(models.update(*column_reader(two_lines)).digest.used, 7);
  expect_column(described(models), "coef_intercept", {1.1, 5});
  expect_column(described(models), "coef_x", {1.6, -1.5});

  const TableColumns queries = {{.name = "x", .numbers = {2, 10}}, {.name = "k", .texts = {"b", "a"}}};
  TableColumns predicted;
  models.predict(*column_reader(queries), into(predicted), {.quantiles = {0.5}, .keep = {"x"}});
  expect_column(predicted, "mean", {2, 17.1});
  expect_column(predicted, "quantile_0.5", {2, 17.1});
  EXPECT_EQ(predicted.back().text(1), "10");
}

TEST_P(Tables, CodesAreReadAsTheirTexts) {
  TableColumns coded = two_lines;
  coded[0] = {.name = "k", .texts = {"unused", "b", "a"}, .codes = std::vector<std::int64_t>{2, 1, 2, 1, 2, 1, 2}};
  TableModels models = lines();
  EXPECT_EQ(models.update(*column_reader(coded)).digest.hash, lines().update(*column_reader(two_lines)).digest.hash);
  expect_column(described(models), "coef_x", {1.6, -1.5});
}

TEST_P(Tables, AFileIsFittedSavedAndUpdated) {
  const Folder folder;
  std::ofstream(folder / "first.csv") << "k;x;y\na;0;1\nb;0;5,5\na;1;3\nb;1;2,5\n";
  std::ofstream(folder / "second.csv") << "y,x,k\n4,2,a\n2.5,2,b\n6,3,a\n#N/A,4,a\n";
  TableModels first = lines();
  first.update(*csv_reader(folder / "first.csv"));
  first.save(folder / "m");
  TableModels loaded = TableModels::load(context(), folder / "m");
  EXPECT_EQ(loaded.update(*csv_reader(folder / "second.csv")).digest.missing_cell, 1);
  expect_column(described(loaded), "coef_x", {1.6, -1.5});

  TableModels second = lines();
  second.update(*csv_reader(folder / "second.csv"));
  first.merge(second);
  expect_column(described(first), "coef_x", {1.6, -1.5});
  first.save(folder / "m");
  EXPECT_THROW(loaded.save(folder / "m"), FileError);
}

TEST_P(Tables, ARefusedTableChangesNothingAndACopyGoesItsOwnWay) {
  TableModels models = lines();
  models.update(*column_reader(two_lines));
  const std::string before = models.to_bytes();
  const TableColumns bad = {{.name = "k", .texts = {"new", "a", "a"}},
                            {.name = "x", .texts = {"1", "2.5o", "3"}},
                            {.name = "y", .numbers = {1, 2, 3}}};
  EXPECT_THROW(models.update(*column_reader(bad)), TableError);
  EXPECT_THROW(models.update(*column_reader(two_lines)), TableError);

  TableModels copy = models;
  copy.update(*column_reader(two_lines), {.again = true});
  expect_column(described(copy), "rows", {8, 6});
  copy.update(*column_reader(two_lines), {.replace = true});
  const TableColumns keys = {{.name = "k", .texts = {"a"}}};
  EXPECT_EQ(copy.drop(*column_reader(keys)), 1);
  expect_column(described(copy), "rows", {3});
  EXPECT_EQ(models.to_bytes(), before);
}

}  // namespace
}  // namespace manybayes::tests

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

using namespace std::string_view_literals;

TEST(Keys, IdsFollowTheOrderOfFirstAppearance) {
  KeyIndex keys;
  const std::vector<std::string_view> texts = {"b", "a", "b", "7", "07", "", "a"};
  Integers ids(texts.size());
  keys.insert_many(texts, ids);
  EXPECT_EQ(ids, (Integers{0, 1, 0, 2, 3, 4, 1}));
  EXPECT_EQ(keys.size(), 5);
  EXPECT_EQ(keys.key(3), "07");
}

TEST(Keys, AnUnseenKeyIsMinusOneAndStaysUnseen) {
  KeyIndex keys;
  EXPECT_EQ(keys.find("a"), -1);
  EXPECT_EQ(keys.insert("b"), 0);
  EXPECT_EQ(keys.find("B"), -1);
  EXPECT_EQ(keys.find("b"), 0);
  EXPECT_EQ(keys.size(), 1);
}

TEST(Keys, NoTextCanPassForTheBorderBetweenColumns) {
  KeyIndex keys(2);
  EXPECT_EQ(keys.insert({"a", "bc"}), 0);
  EXPECT_EQ(keys.insert({"ab", "c"}), 1);
  EXPECT_EQ(keys.insert({"abc", ""}), 2);
  EXPECT_EQ(keys.insert({"", "abc"}), 3);
  EXPECT_EQ(keys.insert({"a\0"sv, "b"}), 4);
  EXPECT_EQ(keys.insert({"a", "\0b"sv}), 5);
  EXPECT_EQ(keys.find({"ab", "c"}), 1);
  EXPECT_EQ(keys.find({"bc", "a"}), -1);
  EXPECT_EQ(keys.key(5, 1), "\0b"sv);
}

TEST(Keys, KeepTheirIdsAsTheIndexGrows) {
  constexpr int count = 100'000;
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.push_back("user" + std::to_string(i));
  const std::vector<std::string_view> texts(names.begin(), names.end());
  Integers ids(count);
  KeyIndex keys;
  keys.insert_many(std::span(texts).first(count / 2), std::span(ids).first(count / 2));
  keys.find_many(texts, ids);
  Integers expected = range(0, count / 2);
  expected.resize(count, -1);
  EXPECT_EQ(ids, expected);
  keys.insert_many(texts, ids);
  EXPECT_EQ(ids, range(0, count));
  EXPECT_EQ(keys.key(count - 1), "user99999");
}

TEST(Keys, ANewKeyMayBeMadeOfTheIndexsOwnTexts) {
  KeyIndex keys(2);
  const std::string first(100, 'a');
  const std::string second(100, 'b');
  keys.insert({first, second});
  EXPECT_EQ(keys.insert({keys.key(0, 1), keys.key(0, 0)}), 1);
  EXPECT_EQ(keys.find({second, first}), 1);
}

TEST(Keys, ACopyIsIndependent) {
  KeyIndex keys;
  keys.insert("a");
  KeyIndex copy = keys;
  EXPECT_EQ(copy.insert("b"), 1);
  EXPECT_EQ(keys.find("b"), -1);
  keys = copy;
  EXPECT_EQ(keys.find("b"), 1);
}

TEST(Keys, MisuseSaysWhatCameAndWhatWouldWork) {
  KeyIndex keys(2);
  EXPECT_EQ(misuse_of([&] { keys.insert("a"); }),
            "KeyIndex::insert: 2 texts are needed, one for each column of each key, not 1");
  EXPECT_EQ(misuse_of([&] { (void)keys.key(0); }),
            "KeyIndex::key: id is 0 and column is 0, but there are 0 keys of 2 columns");
  EXPECT_EQ(misuse_of([] { KeyIndex(0); }), "KeyIndex: columns is 0, but must be 1 or more");
  const KeyIndex taken = std::move(keys);
  EXPECT_EQ(misuse_of([&] { (void)keys.size(); }),  // NOLINT(bugprone-use-after-move)
            "KeyIndex: this object was moved from; assign another to it first");
}

}  // namespace
}  // namespace manybayes::tests

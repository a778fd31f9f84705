#include <string>
#include <utility>
#include <vector>

#include "tests/files/saved_file.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

// The file has every tensor of Gaussian models with no half-life: two models of one feature, with two priors and the
// keys "a" and "b".
class DamagedFile : public BackendTest {
 protected:
  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    Posterior posterior(context(), PriorTable{.priors = {unit_prior(1), unknown_noise_prior(1)}});
    posterior.fit(Table{.x = {1, 1}, .y = {15, 20}}.rows());
    KeyIndex keys;
    keys.insert("a");
    keys.insert("b");
    posterior.save(good, {.keys = keys, .columns = {{.target = "y", .features = {"x"}, .keys = {"k"}}}});
  }

  // What loading `bad` says after the file's name.
  [[nodiscard]] std::string refusal() const {
    const std::string message = file_error_of([&] { (void)Posterior::load(context(), bad); });
    return message.starts_with(bad + ": ") ? message.substr(bad.size() + 2) : message;
  }

  [[nodiscard]] std::string refusal_of_bytes(const std::string& bytes) const {
    write_bytes(bad, bytes);
    return refusal();
  }

  [[nodiscard]] std::string refusal_of_patch(const std::string& patch) const {
    SavedFile file(good);
    file.patch_header(patch);
    file.write(bad);
    return refusal();
  }

  template <class T>
  [[nodiscard]] std::string refusal_of_value(const std::string& tensor, std::size_t element, T value) const {
    SavedFile file(good);
    file.set(tensor, element, value);
    file.write(bad);
    return refusal();
  }

  const Folder folder;
  const std::string good = folder / "good";
  const std::string bad = folder / "bad";
};

TEST_P(DamagedFile, TheChecksumIsTheDocumentedOne) {
  SavedFile file(good);
  file.set("rows", 1, 7.0);
  file.write(bad);
  EXPECT_EQ(describe(Posterior::load(context(), bad)).rows, (Numbers{1, 7}));
}

TEST_P(DamagedFile, EveryTruncationAndEveryAlteredByteIsRefused) {
  const std::string bytes = bytes_of(good);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string altered = bytes;
    altered[i] = static_cast<char>(altered[i] ^ (1 << (i % 8)));
    EXPECT_NE(refusal_of_bytes(altered), "no FileError") << i;
    EXPECT_NE(refusal_of_bytes(bytes.substr(0, i)), "no FileError") << i;
  }
}

TEST_P(DamagedFile, TheMessageNamesTheCause) {
  EXPECT_EQ(refusal(), "cannot be opened: No such file or directory");
  EXPECT_EQ(refusal_of_bytes("x,y\n0,1\n1,2\n"), "is not a model file: it does not begin with a safetensors header");
  std::string bytes = bytes_of(good);
  EXPECT_EQ(refusal_of_bytes(bytes.substr(0, bytes.size() - 8)), "is cut short: it has 200 of its 208 bytes of data");
  EXPECT_EQ(refusal_of_bytes(bytes + "\r\n"), "is damaged: 2 bytes follow its data");
  bytes.back() = 'c';
  EXPECT_EQ(refusal_of_bytes(bytes), "is damaged: its checksum does not match its contents");
}

TEST_P(DamagedFile, WhatALaterReleaseMightWriteIsRefused) {
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"version": "2"}})"),
            R"(has version "2", but this release of manybayes reads only "1")");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"kind": "forest"}})"),
            R"(has kind "forest", but this release of manybayes reads only "summary" and "posterior")");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"family": "gamma"}})"),
            R"(has family "gamma", but this release of manybayes reads only "gaussian" and "logistic" and )"
            R"("poisson" and "negative-binomial" and "student-t")");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"pooled": "robust"}})"),
            R"(has pooled "robust", but this release of manybayes reads only "own" and "common")");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"pooled": "own", "variance_floor": "high"}})"),
            R"(is damaged: its variance floor "high" is not a positive number)");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"pooled": "own", "variance_floor": "1e20"}})"),
            "is damaged: the variance floor 1e+20 is not from 1e-16 to 1e16");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"pooled": null, "variance_floor": "1"}})"),
            "is damaged: there is a variance floor, but the prior is not a pooled one");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"colour": "red"}})"),
            R"(has the metadata "colour", which this release of manybayes does not know)");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"columns": "{\"target\": \"y\", \"features\": [], \"keys\": [], )"
                             R"(\"intercept\": true, \"weights\": \"\", \"counts\": \"\", \"time\": \"\", )"
                             R"(\"dates\": false, \"logit_offsets\": \"\", \"strata\": \"s\"}"}})"),
            R"(has the column role "strata", which this release of manybayes does not know)");
  EXPECT_EQ(refusal_of_patch(R"({"extra": {"dtype": "U8", "shape": [0], "data_offsets": [0, 0]}})"),
            R"(has the tensor "extra", which this release of manybayes does not expect)");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"format": "pt"}})"), "is a safetensors file, but not a model file");
}

TEST_P(DamagedFile, AHeaderThatReadersCouldDifferOnIsRefused) {
  const std::string bytes = bytes_of(good);
  const std::string json = bytes.substr(8, bytes.find("]}}") + 3 - 8);
  const auto refusal_of_header = [&](const std::string& header) {
    const std::uint64_t length = header.size();
    return refusal_of_bytes(std::string(reinterpret_cast<const char*>(&length), 8) + header);
  };
  const auto with = [&](const std::string& added, const std::string& before) {
    return std::string(json).insert(json.find(before), added);
  };
  EXPECT_TRUE(refusal_of_header(json).starts_with("is cut short"));
  const std::string with_nul = json + '\0';
  for (const std::string& header : {with(R"("version":"2",)", R"("version")"), with(R"("strides":[1],)", R"("shape")"),
                                    "\ufeff" + json, with_nul + json, json + json}) {
    EXPECT_EQ(refusal_of_header(header),
              "is damaged, or is not a model file: its header is not the JSON of safetensors");
  }
}

TEST_P(DamagedFile, WrongSizesAreRefusedBeforeTheyAreAllocated) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"triangles": {"shape": [4611686018427387904, 3]}})", "is cut short: it cannot hold"},
      {R"({"triangles": {"shape": [2, 526851]}})", "is damaged: its triangles are not of 1 to 1024 features"},
      {R"({"triangles": {"shape": [2, 4]}})", "is damaged: its triangles are not of 1 to 1024 features"},
      {R"({"triangles": {"shape": [-2, 3]}})", "is damaged: its header holds a size that is not a count"},
      {R"({"triangles": {"dtype": "F16"}})", R"(is damaged: the tensor "triangles")"},
      {R"({"key_ends": {"shape": [2, 4611686018427387904]}})", R"(is damaged: the tensor "key_ends")"},
      {R"({"rows": {"data_offsets": [8, 24]}})", R"(is damaged: the tensor "rows")"},
      {R"({"rows": null})", R"(is damaged: the tensor "rows")"},
      {R"({"prior_mean": null})", "is damaged: a posterior cannot have 0 priors"},
      {R"({"__metadata__": {"columns": "{}"}})", "is damaged: its column roles are incomplete"}};
  for (const auto& [patch, expected] : cases) EXPECT_EQ(refusal_of_patch(patch).substr(0, expected.size()), expected);
}

TEST_P(DamagedFile, ImpossibleValuesAreRefused) {
  const std::string triangle = "is damaged: the triangle of model 1 is not finite, or has a negative diagonal";
  EXPECT_EQ(refusal_of_value("triangles", 4, inf), triangle);
  EXPECT_EQ(refusal_of_value("triangles", 5, -1.0), triangle);
  const std::string counts = "is damaged: the counts of model 1 are out of range";
  EXPECT_EQ(refusal_of_value("rows", 1, -1.0), counts);
  EXPECT_EQ(refusal_of_value("log_weights", 1, nan), counts);
  EXPECT_EQ(refusal_of_value("rejected_rows", 1, std::int64_t{-1}), counts);
  EXPECT_EQ(refusal_of_value("latest_rejected", 1, std::uint8_t{4}), counts);
  EXPECT_EQ(refusal_of_value("prior_index", 0, -1), "is damaged: a model has prior -1, but there are 2");
  EXPECT_EQ(refusal_of_value("prior_index", 2, 2), "is damaged: a model has prior 2, but there are 2");
  EXPECT_TRUE(refusal_of_value("prior_factor", 1, nan).starts_with("is damaged: prior 1 is invalid"));
  EXPECT_TRUE(refusal_of_value("prior_noise", 0, -1.0).starts_with("is damaged: prior 0 is invalid"));
  EXPECT_EQ(refusal_of_value("key_ends", 1, std::int64_t{3}), "is damaged: the ends of its keys are out of order");
  EXPECT_EQ(refusal_of_value("key_text", 1, 'a'), "is damaged: there are 1 distinct keys for 2 models");
}

TEST_P(DamagedFile, APriorThatWouldBeChangedOrCannotBeUsedIsRefused) {
  EXPECT_EQ(refusal_of_value("prior_factor", 1, -1.0),
            "is damaged: prior 1 is invalid (its factor has a pivot that is not positive)");
  const std::string out_of_range = "holds a prior that its models cannot take (Posterior::load: the prior's precision";
  EXPECT_TRUE(refusal_of_value("prior_mean", 0, 1e300).starts_with(out_of_range));
  Summary(context(), 1, 1).save(good, {.prior = unit_prior(1)});
  EXPECT_TRUE(refusal_of_value("prior_factor", 0, 1e-200).starts_with(out_of_range));
}

TEST_P(DamagedFile, WhatWouldNotLoadIsNotSaved) {
  SavedFile file(good);
  file.set("rejected_rows", 1, INT64_MAX / 2);
  file.write(bad);
  Posterior posterior = Posterior::load(context(), bad);
  posterior.update(Table{.x = {1, 1}, .y = {1, nan}}.rows());
  const std::string before = bytes_of(good);
  EXPECT_EQ(file_error_of([&] { posterior.save(good); }),
            "Posterior::save: nothing was saved, as the counts of model 1 are out of range; reset that model");
  EXPECT_EQ(bytes_of(good), before);
  const Integers ids = {1};
  posterior.reset(ids);
  posterior.save(good);
}

TEST_P(DamagedFile, KeysOfCountlessColumnsAreRefusedThoughTheyTakeNoBytes) {
  Posterior(context(), 0, unit_prior(1)).save(good, {.keys = KeyIndex(4096)});
  EXPECT_EQ(refusal_of_patch(R"({"key_ends": {"shape": [0, 4097]}})"),
            "is damaged: the keys have 4097 columns, but 4096 is the most");
}

TEST_P(DamagedFile, ImpossibleTimesAndLogisticStatesAreRefused) {
  Posterior(context(), 2, Prior::logistic({.mean = {0}, .covariance = {1}}), {.half_life = 10}).save(good);
  EXPECT_EQ(refusal_of_value("times", 1, nan), "is damaged: the time of model 1 is nan");
  EXPECT_EQ(refusal_of_value("times", 0, inf), "is damaged: the time of model 0 is inf");
  const std::string counts = "is damaged: the counts of model 1 are out of range";
  EXPECT_EQ(refusal_of_value("not_converged", 1, std::uint8_t{2}), counts);
  EXPECT_EQ(refusal_of_value("log_evidence", 1, inf), counts);
  for (const std::string half_life : {"0", "-1", "inf", "nan", "10d", ""}) {
    EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"half_life": ")" + half_life + R"("}})"),
              "is damaged: its half-life \"" + half_life + "\" is not a positive number");
  }
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"half_life": null}})"),
            R"(has the tensor "times", which this release of manybayes does not expect)");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"kind": "summary"}})"),
            "is damaged: logistic models have no summary");
}

TEST_P(DamagedFile, ImpossibleSitesAndDispersionsAreRefused) {
  const Prior prior = family_prior(Family::negative_binomial, 1);
  Posterior(context(), PriorTable{.priors = {prior, prior}}).save(good);
  const std::string counts = "is damaged: the counts of model 1 are out of range";
  EXPECT_EQ(refusal_of_value("site", 1, std::uint8_t{4}), counts);
  EXPECT_EQ(refusal_of_value("exposure", 1, nan), counts);
  for (const auto& [element, value] : {std::pair{0, nan}, {0, -1.0}, {0, 1e11}, {1, -1.0}, {1, nan}, {2, 0.75}}) {
    const std::string message = refusal_of_value("prior_dispersion", element, value);
    EXPECT_TRUE(message.starts_with("is damaged: ") && message.find("dispersion") != std::string::npos) << message;
  }
  // Only the first release's logistic models may lack their sites.
  EXPECT_NE(refusal_of_patch(R"({"site": null, "exposure": null})"), "no FileError");
  EXPECT_EQ(refusal_of_patch(R"({"__metadata__": {"family": "poisson"}})"),
            R"(has the tensor "prior_dispersion", which this release of manybayes does not expect)");
}

TEST_P(DamagedFile, TheWrongKindIsRefusedWithWhatWouldWork) {
  EXPECT_EQ(file_error_of([&] { (void)Summary::load(context(), good); }),
            good + ": holds a posterior, whose prior cannot be taken out; load it as a Posterior");
  Summary(context(), 1, 1).save(bad);
  EXPECT_EQ(refusal(), "holds a summary with no prior; load it as a Summary, and condition that on one");
}

MANYBAYES_RUN_ON(DamagedFile, std::vector<std::string>{"reference", "cpu", "cuda"});

}  // namespace
}  // namespace manybayes::tests

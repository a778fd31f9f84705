#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/files/saved_file.hpp"
#include "tests/support/support.hpp"

namespace manybayes::tests {
namespace {

class Files : public BackendTest {
 protected:
  const Folder folder;
  const std::string path = folder / "model";
  const std::string other = folder / "other";
};

Table some_rows(std::uint64_t seed) {
  return generate({.features = 3,
                   .lengths = {9, 0, 2, 40},
                   .data = {Data::easy, Data::easy, Data::easy, Data::year_column},
                   .weighted = true,
                   .seed = seed});
}

PriorTable mixed_priors() {
  const Prior full =
      Prior::normal({.mean = {1, -2, 0.3}, .covariance = {2, 0.5, 0, 0.5, 3, 0.1, 0, 0.1, 1}, .noise_variance = 0.3});
  const Prior flat_intercept =
      Prior::normal_inverse_gamma({.mean = {0, 1, 2}, .precision = {0, 3, 7}, .shape = 3, .scale = 0.7});
  return {
      .priors = {full, flat_intercept, Prior::flat(3)}, .index = {1, 0, 0, 2}, .default_prior = unknown_noise_prior(3)};
}

TEST_P(Files, SaveLoadAndUpdateEqualsUpdatingWithoutThePause) {
  for (const Element state : {Element::float64, Element::float32}) {
    Posterior unpaused(context(), mixed_priors(), {.state = state});
    unpaused.update(some_rows(1).rows());
    unpaused.save(path);
    Posterior paused = Posterior::load(context(), path);
    for (Posterior* posterior : {&unpaused, &paused}) {
      posterior->update(some_rows(2).rows());
      posterior->add_models(1);
    }
    EXPECT_TRUE(identical(describe(paused), describe(unpaused)));
    // A new fit starts from the priors, and so shows that they came through too.
    const Table rows = {.features = 3, .x = {1, 2, 3, 4, 5, 6}, .y = {1, 2}, .ids = {0, 4}};
    for (Posterior* posterior : {&unpaused, &paused}) posterior->fit(rows.rows());
    EXPECT_TRUE(identical(describe(paused), describe(unpaused)));
  }
}

TEST_P(Files, BytesAreTheFilesContent) {
  Summary summary(context(), 4, 3);
  summary.update(some_rows(1).rows());
  summary.save(path, {.prior = unit_prior(3)});
  const std::string bytes = summary.to_bytes({.prior = unit_prior(3)});
  EXPECT_EQ(bytes, bytes_of(path));

  Attachments attached;
  const Summary twin = Summary::from_bytes(context(), bytes, &attached);
  EXPECT_EQ(twin.to_bytes(attached), bytes);
  const Posterior posterior = Posterior::from_bytes(context(), Posterior::from_bytes(context(), bytes).to_bytes());
  EXPECT_TRUE(identical(describe(posterior), describe(summary.condition(unit_prior(3)))));

  for (const std::size_t length : {std::size_t{0}, std::size_t{9}, bytes.size() - 1}) {
    const std::vector<char> cut(bytes.data(), bytes.data() + length);
    EXPECT_THROW((void)Summary::from_bytes(context(), {cut.data(), length}), FileError);
  }
}

TEST_P(Files, ASummaryResumesToo) {
  Summary unpaused(context(), 4, 3);
  unpaused.update(some_rows(1).rows());
  unpaused.save(path);
  Summary paused = Summary::load(context(), path);
  for (Summary* summary : {&unpaused, &paused}) summary->update(some_rows(2).rows());
  EXPECT_TRUE(identical(describe(paused.condition(mixed_priors())), describe(unpaused.condition(mixed_priors()))));
}

TEST_P(Files, ModelsWithAHalfLifeResumeWithTheirTimes) {
  const Table early = {.x = {1, 1}, .y = {8, 6}, .ids = {0, 1}};
  const Table late = {.x = {1}, .y = {4}, .ids = {0}};
  const auto at = [](const Table& table, const Numbers& times) {
    Rows rows = table.rows();
    rows.times = times;
    return rows;
  };
  constexpr double half_life = 1.0 / 3;
  Summary unpaused(context(), 3, 1, {.half_life = half_life});
  unpaused.update(at(early, {0, -7}));
  unpaused.save(path, {.prior = unit_prior(1)});
  Summary paused = Summary::load(context(), path);
  Posterior conditioned = Posterior::load(context(), path);
  conditioned.save(other);
  conditioned = Posterior::load(context(), other);

  for (Summary* summary : {&unpaused, &paused}) summary->update(at(late, {half_life}));
  conditioned.update(at(late, {half_life}));
  EXPECT_EQ(paused.half_life(), half_life);
  EXPECT_EQ(paused.times(), (Numbers{half_life, -7, -inf}));
  EXPECT_EQ(conditioned.times(), paused.times());
  EXPECT_TRUE(identical(describe(paused.condition(unit_prior(1))), describe(unpaused.condition(unit_prior(1)))));
  EXPECT_TRUE(near(describe(conditioned).mean, {(8 * 0.5 + 4) / 2.5, 3, 0}));
}

TEST_P(Files, ModelsOfEveryFamilyResumeWithTheirSitesEvidenceAndStatus) {
  // The last model has no intercept.
  const Table rows = {
      .x = {1, 1, 1, 3, 2}, .y = {1, 0, 1, 1, 1}, .ids = {0, 0, 1, 2, 2}, .logit_offsets = {1, 0, -2, 0, 0}};
  for (const Family family : iterated_families) {
    SCOPED_TRACE(family);
    Posterior unpaused(context(), 3, family_prior(family, 1, 9));
    unpaused.update(rows.slice(0, 2).rows());
    unpaused.update(rows.slice(2, 3).rows(), by_laplace);
    unpaused.update(rows.slice(3, 5).rows(), {.max_steps = 1});
    unpaused.save(path, {.pooled = PooledNoise::own, .method = PoolMethod::laplace});
    EXPECT_EQ(file_kind(path), FileKind::posterior);
    Attachments found;
    Posterior paused = Posterior::load(context(), path, &found);
    EXPECT_EQ(paused.family(), family);
    EXPECT_EQ(found.pooled, PooledNoise::own);
    EXPECT_EQ(found.method, PoolMethod::laplace);
    EXPECT_EQ(describe(paused).status, (Statuses{Status::ok, Status::ok, Status::not_converged}));
    for (Posterior* posterior : {&unpaused, &paused}) posterior->update(rows.rows());
    EXPECT_TRUE(identical(describe(paused), describe(unpaused)));
  }
}

TEST_P(Files, ADispersionComesBackUnknownOrWithItsErrorAndItsPopulation) {
  Posterior posterior(Context::cpu(), 4, Prior::flat(1, Family::negative_binomial));
  EXPECT_FALSE(Posterior::from_bytes(context(), posterior.to_bytes()).default_prior().dispersion());
  const Prior learned =
      posterior.update_pooled(Table{.x = Numbers(8, 1), .y = {2, 9, 30, 11, 0, 4, 90, 41}}.rows()).prior;
  Attachments found;
  const std::string bytes = posterior.to_bytes({.columns = {{.target = "y", .intercept = true, .exposure = "days"}}});
  const Prior loaded = Posterior::from_bytes(context(), bytes, &found).default_prior();
  EXPECT_EQ(loaded.dispersion(), learned.dispersion());
  EXPECT_EQ(loaded.dispersion_error(), learned.dispersion_error());
  EXPECT_EQ(loaded.population_numbers(), learned.population_numbers());
  EXPECT_TRUE(loaded.population());
  EXPECT_EQ(found.columns.value_or(ColumnRoles()).exposure, "days");
}

TEST_P(Files, ARejectedUpdateLeavesThatModelsTriangleRowsAndLogWeights) {
  Posterior posterior = fitted(context(), 4, unit_prior(3), some_rows(1));
  posterior.save(path);
  const Table rows = {
      .features = 3, .x = {1, 2, 3, 4, nan, 6, 7, 8, 9}, .y = {1, 2, 3}, .weights = {2, 2, 2}, .ids = {0, 0, 3}};
  posterior.update(rows.rows(), {.all_or_nothing = true});
  posterior.save(other);

  const SavedFile before(path);
  const SavedFile after(other);
  for (const char* tensor : {"triangles", "rows", "log_weights"}) {
    EXPECT_EQ(after.entry(tensor, 0), before.entry(tensor, 0)) << tensor;
    EXPECT_NE(after.entry(tensor, 3), before.entry(tensor, 3)) << tensor;
  }
  const Described loaded = describe(Posterior::load(context(), other));
  EXPECT_EQ(loaded.status, (Statuses{Status::invalid_data, Status::ok, Status::ok, Status::ok}));
  EXPECT_EQ(loaded.rejected_rows, (Numbers{2, 0, 0, 0}));
}

TEST_P(Files, AFileGoesBetweenBackendsByteForByte) {
  for (const Element state : {Element::float64, Element::float32}) {
    for (const auto& [from, to] : {std::pair(context(), Context::reference()), std::pair(Context::cpu(), context())}) {
      Posterior posterior(from, mixed_priors(), {.state = state});
      posterior.update(some_rows(1).rows());
      posterior.save(path);
      Posterior::load(to, path).save(other);
      EXPECT_EQ(bytes_of(other), bytes_of(path));
      EXPECT_EQ(SavedFile(path).entry("triangles", 0).size(), state == Element::float32 ? 40 : 80);
    }
  }
}

TEST_P(Files, ASummaryCarriesItsPriorKeysAndColumns) {
  Summary summary(context(), 2, 1);
  summary.update(Table{.x = {1, 1}, .y = {15, 20}}.rows());
  Attachments saved = {.keys = KeyIndex(2),
                       .columns = {{.target = "größe", .intercept = true, .keys = {"a", "\"b\""}, .counts = "n"}},
                       .prior = unit_prior(1),
                       .pooled = PooledNoise::common,
                       .variance_floor = 0.1};
  saved.keys->insert({"x", ""});
  saved.keys->insert({"\xff", "y"});
  summary.save(path, saved);

  Attachments loaded;
  Summary::load(context(), path, &loaded).save(other, loaded);
  EXPECT_EQ(bytes_of(other), bytes_of(path));
  EXPECT_EQ(loaded.pooled, PooledNoise::common);
  EXPECT_EQ(loaded.variance_floor, 0.1);
  EXPECT_EQ(file_kind(path), FileKind::summary);

  EXPECT_TRUE(near(describe(Posterior::load(context(), path, &loaded)).mean, {7.5, 10}));
  EXPECT_EQ(loaded.keys.value_or(KeyIndex(2)).find({"\xff", "y"}), 1);
  EXPECT_EQ(loaded.columns.value_or(ColumnRoles()).target, "größe");
  EXPECT_FALSE(loaded.prior) << "the posterior has it now";
}

TEST_P(Files, ManyModelsPassInSeveralPiecesAndNoneInNone) {
  for (const std::int64_t models : {0, 100'000}) {
    Attachments saved = {.keys = KeyIndex()};
    PriorTable priors = {.priors = {unit_prior(1), unknown_noise_prior(1)}};
    for (std::int64_t model = 0; model < models; ++model) {
      saved.keys->insert(std::to_string(model));
      priors.index.push_back(model % 7 == 0 ? 1 : 0);
    }
    Posterior posterior = models == 0 ? Posterior(context(), 0, unit_prior(1)) : Posterior(context(), priors);
    if (models > 0) posterior.update(Table{.x = {1}, .y = {8}, .ids = {models - 1}}.rows());
    posterior.save(path, saved);

    Attachments found;
    const Posterior loaded = Posterior::load(context(), path, &found);
    loaded.save(other, found);
    EXPECT_TRUE(bytes_of(other) == bytes_of(path));
    EXPECT_EQ(found.keys.value_or(KeyIndex()).find("99999"), models - 1);
    EXPECT_TRUE(near(describe(loaded, {.ids = {models - 1}}).mean, {models > 0 ? 4.0 : 0.0}));
  }
}

TEST_P(Files, AttachmentsThatDoNotFitAreMisuseAndWriteNothing) {
  const Summary summary(context(), 2, 3);
  EXPECT_EQ(misuse_of([&] { summary.save(path, {.keys = KeyIndex()}); }),
            "Summary::save: there are 0 distinct keys for 2 models");
  EXPECT_EQ(misuse_of([&] { summary.save(path, {.prior = unit_prior(2)}); }),
            "Summary::save: the prior has 2 features, but the models have 3");
  EXPECT_EQ(misuse_of([&] { summary.save(path, {.columns = {{.features = {"a"}, .intercept = true}}}); }),
            "Summary::save: the column roles make 2 features, but the models have 3");
  EXPECT_EQ(misuse_of([&] {
              summary.save(path, {.columns = {{.features = {"a", "b", "\xff"}}}});
            }),
            "Summary::save: the names of the columns must be UTF-8, as must their categories");
  EXPECT_EQ(misuse_of([&] { Posterior(context(), 1, unit_prior(1)).save(path, {.prior = unit_prior(1)}); }),
            "Posterior::save: a prior is attached, but a posterior saves its own; leave it out");
  EXPECT_EQ(misuse_of([&] {
              Summary(context(), 1, 1).save(path, {.prior = Prior::logistic({.mean = {0}, .covariance = {1}})});
            }),
            "Summary::save: the prior is logistic, but only linear models have a summary");
  EXPECT_EQ(misuse_of([&] {
              summary.save(path, {.columns = {{.features = {"a", "b", "c"}, .time = "t"}}});
            }),
            "Summary::save: the column roles name a time, but the models have no half-life");
  EXPECT_EQ(misuse_of([&] {
              summary.save(path, {.columns = {{.features = {"a", "b", "c"}, .logit_offsets = "o"}}});
            }),
            "Summary::save: the column roles name logit_offsets, but the models are gaussian");
  std::vector<std::string> many;
  while (many.size() <= 4096) many.push_back(std::to_string(many.size()));
  for (const std::vector<std::string>& features : {many, {"a", "b", "a"}}) {
    EXPECT_EQ(misuse_of([&] { summary.save(path, {.columns = {{.features = features}}}); }),
              R"(Summary::save: the column role "features" must have at most 4096 names, and none twice)");
  }
  EXPECT_TRUE(folder.names().empty());
}

TEST_P(Files, ASaveThatRunsOutOfRoomLeavesTheOldFileAndNoOther) {
  Summary(context(), 1, 1).save(path);
  const std::string old = bytes_of(path);
  const Summary large(context(), 1000, 3);

  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small = {4096, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const std::string message = file_error_of([&] { large.save(path); });
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  ASSERT_NE(std::signal(SIGXFSZ, handler), SIG_ERR);

  EXPECT_EQ(message, path + ": cannot be written: File too large");
  EXPECT_EQ(bytes_of(path), old);
  EXPECT_EQ(folder.names(), std::vector<std::string>{"model"});
}

TEST_P(Files, SavingKeepsALinkAndPermissionsAndReplacesNothingButAFile) {
  namespace fs = std::filesystem;
  Summary(context(), 1, 1).save(path);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("model", other);
  const Summary summary(context(), 2, 1);
  summary.save(other);
  EXPECT_TRUE(fs::is_symlink(other));
  EXPECT_EQ(Summary::load(context(), path).models(), 2);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  const std::string pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_EQ(file_error_of([&] { summary.save(pipe); }), pipe + ": is not a regular file, so it is not replaced");
  EXPECT_EQ(file_error_of([&] { (void)Summary::load(context(), pipe); }), pipe + ": is not a regular file");
  const std::string lost = folder / "no/model";
  EXPECT_EQ(file_error_of([&] { summary.save(lost); }), lost + ": cannot be written: No such file or directory");
}

TEST(KilledSave, LeavesTheOldFileAndNoOther) {
  const Folder folder;
  const int nameless = open((folder / ".").c_str(), O_RDWR | O_TMPFILE, 0600);
  if (nameless < 0) GTEST_SKIP() << "this file system has no O_TMPFILE";
  close(nameless);
  const std::string path = folder / "model";
  Summary(Context::reference(), 1, 1).save(path);
  const std::string old = bytes_of(path);
  const Summary large(Context::reference(), 1000, 3);

  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    // It dies at the write that passes the limit.
    const rlimit small = {4096, 4096};
    const auto die = [](int /*signal*/) { static_cast<void>(raise(SIGKILL)); };
    if (std::signal(SIGXFSZ, die) != SIG_ERR && setrlimit(RLIMIT_FSIZE, &small) == 0) large.save(path);
    _exit(0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(bytes_of(path), old);
  EXPECT_EQ(folder.names(), std::vector<std::string>{"model"});
}

MANYBAYES_RUN_ON(Files, std::vector<std::string>{"reference", "cpu", "cuda"});

}  // namespace
}  // namespace manybayes::tests

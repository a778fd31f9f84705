"""Sharded models against one machine's, on a cluster of two processes and on Dask's threads."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, futures_of, get_worker

from manybayes import Context, FileError, FitWarning, GroupedClassifier, GroupedRegression, Prior
from manybayes.dask import ShardedModels, _flow
from manybayes.dask._routing import shards_of_keys
from manybayes.dask._sharded import _settled

PATIENCE = 180  # Seconds. No test waits for them unless it is failing.
PRIOR = Prior.normal_inverse_gamma([0, 0], covariance=4, shape=2, scale=1)
SIMPLE = {"by": "store", "target": "y", "features": "x"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False, "distributed.comm.timeouts.connect": "10s"}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, memory_limit=0, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    with client.as_current(), dask.config.set({"scheduler": client, "dataframe.shuffle.method": "p2p"}):
        yield client


def sales(rows, stores, seed=0):
    random = np.random.default_rng(seed)
    store, x, colour = random.integers(stores, size=rows), random.normal(size=rows), random.integers(3, size=rows)
    level, slope = np.random.default_rng(99).normal(size=(2, stores))
    y = level[store] + (1 + slope[store]) * x + 0.5 * colour + random.normal(size=rows) * (0.5 + store % 3)
    table = {"store": [f"s{number}" for number in store], "till": store % 2, "x": x, "y": y, "sold": y > 0.5}
    table |= {"colour": np.array(["red", "green", "blue"])[colour], "weight": random.uniform(0.5, 2, rows)}
    return pd.DataFrame(
        table | {"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(90, size=rows), "D")}
    )


def with_nulls(table):
    for step, name in (17, "store"), (19, "x"), (23, "y"), (29, "colour"):
        table.loc[table.index[3::step], name] = None
    return table


def cut(table, *ends):
    parts = [table.iloc[first:last] for first, last in zip((0, *ends), (*ends, len(table)), strict=True)]
    return dd.from_map(lambda part: part, parts, meta=table.iloc[:0])


def assert_same(ours, theirs, tolerance=1e-9):
    pd.testing.assert_frame_equal(ours, theirs, rtol=tolerance, atol=tolerance, check_dtype=False)


def assert_same_models(sharded, local, tolerance=1e-9, **options):
    keys = list(local.columns.keys)
    ours, theirs = sharded.describe(**options).compute(), local.describe(**options)
    assert_same(*(table.sort_values(keys, ignore_index=True) for table in (ours, theirs)), tolerance)


def test_a_cluster_learns_the_prior_and_the_models_of_one_machine(on_cluster):
    few_rows_a_key, many_rows_a_key = sales(12_000, 6000), sales(6000, 40, seed=1)
    table = with_nulls(pd.concat([few_rows_a_key, many_rows_a_key], ignore_index=True))
    table.loc[13_000:13_050, "colour"] = "amber"  # In one partition only, and the baseline.
    settings = {"by": ["store", "till"], "target": "y", "features": ["x", "colour"], "weights": "weight"}
    settings |= {"half_life": "60d", "time": "day"}
    local = GroupedRegression(**settings).fit(table)
    sharded = ShardedModels(GroupedRegression(**settings), shards=4).fit(cut(table, 0, 5000, 12_000, 12_000, 15_000))

    assert (sharded.terms, sharded.row_counts) == (local.terms, local.row_counts)
    assert sharded.pooled.converged
    assert sharded.pooled.log_evidence == pytest.approx(local.pooled.log_evidence, rel=1e-9)
    assert_same_models(sharded, local, 1e-4)
    assert_same(sharded.population(), local.population(), 1e-4)
    assert sharded.models > 4000
    assert max(sharded.shard_sizes) < 0.28 * sharded.models

    queries = with_nulls(sales(900, 7000, seed=2)).drop(columns="y")
    queries.index = np.arange(900)[::-1] // 2  # Neither sorted nor unique.
    queries.iloc[5, queries.columns.get_loc("colour")] = "violet"
    lazy = sharded.predict(cut(queries, 400, 400, 401), quantile=0.2)
    expected = local.predict(queries, quantile=0.2)
    assert set(expected["status"]) == {"ok", "new_key", "invalid_data"}
    assert lazy.npartitions == 4
    assert_same(lazy.compute(), expected, 1e-4)


def test_a_cluster_pools_a_family_that_iterates(on_cluster):
    table, settings = sales(600, 20), GroupedClassifier(by="store", target="sold", features="x")
    assert_same_models(ShardedModels(settings, shards=2).fit(cut(table, 200)), settings.fit(table), 1e-3)


def test_each_worker_has_one_context_of_its_own(on_cluster):
    sharded = ShardedModels(GroupedRegression(**SIMPLE, prior=PRIOR, context=Context.reference()), shards=4)
    shards = futures_of(sharded.fit(cut(sales(400, 20), 200))._state.shards)

    def context_of(shard):
        return os.getpid(), id(shard.models.context), shard.models.context.name

    found = {
        on_cluster.submit(context_of, shard, workers=[worker], pure=False).result(PATIENCE)
        for worker in on_cluster.nthreads()
        for shard in shards
    }
    assert len(found) == len({process for process, _, _ in found} - {os.getpid()}) == 2
    assert {name for _, _, name in found} == {"reference"}


def test_a_worker_that_is_killed_midway_loses_no_row_and_counts_none_twice(on_cluster, tmp_path):
    """The worker dies in its fourth partition of the update, while it holds the only copy of an earlier shard."""
    first, second = sales(3000, 50), sales(3000, 80, seed=1)
    sharded = ShardedModels(GroupedRegression(**SIMPLE), shards=4).partial_fit(cut(first, 1000, 2000))
    shards = futures_of(sharded._state.shards)
    # Taking a census may have left copies, and a shard with a copy would not be lost.
    on_cluster.replicate(shards, n=1)
    holders = on_cluster.who_has(shards)
    (victim,) = holders[shards[0].key]
    (nanny,) = (nanny for nanny in on_cluster.cluster.workers.values() if nanny.worker_address == victim)
    nanny.close_gracefully()  # It will not replace its worker, so this must be the last test on the cluster.
    death = tmp_path / "death"

    def fatal(part):
        if not death.exists() and get_worker().address != victim:
            deadline = time.monotonic() + PATIENCE  # Stays busy, so that the other partitions go to the victim.
            while not death.exists() and time.monotonic() < deadline:
                time.sleep(0.02)
        elif (done := len(list(tmp_path.glob("read-*")))) < 3:
            (tmp_path / f"read-{done}").touch()
        elif not death.exists():
            death.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    update = dd.from_map(fatal, [second.iloc[start::12] for start in range(12)], meta=second.iloc[:0])
    pool = ThreadPoolExecutor(1)
    try:
        pool.submit(sharded.partial_fit, update).result(PATIENCE)
    finally:
        pool.shutdown(wait=False)

    assert death.exists()
    assert victim not in on_cluster.nthreads()
    assert sharded.row_counts.used == len(second)
    assert_same_models(sharded, GroupedRegression(**SIMPLE).fit(pd.concat([first, second])), 1e-5)


def test_a_task_that_runs_again_gives_the_same_shard():
    sharded = ShardedModels(GroupedRegression(**SIMPLE, prior=PRIOR), shards=1).fit(cut(sales(200, 5)))
    shard = sharded._state.shards[0].compute()
    before, leader = shard.models.handle.to_bytes(), sharded._state.leader
    for rows, route in (sales(400, 8, seed=1), _flow.Fitted), (sales(8, 400, seed=1), pd.DataFrame):
        mail = _flow.send_rows(rows[["store", "x", "y"]], 0, _settled(leader), {}, 1, None)
        assert [type(parcel) for _, (parcel, _) in _flow.unpack(mail)] == [route]
        once, again = (_flow.receive_rows(shard, mail, leader, {}, None).models.handle.to_bytes() for _ in range(2))
        assert once == again != before
    assert (shard.models.handle.to_bytes(), shard.models.handle.models()) == (before, 5)


def test_a_classifier_gets_each_key_s_rows_in_one_piece():
    settings = {"by": "store", "target": "sold", "features": "x"}
    table, more = with_nulls(sales(2000, 30)), sales(500, 40, seed=1)
    settings["prior"] = Prior.logistic([0, 0], covariance=2)
    local = GroupedClassifier(**settings).fit(table).partial_fit(more)
    sharded = ShardedModels(GroupedClassifier(**settings), shards=3).fit(cut(table, 700)).partial_fit(cut(more, 9))
    assert_same_models(sharded, local)
    assert_same(sharded.predict(cut(table, 1000)).compute(), local.predict(table))


def test_saved_models_go_on_as_if_they_had_not_paused(tmp_path):
    first, second = sales(300, 4), sales(300, 6, seed=1)
    settings = GroupedRegression(**SIMPLE, common_noise=True, variance_floor=2, half_life="30d", time="day")
    ShardedModels(settings, shards=8).fit(cut(first, 100)).save(tmp_path)
    loaded = ShardedModels.load(tmp_path)
    assert 0 in loaded.shard_sizes
    assert_same_models(loaded, settings.fit(first), 1e-5)

    loaded.partial_fit(cut(second, 100)).save(tmp_path)
    files = sorted(tmp_path.glob("*.model"))
    assert len(files) == 8
    assert sum(len(GroupedRegression.load(file).describe()) for file in files) == 6
    for models in loaded, ShardedModels.load(tmp_path):
        assert_same_models(models, settings.fit(pd.concat([first, second])), 1e-5, as_of="2024-06-01")
    files[3].unlink()
    with pytest.raises(FileError, match="should hold 8 shards"):
        ShardedModels.load(tmp_path)


def test_a_save_loses_no_rows(tmp_path):
    settings = GroupedRegression(**SIMPLE, prior=PRIOR)
    ShardedModels(settings, shards=2).fit(cut(sales(100, 9))).save(tmp_path)
    first, second = ShardedModels.load(tmp_path), ShardedModels.load(tmp_path)
    for seed in 1, 2:
        first.partial_fit(cut(sales(50, 9, seed=seed))).save(tmp_path)
    with pytest.raises(FileError, match="another writer"):
        second.partial_fit(cut(sales(50, 9, seed=3))).save(tmp_path)
    with pytest.raises(FileError, match="no usable rows"):
        ShardedModels(settings, shards=2).fit(cut(sales(50, 9).assign(y=np.nan))).save(tmp_path)
    assert ShardedModels.load(tmp_path).describe().compute()["rows"].sum() == 200


def test_a_kept_folder_opens_and_its_keys_still_lead_to_their_shards():
    # It was fitted to this table, under a standard Normal prior with a noise variance of 1.
    table = pd.DataFrame({"k": list("aabbccddeeff"), "y": np.arange(12.0)})
    loaded = ShardedModels.load(Path(__file__).resolve().parents[2] / "tests/compat/version_1/shards")
    assert loaded.partial_fit(cut(table, 5)).shard_sizes == [4, 0, 2]
    means = loaded.describe().compute().sort_values("k")["coef_intercept"]
    np.testing.assert_allclose(means, 2 * table.groupby("k")["y"].sum() / 5)


def test_a_failed_save_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    sharded = ShardedModels(GroupedRegression(**SIMPLE, prior=PRIOR), shards=2).fit(cut(sales(100, 9)))
    sharded.save(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    def fill_disk(shard, path, prior):
        path.touch()
        raise FileError("the disk is full")

    monkeypatch.setattr("manybayes.dask._shard.save_shard", fill_disk)
    with pytest.raises(FileError, match="the disk is full"), dask.config.set(scheduler="sync"):
        sharded.save(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "key",
    [
        lambda number: number.astype("int32"),
        lambda number: (number / 4).where(number > 0),
        lambda number: number.astype(str).astype("category"),
        lambda number: pd.Timestamp("2024-01-01", tz="Europe/Paris") + pd.to_timedelta(number, "D"),
    ],
)
def test_keys_of_any_type_come_back_in_a_table_that_is_as_it_says(key):
    table = sales(200, 6)
    table["store"] = key(table["store"].str[1:].astype(int))
    settings = GroupedRegression(**SIMPLE, prior=PRIOR)
    lazy = ShardedModels(settings, shards=7).fit(cut(table, 50)).coefficients()
    for partition in dask.compute(*lazy.to_delayed()):
        assert list(partition.dtypes) == list(lazy.dtypes)
    ours, theirs = lazy.compute(), settings.fit(table).coefficients()
    theirs["store"] = theirs["store"].astype(ours["store"].dtype)
    assert_same(*(found.sort_values(["store", "term"], ignore_index=True) for found in (ours, theirs)))


def test_numbers_find_the_models_that_were_fitted_to_their_spellings():
    table = sales(600, 9)
    numbered = table.assign(store=table["store"].str[1:].astype(int))
    spelt = table.assign(store=table["store"].str.replace("s", "00"))
    settings = GroupedRegression(**SIMPLE, prior=PRIOR)
    sharded = ShardedModels(settings, shards=5).fit(cut(spelt)).partial_fit(cut(numbered), again=True)
    assert sharded.models == 9
    assert_same(
        sharded.predict(cut(numbered)).compute(),
        settings.fit(spelt).partial_fit(numbered, again=True).predict(numbered),
    )


def test_categories_are_those_that_one_machine_finds(tmp_path):
    table = sales(300, 5)
    table.loc[7, ["colour", "y"]] = "only in a skipped row", None
    table.loc[:99, "colour"] = table["colour"].where(table.index == 7)
    table["price"] = table["weight"].astype(str).mask(table.index % 50 == 9, "NA")
    table.to_parquet(tmp_path / "sales.parquet", row_group_size=100)
    settings = GroupedRegression(
        by="store", target="Y", features=["colour", "price", "till"], categories={"till": None}, common_noise=True
    )
    lazy = dd.read_parquet(tmp_path / "sales.parquet", split_row_groups=True)
    sharded = ShardedModels(settings, shards=2).fit(lazy)
    assert sharded.terms == ["intercept", "colour[green]", "colour[red]", "price", "till[1]"]
    assert_same_models(sharded, settings.fit(table), 1e-4)
    assert_same(sharded.predict(lazy).compute(), settings.predict(lazy.compute()), 1e-4)


def test_predictions_keep_the_divisions_and_the_columns_that_are_asked_for():
    table = sales(300, 5)
    lazy, settings = dd.from_pandas(table, npartitions=3), GroupedRegression(**SIMPLE, prior=PRIOR)
    sharded = ShardedModels(settings, shards=2).fit(lazy)
    predictions = sharded.predict(lazy, keep=["y", "day"])
    assert predictions.divisions == lazy.divisions
    expected = settings.fit(table).predict(table).assign(y=table["y"], day=table["day"])
    assert_same(predictions.partitions[1].compute(), expected.iloc[100:200])
    with pytest.raises(ValueError, match='there is no column "absent"'):
        sharded.predict(lazy, keep="absent")


def test_a_bad_table_is_named_and_changes_no_shard():
    table, settings = sales(300, 5), GroupedRegression(**SIMPLE, prior=PRIOR)
    sharded = ShardedModels(settings, shards=2).fit(cut(table, 100))
    with pytest.raises(ValueError, match='partition 2: row 50: column "x" holds "inf"'):
        sharded.partial_fit(cut(table.assign(x=table["x"].mask(table.index == 250, np.inf)), 100, 200))
    with pytest.raises(ValueError, match='there is no column "x"'):
        sharded.predict(cut(table.drop(columns="x")))
    with pytest.raises(TypeError, match="expected a Dask DataFrame"):
        sharded.fit(table)
    assert_same_models(sharded, settings.fit(table))
    with pytest.warns(FitWarning, match="rejected 1 row"):
        sharded.partial_fit(cut(table.assign(x=table["x"].mask(table.index == 250, 1e200)), 100))


def test_a_far_group_is_named():
    table = sales(600, 12)
    table.loc[0, "y"] = 1e9
    with pytest.warns(FitWarning, match=f'sets aside 1 group .*"{table["store"][0]}"'):
        ShardedModels(GroupedRegression(**SIMPLE), shards=3).fit(cut(table, 200))


def test_a_table_with_no_rows_gives_no_models():
    with pytest.warns(FitWarning, match="the prior is flat"):
        sharded = ShardedModels(GroupedRegression(**SIMPLE), shards=2).fit(cut(sales(9, 3).iloc[:0]))
    assert (sharded.models, len(sharded.coefficients().compute())) == (0, 0)


def test_an_empty_first_table_settles_nothing():
    table, sharded = sales(60, 2), ShardedModels(GroupedRegression(**SIMPLE, prior=PRIOR), shards=2)
    sharded.partial_fit(cut(table.assign(store=0).iloc[:0]))
    assert sharded.partial_fit(cut(table.replace({"store": {"s0": "7", "s1": "07"}}))).models == 2


def test_dates_that_would_be_read_as_numbers_get_a_warning():
    with pytest.warns(FitWarning, match="give `half_life` a unit"):
        settings = GroupedRegression(**SIMPLE, prior=PRIOR, half_life=30, time="day")
        ShardedModels(settings, shards=1).fit(cut(sales(9, 3).assign(day=20240131)))


def test_a_table_that_came_before_is_known_however_it_is_cut(tmp_path):
    first, week = sales(300, 5), sales(12, 5, seed=1)
    sharded = ShardedModels(GroupedRegression(**SIMPLE, prior=PRIOR), shards=3).fit(cut(first, 100))
    sharded.partial_fit(cut(week), batch_id="week 1").save(tmp_path)
    for models in sharded, ShardedModels.load(tmp_path):
        with pytest.raises(ValueError, match="have had these very rows"):
            models.partial_fit(cut(first, 150, 200))
        models.partial_fit(cut(week, 6), batch_id="week 1")
        assert models.describe().compute()["rows"].sum() == 312
    assert sharded.partial_fit(cut(week), again=True).describe().compute()["rows"].sum() == 324
    assert sharded.partial_fit(cut(first, 9), replace=True).describe().compute()["rows"].sum() == 300


@pytest.mark.parametrize("stores", [20, 2000])  # By summaries, and by rows.
def test_a_time_far_beyond_the_others_changes_no_shard(stores):
    table = sales(2000, stores)
    sharded = ShardedModels(GroupedRegression(**SIMPLE, prior=PRIOR, half_life="30d", time="day"), shards=2)
    week = sales(2000, stores, seed=1)
    week.loc[1999, "day"] = pd.Timestamp("2042-01-01")
    before = sharded.fit(cut(table, 1000)).describe().compute()
    with pytest.raises(ValueError, match="2042-01-01 is far beyond all others"):
        sharded.partial_fit(cut(week, 1000))
    assert_same(sharded.describe().compute(), before)


def test_the_shard_of_a_key_never_changes():
    # 0xCBF43926 is the published CRC-32 of "123456789".
    assert list(shards_of_keys([["123456789", "0123456789"]], 1000)) == [0xCBF43926 % 1000] * 2
    assert len(set(shards_of_keys([["1.5", "1.50", "+15e-1"]], 1000))) == 1
    for shards in 64, 100:
        sizes = np.bincount(shards_of_keys([[f"user{number}" for number in range(100_000)]], shards))
        assert len(sizes) == shards
        assert sizes.max() < 1.15 * sizes.mean()

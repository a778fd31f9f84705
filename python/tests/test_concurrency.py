"""Threads, Ctrl-C and forks."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import manybayes as mb

RANDOM = np.random.default_rng(6)
X, Y = RANDOM.normal(size=(40_000, 8)), RANDOM.normal(size=40_000)
PRIOR = mb.Prior.normal(np.zeros(256), covariance=1, noise_variance=1)


def endless(models):
    """Hours of rows that take no memory, so a test that fails to stop them cannot pass by luck."""
    rows = models * 10**9
    return np.broadcast_to(1.0, (rows, 256)), np.broadcast_to(1.0, rows)


@pytest.fixture
def soon():
    """Has a handler run on this thread shortly, as that of Ctrl-C would."""
    previous = signal.getsignal(signal.SIGALRM)

    def arrange(handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)

    yield arrange
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, previous)


def in_child(work):
    """What `work` returns in a forked process."""
    processes = multiprocessing.get_context("fork")
    reader, writer = processes.Pipe(duplex=False)
    child = processes.Process(target=lambda: writer.send(work()), daemon=True)
    child.start()
    writer.close()
    assert reader.poll(60)
    result = reader.recv()
    child.join()
    return result


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_an_update_and_no_row_can_count_twice(threads):
    posterior = mb.Posterior(2, PRIOR, context=mb.Context.cpu(threads=threads))
    # The timer is a Python thread, so this also shows that the GIL is free.
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        posterior.update(*endless(2))
    with pytest.raises(RuntimeError, match="some models updated and others not"):
        posterior.describe()
    assert list(posterior.fit_and_describe(np.ones((2, 256)), [1, 2]).rows) == [1, 1]


@pytest.mark.parametrize("context", [mb.Context.cpu(), mb.Context.reference()])
def test_ctrl_c_leaves_models_that_are_only_read_whole(soon, context):
    posterior = mb.Posterior(1, PRIOR, context=context)
    soon(signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        posterior.describe(ids=np.broadcast_to(0, 10**5), outputs=["standard_error"], like=np.float32([]))
    assert_array_equal(posterior.describe(outputs="mean").mean, 0)


def test_a_handler_cannot_see_models_that_are_half_changed(soon):
    posterior = mb.Posterior(1, PRIOR, context=mb.Context.cpu())
    soon(lambda *_: posterior.describe())
    with pytest.raises(RuntimeError, match="in use by the call"):
        posterior.fit(*endless(1))


def test_threads_take_turns_to_change_and_see_only_whole_updates():
    posterior = mb.Posterior(1000, mb.Prior.flat(8), context=mb.Context.cpu())
    keys = mb.KeyIndex()
    ids = np.arange(len(X)) % 1000

    def work(task):
        posterior.update(X, Y, ids=ids).add_models(500)  # Which moves the models in memory.
        numbers = np.arange(5000) + 1000 * task
        assert_array_equal(keys.insert(numbers), keys.find(numbers))
        assert len(set(posterior.describe(ids=ids[:1000], outputs="rows").rows)) == 1

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(24)))
    assert_array_equal(posterior.describe().rows, [24 * 40] * 1000 + [0] * 12_000)
    assert len(keys) == 28_000


def test_threads_that_add_tables_lose_no_row():
    model = mb.GroupedRegression(by="key", target="y", prior="flat")
    tables = [pd.DataFrame({"key": np.arange(2000) % 500 + 100 * task, "y": Y[:2000]}) for task in range(16)]

    def work(table):
        assert set(model.partial_fit(table).predict(table)["status"]) == {"ok"}

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, tables))
    finally:
        sys.setswitchinterval(interval)
    assert (len(model.describe()), model.describe()["rows"].sum()) == (2000, 16 * 2000)


def test_ctrl_c_in_partial_fit_adds_none_of_the_rows(soon):
    batch = pa.record_batch({"key": np.arange(50_000) % 9, "y": np.ones(50_000)})
    model = mb.GroupedRegression(by="key", target="y", prior="flat").fit(pa.table(batch))
    before = model.describe()
    soon(signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(pa.Table.from_batches([batch] * 20_000))
    assert model.describe().equals(before)


def test_summaries_that_merge_each_other_do_not_deadlock():
    pair = [mb.Summary(2000, 8).update(X, Y) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        merged = list(pool.map(lambda i: pair[i % 2].merge(pair[1 - i % 2]), range(20), timeout=60))
    assert merged == pair * 10


def test_readers_run_together_and_a_waiting_writer_can_be_interrupted(soon):
    summary = mb.Summary(100, 8).update(X, Y)
    reading, done = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pooled = pool.submit(summary.pool, max_steps=2, progress=lambda *_: (reading.set(), done.wait(60)))
        reading.wait(60)
        assert summary.select([0]).models == 1
        soon(signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            summary.update(X, Y)
        # The reader is not in the child, and so does not hold its copy up.
        assert in_child(lambda: summary.add_models(1)) == 100
        done.set()
    assert pooled.result().models == 100
    assert_array_equal(summary.condition(mb.Prior.flat(8)).describe().rows, 400)


def test_a_forked_child_gets_the_same_bits_on_several_threads():
    x, y = np.tile(X, (25, 1)), np.tile(Y, 25)
    posterior = mb.Posterior(1000, mb.Prior.flat(8), context=mb.Context.cpu(threads=3))
    expected = posterior.fit_and_describe(x, y).mean

    def work():
        fresh = mb.Posterior(1000, mb.Prior.flat(8), context=mb.Context.cpu())
        elsewhere = time.thread_time() - time.process_time()
        means = [models.fit_and_describe(x, y).mean for models in [posterior] * 10 + [fresh]]
        return means, elsewhere + time.process_time() - time.thread_time()

    means, seconds_on_other_threads = in_child(work)
    assert_array_equal(means, [expected] * 11)
    assert seconds_on_other_threads > 1e-4


def test_a_child_refuses_models_that_another_thread_was_changing(soon):
    posterior = mb.Posterior(1, PRIOR, context=mb.Context.cpu())
    refusals = []

    def try_to_read():
        with pytest.raises(RuntimeError) as raised:
            posterior.describe()
        return str(raised.value)

    def fork_from_another_thread(*_):
        forker = threading.Thread(target=lambda: refusals.append(in_child(try_to_read)))
        forker.start()
        forker.join()
        raise KeyboardInterrupt

    soon(fork_from_another_thread)
    with pytest.raises(KeyboardInterrupt):
        posterior.fit(*endless(1))
    assert "when the process forked" in refusals[0]

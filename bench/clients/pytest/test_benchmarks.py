"""Benchmarks as a user of pytest-codspeed writes them."""

import json
from concurrent.futures import ThreadPoolExecutor


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_fibonacci(benchmark):
    assert benchmark(fibonacci, 25) == 75025


def test_json(benchmark):
    rows = [{"id": n, "name": f"row {n}", "tags": ["a", "b"]} for n in range(10000)]
    assert benchmark(lambda: json.loads(json.dumps(rows))) == rows


def test_thread_pool(benchmark):
    with ThreadPoolExecutor(4) as pool:
        assert benchmark(lambda: sum(pool.map(fibonacci, [20] * 8))) == 8 * 6765

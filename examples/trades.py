"""Gives each trade the price of the last quote of its own symbol, beside the same in Polars."""

import timeit
from typing import Any

import numpy as np
import polars

import riffle

rng = np.random.default_rng(0)


def ticks(count: int) -> dict[str, Any]:
    times = np.sort(rng.integers(0, 10**13, count)).astype("datetime64[ns]")
    return {"time": times, "symbol": rng.integers(0, 500, count, np.int32)}


trades, quotes = ticks(500_000), ticks(2_000_000) | {"price": rng.random(2_000_000)}
trade_frame, quote_frame = polars.DataFrame(trades), polars.DataFrame(quotes)


def with_riffle() -> Any:
    symbols = trades["symbol"], quotes["symbol"]
    _, latest = riffle.join(trades["time"], quotes["time"], "asof", by=symbols)
    return riffle.take(quotes["price"], latest, fill=np.nan)


def with_polars() -> Any:
    return trade_frame.join_asof(quote_frame, on="time", by="symbol", check_sortedness=False)[
        "price"
    ]


riffle.set_threads(polars.thread_pool_size())
np.testing.assert_array_equal(with_riffle(), with_polars().to_numpy())
ours, theirs = (1e3 * min(timeit.repeat(job, number=1)) for job in (with_riffle, with_polars))
print(f"Riffle {ours:.2f} ms, Polars {theirs:.2f} ms: {theirs / ours:.1f} times as fast")

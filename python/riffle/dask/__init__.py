"""Stable sort, merge and top-k of one-dimensional Dask arrays. Every call is lazy."""

try:
    from riffle.dask._order import merge, merge_many, sort
    from riffle.dask._top_k import top_k
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"riffle.dask needs {error.name}: pip install 'riffle-compute[dask]'", name=error.name
    ) from error

__all__ = ["merge", "merge_many", "sort", "top_k"]

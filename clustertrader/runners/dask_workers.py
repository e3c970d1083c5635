"""A Dask cluster in place of this machine's cores."""

import pickle
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from clustertrader.errors import InputError, import_extra
from clustertrader.parallel import Item, Output, Workers

# igraph's generator and the BLAS thread limit belong to the process, and results must not depend on timing.
_ONE_AT_A_TIME = threading.Lock()


def _run(task: Callable[[Any], Any], item: bytes) -> Any:
    with _ONE_AT_A_TIME:
        return task(pickle.loads(item))


def _import_library() -> None:
    import_module("clustertrader.runners.experiment")


class DaskWorkers(Workers):
    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client

    def as_finished(self, task: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[tuple[int, Output]]:
        from cloudpickle import dumps
        from distributed import KilledWorker, as_completed

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Submitted, not scattered: the scheduler can then rebuild it when the worker that held it dies.
            shared = self._client.submit(pickle.loads, dumps(task), pure=False)
            futures = {self._client.submit(_run, shared, dumps(item), pure=False): i for i, item in enumerate(items)}
        for future in as_completed(futures, loop=self._client.loop):
            try:
                output = future.result()
            except KilledWorker:
                raise InputError("Every Dask worker that tried a task died. They may need more memory.") from None
            yield futures.pop(future), output


@contextmanager
def dask_workers(address: str) -> Iterator[DaskWorkers]:
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        # All at once. Otherwise the first worker imports it to load a task, and the others only after that.
        for worker in client.nthreads():
            distributed.fire_and_forget(
                client.submit(_import_library, workers=worker, allow_other_workers=True, pure=False)
            )
        yield DaskWorkers(client)

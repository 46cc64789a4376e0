"""Run one function over many settings, on all cores or a Dask cluster, keeping what finishes."""

from __future__ import annotations

import hashlib
import itertools
import json
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib
from joblib.externals import loky
from tqdm import tqdm

from dfql_ros.errors import InputError, UserError, import_extra
from dfql_ros.files import config_folder, write_atomically

Settings = dict[str, Any]
Function = Callable[..., Any]

CONNECT_TIMEOUT = 5
#: Another version of one of these gives other results.
_LIBRARIES = ("numpy", "numba", "gymnasium", "stable_baselines3", "torch")
# The runs fill the cores already, so threads inside them would only get in each other's way.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Outcome:
    """What `function(**settings)` returned, or in `error` why it failed."""

    settings: Settings
    result: Any = None
    error: str | None = None


def grid(**axes: Iterable[Any]) -> list[Settings]:
    """Every combination of the axes' values, the last axis changing fastest."""
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def run_all(
    function: Function,
    runs: Iterable[Settings],
    *,
    directory: Path | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    code: Iterable[Path] | None = None,
) -> list[Outcome]:
    """Call `function(**settings)` for each of `runs`, and return the outcomes in that order.

    Settings and results are JSON data. Each result is written to `directory` as it arrives, and a
    later call takes it from there. A run that fails stops no other, and is tried again next time.
    `jobs` limits the local processes; `cluster` is the address of a Dask scheduler to use instead.

    A stored result holds only for the code that made it: the function's own file or package, the
    libraries' versions, and `code`, which by default is this package with its shipped files.
    """
    runs = list(runs)
    version = _version(function, code) if directory else ""
    names = [_file_name(function, version, settings) for settings in runs]
    distinct = dict(zip(names, runs, strict=True))
    outcomes = _stored(directory, distinct) if directory else {}
    waiting = {name: settings for name, settings in distinct.items() if name not in outcomes}
    finishing = (
        _on_cluster(function, waiting, cluster)
        if cluster
        else _on_cores(function, waiting, jobs or joblib.cpu_count())
    )
    with closing(finishing), tqdm(total=len(distinct), initial=len(outcomes), unit="run") as bar:
        for name, outcome in finishing:
            outcomes[name] = outcome
            if outcome.error is not None:
                bar.set_postfix(failed=sum(done.error is not None for done in outcomes.values()))
            elif directory:
                _store(directory / name, outcome)
            bar.update()
    return [outcomes[name] for name in names]


def source_of(owner: Any) -> Path | None:
    """Return the file of a class, function or module; or, if it is in a package, that folder."""
    module = getattr(owner, "__module__", None) or owner.__name__
    top = sys.modules.get(module.partition(".")[0])
    folders = getattr(top, "__path__", None)
    path = next(iter(folders)) if folders else getattr(top, "__file__", None)
    return Path(path) if path else None


def digest(sources: Iterable[Path | None]) -> str:
    """Return a digest of some files, and of the code and the configuration in some folders."""
    total = hashlib.sha256()
    for source in filter(None, sources):
        kinds = (".py", ".yaml", ".rules")
        found = sorted(path for path in source.rglob("*") if path.suffix in kinds)
        for path in found if source.is_dir() else filter(Path.is_file, [source]):
            total.update(path.read_bytes())
    return total.hexdigest()


def _version(function: Function, code: Iterable[Path] | None) -> str:
    ours = [source_of(run_all), config_folder()] if code is None else code
    parts = [digest([source_of(function), *ours])]
    if not source_of(function):  # it was typed into a notebook or at a prompt
        parts.append(repr((function.__code__.co_code, function.__code__.co_consts)))
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            parts.append(metadata.version(library))
    return " ".join(parts)


def _file_name(function: Function, version: str, settings: Settings) -> str:
    call = json.dumps([function.__qualname__, version, settings], sort_keys=True)
    return f"{hashlib.sha256(call.encode()).hexdigest()[:16]}.json"


def _stored(directory: Path, runs: Mapping[str, Settings]) -> dict[str, Outcome]:
    outcomes = {}
    for name, settings in runs.items():
        with suppress(OSError, ValueError):  # not run yet, or damaged since
            stored = json.loads((directory / name).read_bytes())
            outcomes[name] = Outcome(settings, stored["result"])
    return outcomes


def _store(path: Path, outcome: Outcome) -> None:
    write_atomically(path, json.dumps({"settings": outcome.settings, "result": outcome.result}))


def _attempt(function: Function, settings: Settings) -> Outcome:
    try:
        # Through JSON and back, so that a fresh result has the same types as a stored one.
        text = json.dumps(function(**settings), default=lambda array: array.tolist())
    except UserError as error:
        return Outcome(settings, error=str(error))
    except Exception as error:
        return Outcome(settings, error=f"{type(error).__name__}: {error}")
    return Outcome(settings, json.loads(text))


def _on_cores(
    function: Function, runs: Mapping[str, Settings], jobs: int
) -> Generator[tuple[str, Outcome], None, None]:
    if jobs == 1:
        for name, settings in runs.items():
            yield name, _attempt(function, settings)
        return
    waiting = list(runs)[::-1]
    while waiting:
        # joblib's pool rather than joblib.Parallel, which before 1.4 returns nothing until the end.
        pool = loky.ProcessPoolExecutor(min(jobs, len(runs)), env=_ONE_THREAD, initializer=_deafen)
        running: dict[Future[Outcome], str] = {}
        try:
            with suppress(BrokenProcessPool):
                while waiting or running:
                    while waiting and len(running) < jobs:
                        future = pool.submit(_attempt, function, runs[waiting[-1]])
                        running[future] = waiting.pop()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield running[future], future.result()
                        del running[future]
        finally:
            pool.shutdown(kill_workers=True)
        # A process that dies takes the pool with it, so each run under way gets a pool to itself.
        for name in running.values():
            if len(runs) == 1:
                yield name, Outcome(runs[name], error="its process died; was memory short?")
            else:
                yield from _on_cores(function, {name: runs[name]}, jobs)


def _deafen() -> None:
    """Leave Ctrl-C to the parent, which ends the workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _on_cluster(
    function: Function, runs: Mapping[str, Settings], address: str
) -> Generator[tuple[str, Outcome], None, None]:
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at '{address}'") from None
    with client:
        names = {
            client.submit(_attempt, function, settings, pure=False): name
            for name, settings in runs.items()
        }
        for future in distributed.as_completed(names, loop=client.loop):
            name = names[future]
            error = future.exception()
            yield name, Outcome(runs[name], error=str(error)) if error else future.result()

"""Which instances and policies get each parameter of a sweep, and the cells that result."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.running.runs import check_policy
from bwk_ref.running.simulation import Job
from proofs_check.experiments import frontier
from proofs_check.experiments.cells import Cell
from proofs_check.experiments.entries import configured, own_entry, parameters, signature
from proofs_check.experiments.settings import SIZES, SYMBOLS, Setting

ADVICE = ("prediction", "error")
Takers = dict[str, list[str]]
"""The parameters of each instance, or of each policy, by its name."""


def route(name: str, instances: Takers, own: Takers, built_in: Takers) -> tuple[list[str], list[str]]:
    """The instances and the policies that get the parameter KEY, or OWNER.KEY.

    A built-in algorithm is a baseline, so it gets only the trust, the advice, and what nothing else takes.
    """
    owner, _, key = name.rpartition(".")

    def taking(takers: Takers, group: str = "") -> list[str]:
        return [each for each, keys in takers.items() if key in keys and owner in ("", each, group)]

    inputs, mine = taking(instances, "instance"), taking(own, "policy")
    if inputs and mine and key not in (*SIZES, *SYMBOLS.values()):
        raise bwk.InputError(
            f"both {inputs[0]} and {mine[0]} take {key!r}: say instance.{key} or policy.{key}"
        )
    ours = taking(built_in) if not mine or key in ("pi", *ADVICE) else []
    if not (inputs or mine or ours):
        listed = (
            f"{k} takes {', '.join(keys) or 'nothing'}"
            for each in (instances, own, built_in)
            for k, keys in each.items()
        )
        raise bwk.InputError(f"nothing takes {name!r}: {'; '.join(listed)}")
    return inputs, [] if inputs else mine + ours


def _with_advice(keys: list[str], advised: bool) -> list[str]:
    return list(dict.fromkeys([*keys, *ADVICE * (advised or "prediction" in keys)]))


def _of_algorithm(name: str) -> list[str]:
    any_advice = bwk.Optimum(bwk.Bernoulli([1], [1], 1, 1), 1.0, np.eye(2)[0], np.ones(1), 1)
    keys = parameters(bwk.ALGORITHMS[name].build(any_advice))
    return _with_advice(keys, "mixture" in keys)


class Plan:
    """Attributes:
    takers: the instances and the policies that get the parameter that varies.
    advised: the policies that were given a prediction.
    """

    def __init__(
        self,
        own: dict[str, Any],
        built_in: list[str],
        sources: dict[str, Any],
        parameter: str,
        grid: list[Any],
        settings: Mapping[str, Any],
    ) -> None:
        self.own, self.names, self.sources, self.size = own, [*own, *built_in], sources, len(grid)
        self.takers, self.advised = list[str](), set[str]()
        # The sequences of the frontier stay as they are while π varies.
        self.frozen = frontier.SEQUENCES.keys() if parameter.rpartition(".")[2] == "pi" else set()
        values = {parameter: grid} if parameter else {}
        for name, x in settings.items():
            size = name.rpartition(".")[2] in SIZES  # elsewhere, a callable may be a learner
            follows = callable(x) if size else inspect.isfunction(x) and len(signature(x)) == 1
            values[name] = list(map(x, grid)) if follows else [x]
        keys = {name.rpartition(".")[2] for name in values} - {"prediction"}
        of_instances = {
            id: ["horizon"]
            if id in self.frozen
            else list(dict.fromkeys([*SIZES, *(signature(x) if callable(x) else ())]))
            for id, x in sources.items()
        }
        of_own = {
            name: _with_advice(
                parameters(x, keys), own_entry(x, None, dict.fromkeys(keys & {*parameters(x, keys)})).advised
            )
            for name, x in own.items()
        }
        self.keys = of_own | (of_ours := {name: _of_algorithm(name) for name in built_in})
        self.inputs: dict[str, dict[str, list[Any]]] = {id: {} for id in sources}
        self.players: dict[str, dict[str, list[Any]]] = {name: {} for name in self.names}
        for name in sorted(values, key=lambda name: (name == parameter, "." in name)):  # the last one wins
            inputs, players = route(name, of_instances, of_own, of_ours)
            for given in (*map(self.inputs.__getitem__, inputs), *map(self.players.__getitem__, players)):
                given[name.rpartition(".")[2]] = values[name]
            self.takers = inputs + players if name == parameter else []

    def cells(self, id: str, job: Callable[[Any, str, bwk.Instance], Job]) -> dict[str, list[Cell]]:
        """For each policy, one for each value. Where nothing changes with the value, it is the same cell."""
        settings = []
        for given in _each(self.inputs[id]):
            try:
                settings.append(Setting.of(self.sources[id], given))
            except bwk.InputError as error:
                where = "".join(f", {key} = {value!r:.40}" for key, value in given.items())
                raise bwk.InputError(f"{id}{where}: {error}") from error
        found = {}
        for name in self.names:
            each = _each(self.players[name])
            size = max(len(each), len(settings))
            pairs = ((each[k % len(each)], settings[k % len(settings)]) for k in range(size))
            found[name] = [self._cell(name, id, *pair, job) for pair in pairs] * (self.size // size)
        return found

    def _cell(
        self, name: str, id: str, given: dict[str, Any], setting: Setting, job: Callable[..., Job]
    ) -> Cell:
        source, given = self.own.get(name), dict(given)
        own_error = source is not None and "error" in parameters(source, given)
        told = {key: given.pop(key) for key in ADVICE[: 2 - own_error] if key in given}
        if id in frontier.SEQUENCES and "prediction" in self.keys[name]:
            told = {"prediction": frontier.PREDICTION} | ({} if id in self.frozen else told)
        cell = Cell(name, id, setting, job(None, id, setting.instance))
        entry = bwk.ALGORITHMS[name] if source is None else own_entry(source, None, given)
        if entry.advised or told:
            self.advised.add(name)
            if setting.best is None and ("prediction" not in told or told.get("error")):
                cell.problems[0] = "declined", "it is advised by the benchmark, and there is none"
                return cell
        try:
            advice = setting.advice(**told)
            if told and not entry.advised:  # its prediction has a default, which gives way
                entry = own_entry(source, None, given | {"prediction": advice.mixture})
            cell.job.policy = configured(entry.build(advice), given if source is None else {})
            check_policy(cell.job.policy)
        except bwk.InputError as error:
            raise bwk.InputError(f"{name}: {error}") from error
        except Exception as error:
            cell.problems[0] = "failed", f"making it raised {type(error).__name__}: {error}"
        return cell


def _each(values: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """One dictionary for each value of the sweep, or a single one if they are all the same."""
    size = max(map(len, values.values()), default=1)
    return [{key: column[k % len(column)] for key, column in values.items()} for k in range(size)]

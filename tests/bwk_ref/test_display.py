"""Results in a terminal, a notebook and a plot."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import bwk_ref as bwk
from bwk_ref.running.plots import spend_figure

matplotlib.use("agg")
NAMES = {"arm_names": ["<b>&$x^{$", "_low\x1b[31m"], "resource_names": ["_=$\\oops$"]}
IID = bwk.Bernoulli([9, 3], [4, 1], budget=200, horizon=100, max_reward=10, max_cost=5, **NAMES)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def results():
    policy = bwk.Fixed([0.5, 0.5, 0])
    return [bwk.run(policy, IID, 0), bwk.simulate(policy, IID, 3, 0, workers=1), bwk.lp_bound(IID)]


def test_results_print_their_figures_and_keep_names_as_text():
    trace, many, best = results()
    assert f"reward   {trace.reward:g}\n" in repr(trace)
    assert f"_=$\\oops$: {trace.spent[0]:g} of 200" in repr(trace)
    assert f"{many.mean:.6g} (standard error" in repr(many)
    assert "\x1b" not in repr(best)
    assert "&lt;b&gt;&amp;$x^{$: 0.333333" in best._repr_html_()
    assert "nan" not in repr(bwk.simulate(bwk.Fixed([1, 0, 0]), IID, 1, 0))


def test_a_wide_instance_prints_only_its_largest_entries():
    costs = np.full((1, 500), 0.1)
    costs[0, 321] = 1
    text = repr(bwk.run(bwk.Fixed([1, 0]), bwk.Stochastic([[1]], [costs], 5, 10), 0))
    assert "resource 321: 5 of 5; and 492 more" in text


def test_each_result_plots_in_one_call_with_names_as_text():
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        for result, name in zip(results(), ["_=$\\oops$", "_=$\\oops$", "&lt;b&gt;&amp;$x^{$"], strict=True):
            result.plot().savefig(svg := io.StringIO(), format="svg")
            assert f">{name}</text>" in svg.getvalue()


def test_a_plot_against_a_benchmark_ends_at_the_regret():
    trace, many, best = results()
    for result, reward in ((trace, trace.reward), (many, many.mean)):
        regret, spend = (axes.lines[0].get_ydata()[-1] for axes in result.plot(best).axes)
        assert regret == pytest.approx(best.value - reward)
        assert spend == pytest.approx(np.mean(result.spent) / 200)


def test_the_benchmark_of_a_sequence_earns_when_the_sequence_pays():
    best = bwk.best_fixed(bwk.instances.phases([4, 3, 3], [[0], [2], [0]], [[0], [1], [1]], 3, max_reward=2))
    assert best.earned(np.array([0, 4, 5, 7, 10])) == pytest.approx([0, 0, 2, 6, 6])


def test_several_policies_show_their_load_on_the_budget():
    curve = bwk.Curve(np.array([10]), np.array([1.0]), np.array([[3.0, 8.0]]))
    for norm, load in ((np.inf, 0.4), (2, 0.5)):
        instance = bwk.Bernoulli([1], [[1, 1]], [10, 20], 100, norm=norm)
        figure = spend_figure({"a": curve, "b": curve}, instance)
        assert figure.series[0].y == pytest.approx([load])


def test_a_net_refund_is_no_load_on_the_budget():
    instance = bwk.Adversarial([[1]] * 4, [[-1]] * 4, budget=4, refill=1)
    curve = bwk.run(bwk.Fixed([1, 0]), instance, 0).curve(1)
    assert spend_figure({"one": curve, "other": curve}, instance).series[0].y == pytest.approx([-0.5])


def test_printing_loads_no_plotting_library():
    code = (
        "import sys, bwk_ref as b; t = b.run(b.Fixed([1, 0]), b.instances.cliff(5), 0); "
        "repr(t); t._repr_html_(); "
        "sys.exit('matplotlib' in sys.modules or 'proofs_check' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

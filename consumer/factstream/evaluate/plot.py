"""The precision-recall plot."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from factstream.evaluate.case_results import CaseResult
from factstream.evaluate.judgements import judgements
from factstream.evaluate.report import by_run
from factstream.evaluate.verdict_measures import precision_recall
from factstream_schemas import Label


def plot_precision_recall(results: Sequence[CaseResult], path: Path) -> None:
    """Draw one curve for each run. Its dot is the threshold that the run used."""
    figure = Figure(figsize=(10, 4.6), dpi=130, layout="constrained")
    figure.suptitle("Precision and recall as the confidence threshold falls")
    runs = {
        name: [item for result in run for item in judgements(result)]
        for name, run in by_run(results).items()
    }
    for position, label in enumerate((Label.REFUTED, Label.SUPPORTED), 1):
        axes = figure.add_subplot(1, 2, position)
        axes.set(title=label, xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        for colour, (name, judged) in enumerate(runs.items()):
            if points := precision_recall(judged, label):
                recall, precision = zip((0, points[0][1]), *points, strict=True)
                axes.plot(
                    recall,
                    precision,
                    drawstyle="steps-pre",
                    color=f"C{colour}",
                    label=f"{name}: recall {recall[-1]:.0%}, precision {precision[-1]:.0%}",
                )
                axes.plot(recall[-1], precision[-1], "o", color=f"C{colour}", clip_on=False)
        if axes.lines:
            axes.legend(loc="lower left", frameon=False)
        else:
            axes.text(0.5, 0.5, f"No {label} cases, or no {label} verdicts", ha="center")
    figure.savefig(path)

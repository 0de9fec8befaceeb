"""Draws the paper's figures for one trained method."""

from fairbench.data.base import FairDataModule
from fairbench.evaluation import views
from fairbench.methods import Autoencoder, Method
from fairbench.report import figures, plots


@plots.style()
def draw(method: Method, data: FairDataModule) -> dict[str, bytes]:
    """Each figure that the method can have, by its file name."""
    val, train = data.splits.val, data.splits.train
    drawn = {}
    if isinstance(method, Autoencoder) and method.backbone.images:
        drawn["counterfactuals.jpeg"] = figures.image_grid(views.counterfactuals(method, val))
        if method.sensitive:
            drawn["interpolation.jpeg"] = figures.image_grid(views.interpolation(method, val))
        if method.sensitive and data.splits.meta is not None:
            grid = views.null_samples(method, {"task set": train, "unbiased": val})
            drawn["null-samples.jpeg"] = figures.image_grid(grid)
    if data.biased:  # On biased rows, a classifier could read one label in place of the other.
        val, train = val.subset(slice(1, None, 2)), val.subset(slice(0, None, 2))
    codes = views.code_views(method, val, train)
    drawn["tsne.png"] = figures.code_maps(codes.maps, codes.y, codes.s)
    drawn["codes.png"] = figures.code_matrix(codes.predictive)
    return {name: plots.render(figure, name.split(".")[1]) for name, figure in drawn.items()}

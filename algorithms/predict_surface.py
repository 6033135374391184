"""Apply Model to Rasters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import learning_params, params, raster_params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class PredictSurface(Algorithm):
    """Uses a saved model to predict every cell of a map.

    Each of the model's predictors must be a band of one of the rasters, or a distance. Bands are found by name, in any
    order. A model that uses location also needs its training layer as the reference.

    The last band marks the cells that are unlike anything that the model was trained on.
    """

    ID = "predictsurface"
    TITLE = "Apply Model to Rasters"
    GROUP = "Prediction"
    TAGS = "predict, surface, raster, map, saved model, machine learning"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_file(
            self, "MODEL", "Saved model", files=params.MODEL_FILES, rare=False, help="From any algorithm that predicts."
        )
        raster_params.add_predictors(self, others_rare=False)
        params.add_layer(
            self, "REFERENCE", "Training layer", optional=True, help="For a model that uses what is around each cell."
        )
        raster_params.add_grid(self)
        learning_params.add_trust_units(self)
        params.add_no_data(self)
        raster_params.add_surface(self, "OUTPUT", optional=False, by_default=True)
        params.add_report(self)
        params.add_figures(self, N_UNFAMILIAR="Number of unfamiliar cells")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.model_file import load_model
        from .dialog.applying import map_with

        return map_with(call, load_model(call.file("MODEL") or ""))

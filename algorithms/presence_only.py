"""Presence-only Prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import params, raster_params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class PresenceOnly(Algorithm):
    """Maps where something is likely to be found, from sightings alone.

    Use it where nobody recorded the absences: of a species, of landslides, of finds. The conditions at the sightings
    are compared with those all over the study area. The result runs from 0 to 1 and ranks places; it is not the chance
    of a sighting.

    If people looked harder in some places, give the places where they looked as the background.
    """

    ID = "presenceonly"
    TITLE = "Presence-only Prediction"
    GROUP = "Prediction"
    TAGS = "maxent, species distribution, habitat suitability, niche, susceptibility, raster"

    @override
    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self, label="Sightings", help="Where it was found. Several in one cell count once.")
        raster_params.add_predictors(self, others_rare=False)
        params.add_layer(
            self, "BOUNDARY", "Study area", optional=True, help="Polygons. If not set, all that the rasters cover."
        )
        params.add_layer(
            self,
            "BACKGROUND",
            "Background points",
            optional=True,
            help="What the sightings are compared with. If not set, 10,000 points spread evenly over the study area.",
        )
        raster_params.add_grid(self)
        params.add_number(
            self,
            "FOLDS",
            "Number of blocks",
            default=5,
            low=2,
            high=100,
            whole=True,
            rare=True,
            help="Each is held out in turn.",
        )
        params.add_seed(self)
        params.add_no_data(self)
        raster_params.add_surface(self, by_default=True)
        params.add_report(self)
        params.add_model_output(self)
        params.add_extra_output(
            self, "IMPORTANCE", "Importance", help="A table of how much the AUC falls when each predictor is shuffled."
        )
        params.add_figures(
            self, AUC="Area under the ROC curve, in held-out blocks", BOYCE="Boyce index, in held-out blocks"
        )

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from .dialog.sightings import learn_from_sightings

        return learn_from_sightings(call)

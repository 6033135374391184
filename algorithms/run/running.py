"""Running an algorithm so that it either publishes all its outputs or none, and fails in one plain sentence."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import QgsCsException, QgsProcessingException

from ...core.base.errors import InputError
from ...core.base.libraries import MissingLibraryError, require
from .call import Call, Cancelled
from .destinations import find_destinations
from .environment import install_advice
from .failures import why_not_written


def run(call: Call, work: Callable[[Call], dict[str, Any]]) -> dict[str, Any]:
    """`work` stages the layers and files, and returns the other outputs."""
    call.feedback.setProgress(0)
    try:
        require("scipy", "this algorithm")
        for unopened in call.inputs.unopened:
            raise InputError(f"The layer {unopened} cannot be opened as that kind of layer. Check its path.")
        call.destinations = find_destinations(call.algorithm, call.parameters, call.context, call.inputs.origins)
        for destination in call.destinations.values():
            if destination.path:
                call.staging.check_writable(destination.path)
        if call.wants("REPORT"):
            require("matplotlib", "the report")
        figures = work(call)
        call.progress(99, 99)(0)
        outputs = call.staging.publish()
        call.feedback.setProgress(100)
        return outputs | figures
    except Cancelled:
        message = "Cancelled. Nothing was written."
    except MissingLibraryError as error:
        message = f"{error.cause} {install_advice(error.library)}"
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "There is not enough memory for this run. Use fewer features, fields or neighbours."
    except QgsCsException:
        message = "The features cannot be transformed between the layers' coordinate systems. Check each layer's CRS."
    except OSError as error:
        message = why_not_written(error, call.staging.is_disk_full())
    finally:
        call.close()
    # Raised out here, so that no traceback of the cause is chained to it.
    raise QgsProcessingException(message)

"""How each format spells the graph edits. `edits.py` decides what to change, and a writer changes it."""

from typing import Final

from protoloupe.analysis.models.network import Model
from protoloupe.analysis.models.writers.cntk import CntkWriter
from protoloupe.analysis.models.writers.coreml import CoreMlWriter
from protoloupe.analysis.models.writers.mindir import MindIrWriter
from protoloupe.analysis.models.writers.onnx import OnnxWriter
from protoloupe.analysis.models.writers.paddle import PaddleWriter
from protoloupe.analysis.models.writers.tensorflow import TensorFlowWriter
from protoloupe.analysis.models.writers.writer import ModelWriter
from protoloupe.editing.editor import Editor

_BY_ADAPTER: Final = {
    "cntk": CntkWriter,
    "coreml": CoreMlWriter,
    "mindir": MindIrWriter,
    "onnx": OnnxWriter,
    "paddle": PaddleWriter,
    "tensorflow": TensorFlowWriter,
}


def writer_for(editor: Editor, model: Model) -> ModelWriter:
    return _BY_ADAPTER.get(model.format.adapter, ModelWriter)(editor, model)

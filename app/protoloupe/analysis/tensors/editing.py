"""Changing one element of a tensor. Only its bytes change, and the lengths around them if its width does."""

from __future__ import annotations

from protoloupe.analysis.tensors.quantized import Dequantized
from protoloupe.analysis.tensors.stores import ExternalStore, TensorStore
from protoloupe.analysis.tensors.tensor import Tensor
from protoloupe.editing.commands import PatchDataFile
from protoloupe.editing.editor import Editor
from protoloupe.errors import EditError
from protoloupe.storage.rope import Rope


def set_element(editor: Editor, tensor: Tensor, position: int, text: str) -> None:
    """The tensor is one of the editor's present snapshot, and the position a flat one."""
    if not 0 <= position < tensor.size:
        raise EditError(f"the tensor has no element {position:,}")
    store, coding = store_to_edit(tensor, position + 1), tensor.coding
    skipped = position % coding.per_unit
    first = coding.units_for(position - skipped)
    old = store.read(first, first + coding.units_each)
    elements = coding.decode(old).copy()
    before = tensor.element.text(elements[skipped])
    elements[skipped] = tensor.element.parse(text)[0]
    if tensor.element.text(elements[skipped]) == before:
        return
    units = coding.encode(elements)
    if isinstance(store, ExternalStore):
        splices = store.splices_at(first, units.tobytes())
        editor.run(store.node, PatchDataFile(store.extent.name, splices, 1))
        return
    if store.is_bytes:
        editor.patch_payload(store.node, first, Rope(units.tobytes()))
        return
    with editor.transaction(f"Set {store.node.label}"):
        for at in range(len(units)):
            if units[at].tobytes() != old[at].tobytes():
                editor.set(store.node.rows()[first + at], str(units[at]))


def store_to_edit(tensor: Tensor, stop: int) -> TensorStore:
    """Raises EditError unless each element before `stop` has bytes of its own."""
    if isinstance(tensor, Dequantized):
        raise EditError("dequantized values are not stored: change the quantized ones, or their scale")
    if not tensor.store:
        raise EditError(tensor.problem or "this tensor stores no values, so there are none to change")
    if tensor.stored < tensor.size and stop >= tensor.stored:
        last = f"{tensor.store.node.path}[{tensor.store.count - 1}]"
        raise EditError(f"one stored value fills the rest of this tensor: to change them all, set {last}")
    return tensor.store

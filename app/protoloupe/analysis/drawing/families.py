"""The families of operators, which give a card its colour. The words of an operator's name decide, in any format."""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache
from typing import Final


class Family(Enum):
    """What a card is for. Its value is its colour, which carries white text in the light and the dark theme."""

    LAYER = "#35609c"
    ACTIVATION = "#a2452f"
    POOLING = "#2f7549"
    NORMALIZATION = "#22707a"
    SHAPE = "#7a6444"
    QUANTIZATION = "#8a4a86"
    CONTROL = "#5f51a8"
    LOSS = "#9a6412"
    DATA = "#6c7480"
    OTHER = "#454c57"
    TERMINAL = "#e2e6ec"  # an input or output of the graph. This and the next are drawn in the theme's own colours
    MISSING = "#c4262e"


# The first family with a word of the name wins, so QLinearConv is a layer and SoftmaxWithLoss a loss.
_WORDS: Final = {
    Family.LOSS: "loss entropy accuracy error ndcg",
    Family.POOLING: "pool pooling unpooling maxpool avgpool",
    Family.QUANTIZATION: "quantize dequantize requantize quant",
    Family.LAYER: "conv convolution deconvolution gemm matmul fc dense linear innerproduct lstm gru rnn recurrent"
    " attention embedding einsum times",
    Family.NORMALIZATION: "norm normalization normalize batchnorm bn lrn mvn dropout",
    Family.ACTIVATION: "relu prelu elu selu gelu celu silu swish mish sigmoid tanh softmax softplus softsign hardmax"
    " activation clip erf",
    Family.CONTROL: "if loop while scan switch merge enter exit iteration call block branch cond depend past future",
    Family.DATA: "const constant variable var placeholder fill data input parameter",
    Family.SHAPE: "shape reshape flatten squeeze unsqueeze expand transpose permute concat splice split slice gather"
    " scatter pack unpack stack tile pad padding crop resize upsample cast identity tuple",
}
_FAMILY_WORDS: Final = {family: frozenset(words.split()) for family, words in _WORDS.items()}
_EXCEPTIONS: Final = {"elementtimes": Family.OTHER}
_WORD: Final = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=1024)
def family_of(operator: str) -> Family:
    words = [word.lower() for word in _WORD.findall(operator)]
    found = {*words, *map(str.__add__, words, words[1:])}  # ReLU and MatMul are each one word
    usual = next((family for family, known in _FAMILY_WORDS.items() if found & known), Family.OTHER)
    return _EXCEPTIONS.get("".join(words), usual)

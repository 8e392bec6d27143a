"""WavLM and wav2vec2, which is WavLM without the position bias, from transformers' names."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx

from earmark.features import Floats
from earmark_export.layers import Convolution, Tensors
from earmark_export.long_convolution import convolve_by_spectra
from earmark_export.towers.waveform_stem import WaveformStem
from earmark_export.transformer import Block, BlockNames, mean_token, weighted_mean
from earmark_quantize.graph import Graph, Value

NAMES = BlockNames(
    "attention.q_proj", "attention.k_proj", "attention.v_proj", "attention.out_proj", "layer_norm",
    "feed_forward.intermediate_dense", "feed_forward.output_dense", "final_layer_norm",
)  # fmt: skip


class WavLM:
    def __init__(self, tensors: Tensors, config: Any, standardise: bool, layer_weights: Floats | None = None) -> None:
        """With `layer_weights`, the embedding is a weighted mean over the layers too."""
        self.tensors, self.config, self.layer_weights = tensors, config, layer_weights
        self.stem = WaveformStem(tensors, config, standardise)

    def graph(self, as_products: bool = False) -> onnx.ModelProto:
        graph, config = Graph(), self.config
        heard = self.stem(graph.input("features", ["batch", "samples"]), as_products)
        projection = self.tensors.under("feature_projection")
        tokens = projection.linear("projection")(projection.norm("layer_norm", config.layer_norm_eps)(heard))
        positions = self._position_convolution()
        tokens = tokens + graph.Gelu(convolve_by_spectra(positions, tokens) if as_products else positions(tokens))

        pre_norm, norm = config.do_stable_layer_norm, self.tensors.norm("encoder.layer_norm", config.layer_norm_eps)
        layers = self.tensors.numbered("encoder.layers")
        by_distance = self._position_bias(tokens, layers[0]) if config.model_type == "wavlm" else None
        states = [tokens if pre_norm else norm(tokens)]
        for layer in layers:
            block = Block.read(layer, NAMES, config.num_attention_heads, config.layer_norm_eps, pre_norm)
            states.append(block(states[-1], partial(self._gated, by_distance, layer) if by_distance else None))
        if pre_norm:
            states[-1] = norm(states[-1])
        mean = mean_token(states[-1]) if self.layer_weights is None else weighted_mean(states, self.layer_weights)
        graph.output("embedding", mean, ["batch", config.hidden_size])
        return graph.model()

    def _position_convolution(self) -> Convolution:
        layer = self.tensors.under("encoder.pos_conv_embed.conv")
        length, direction = (layer[f"parametrizations.weight.original{index}"] for index in (0, 1))
        weight = direction * length / np.linalg.norm(direction, axis=(0, 1), keepdims=True)
        width = weight.shape[2]
        plain = Convolution(weight, layer["bias"], groups=self.config.num_conv_pos_embedding_groups)
        return replace(plain, padding=(width // 2, (width - 1) // 2))

    def _position_bias(self, tokens: Value, first_layer: Tensors) -> Value:
        """[heads, tokens, tokens], looked up by how far each key is from each query."""
        graph, reach, half = tokens.graph, self.config.max_bucket_distance, self.config.num_buckets // 2
        offsets = np.arange(-reach, reach + 1)
        distance, exact = np.abs(offsets), half // 2
        spread = np.log(np.maximum(distance, 1).astype(np.float32) / exact) / np.float32(np.log(reach / exact))
        far = np.minimum((exact + spread * (half - exact)).astype(int), half - 1)
        buckets = np.where(distance < exact, distance, far) + half * (offsets > 0)
        table = first_layer["attention.rel_attn_embed.weight"][buckets].T
        places = graph.Range(0, graph.Squeeze(tokens.size(1)), 1)
        return graph.Gather(table, graph.Clip(places - graph.Unsqueeze(places, [1]) + reach, 0, 2 * reach), axis=1)

    def _gated(self, by_distance: Value, layer: Tensors, tokens: Value) -> Value:
        graph, heads = tokens.graph, self.config.num_attention_heads
        linear = layer.linear("attention.gru_rel_pos_linear")
        # Each of the two gates is the sum of four outputs.
        weight, bias = linear.weight.reshape(-1, 2, 4).sum(axis=2), linear.bias.reshape(2, 4).sum(axis=1)
        gates = graph.Sigmoid(tokens.reshape(0, 0, heads, -1) @ weight + bias).transpose(0, 2, 1, 3)
        gate = gates.slice(3, 0, 1) * (gates.slice(3, 1) * layer["attention.gru_rel_pos_const"] - 1.0) + 2.0
        return gate * by_distance

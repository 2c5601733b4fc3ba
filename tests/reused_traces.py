"""Tracing a network takes seconds, and the tests train the same few over and over.

So each design is traced once, and later networks put their own weights into its graph.
`to_onnx` still checks every graph against its own network.
"""


def once_for_each_design(trace):
    import onnx_ir as ir

    graphs = {}

    def reusing(network, example, free_axes):
        weights = dict(network.named_parameters()) | dict(network.named_buffers())
        settings = [
            (type(layer), {key: value for key, value in vars(layer).items() if key[0] != "_"})
            for layer in network.modules()
        ]
        shapes = {name: part.shape for name, part in (weights | example).items()}
        if (design := repr((settings, shapes, free_axes))) not in graphs:
            graphs[design] = ir.to_proto(trace(network, example, free_axes))
        model = ir.from_proto(graphs[design])
        for name in weights.keys() & model.graph.initializers.keys():
            values = weights[name].detach().numpy()
            model.graph.initializers[name].const_value = ir.tensor(values, name=name)
        return model

    return reusing

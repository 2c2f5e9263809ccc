"""CPU tensors run on the emulator. With a GPU, the same tests run there too."""

import unittest

import torch

from @CRATE@ import saxpy


class OnTheEmulator(unittest.TestCase):
    device = "cpu"

    def tensors(self):
        x = torch.arange(1000.0, device=self.device)
        return x, torch.ones_like(x)

    def test_it_writes_in_place(self):
        x, y = self.tensors()
        saxpy(2.0, x[:500], y[500:])
        saxpy(2.0, x[:0], y[:0])
        self.assertTrue(torch.equal(y, torch.cat([torch.ones_like(x[:500]), 2 * x[:500] + 1])))

    def test_pytorch_accepts_it_as_an_operator(self):
        torch.library.opcheck(saxpy, (2.0, *self.tensors()))

    def test_it_compiles_into_one_graph(self):
        def twice(x):
            y = x + 1
            saxpy(2.0, x, y)
            return y * 2

        x, _ = self.tensors()
        backend = "inductor" if x.is_cuda else "aot_eager"
        self.assertTrue(torch.equal(torch.compile(twice, fullgraph=True, backend=backend)(x), 6 * x + 2))

    def test_wrong_arguments_are_refused(self):
        x, y = self.tensors()
        for arguments, words in [
            ((x.double(), y), "`x` is torch.float64, and must be torch.float32"),
            ((x[:500], y[::2]), "`y` must be contiguous"),
            ((y[:500], y[499:999]), "`x` and `y` overlap"),
            ((x[:5], y), "`x` is .5., and `y` is .1000."),
        ]:
            with self.assertRaisesRegex(Exception, words):
                saxpy(2.0, *arguments)
        self.assertTrue(torch.equal(y, torch.ones_like(y)))


class OnAGpu(OnTheEmulator if torch.cuda.is_available() else object):
    device = "cuda"

    def test_devices_cannot_be_mixed(self):
        x, y = self.tensors()
        with self.assertRaisesRegex(ValueError, "`y` is on cuda:0, and `x` on cpu"):
            saxpy(2.0, x.cpu(), y)

    def test_a_cuda_graph_captures_it(self):
        x, y = self.tensors()
        saxpy(1.0, x, y)  # The first call loads the kernels, which a capture forbids.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            saxpy(1.0, x, y)
        graph.replay()
        graph.replay()
        self.assertTrue(torch.equal(y, 3 * x + 1))

"""Compile exp(x + y) with TVM, into the shared library that is named on the command line."""

import sys

import tvm
from tvm import te

x = te.placeholder((10, 5), name="x")
y = te.placeholder((1, 5), name="y")
out = te.compute((10, 5), lambda row, column: te.exp(x[row, column] + y[0, column]), name="out")
function = te.create_prim_func([x, y, out]).with_attr("global_symbol", "exp_add")

if __name__ == "__main__":
    tvm.compile(function, target="llvm").export_library(sys.argv[1])

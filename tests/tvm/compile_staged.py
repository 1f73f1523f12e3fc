"""Compile a kernel that needs scratch memory and threads from its runtime."""

import sys

import tvm
from tvm import te

x = te.placeholder((100, 64), name="x")
shifted = te.compute((100, 64), lambda i, j: x[i, j] + 1, name="shifted")
out = te.compute((100, 64), lambda i, j: shifted[i, j] * shifted[99 - i, j], name="out")
schedule = tvm.s_tir.Schedule(te.create_prim_func([x, out]).with_attr("global_symbol", "staged"))
rows, columns = schedule.get_loops(schedule.get_sblock("out"))
schedule.parallel(rows)
schedule.vectorize(columns)
tvm.compile(schedule.mod, target="llvm").export_library(sys.argv[1])

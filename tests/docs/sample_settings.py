"""How each fenced block of the manual is checked: by page, then by some text that only it has.

Every sample starts in a folder with the stand-ins of test_samples.py and model.py.
"""

import shlex

from manual import read
from sample_kinds import Android, C, Cpp, File, NotRun, Output, Python, Shell

PTE = "tests/fixtures/pte"
DIGITS = "examples/digits/digits.ptl"
BACKEND_DEMO = {"model.pte": f"{PTE}/delegate.pte"}  # (a + b) * scale, with the sum delegated.

PY_CLASSIFIER = "import torch\nfrom model import classifier\nmodel = classifier()"
PY_LOADS = (
    "import litevm, numpy\nassert litevm.load('model.ptl')(numpy.load('input.npy'))[0, 7] > 90"
)
PY_DIGITS = f"import litevm, numpy as np\nmodel = litevm.load('{DIGITS}')"
PY_HOT_DEVICE = """
import litevm, numpy
class Hot:
    def init(self, spec): pass
    def execute(self, *call): raise OSError("the device is too hot")
for name in ("first", "second"): litevm.register_delegate(name, Hot())
try: litevm.load("chain.pte", data="chain.ptd")(numpy.ones(2, numpy.float32))
except litevm.Error as error: print(error.message)
"""

CPP_PIXELS = "static float pixels[3 * 224 * 224];"
CPP_MODEL = 'litevm::Module model = litevm::load("model.ptl");'
CPP_IMAGE = "auto image = litevm::Tensor::from_values(std::vector<float>(48), {1, 3, 4, 4});"
LIBTORCH = "$(pkg-config --cflags --libs litevm-libtorch)"

C_HANDLES = """
    litevm_error* error = NULL;
    litevm_program* program = NULL;
    litevm_options* options = NULL;
    litevm_options_create(&options, &error);"""
C_HELPERS = """
    static litevm_value* row(float a, float b, float c) {
      const float values[] = {a, b, c};
      const int64_t shape[] = {1, 3};
      litevm_value* tensor = NULL;
      litevm_tensor_from_copy(values, sizeof values, LITEVM_DTYPE_FLOAT32, shape, 2, &tensor, NULL);
      return tensor;
    }
    static void print_row(const litevm_value* tensor) {
      float values[3];
      assert(!litevm_tensor_copy_to(tensor, LITEVM_DTYPE_FLOAT32, values, sizeof values, NULL));
      printf("%g %g %g", values[0], values[1], values[2]);
    }
    static void run(const char* path, litevm_options* options, size_t count) {
      litevm_value *inputs[] = {row(1, 2, 3), row(4, 5, 6), row(10, 10, 10)}, *output = NULL;
      litevm_program* program = NULL;
      litevm_module* module = NULL;
      assert(!litevm_program_load_file(path, options, &program, NULL));
      assert(!litevm_module_create(program, NULL, &module, NULL));
      assert(!litevm_module_forward(module, inputs, count, &output, NULL));
      print_row(output);
    }"""


def run_by(parts):
    return NotRun(f"takes minutes, and `.ci/full {parts}` does the same")


def expected(example):
    return read(f"examples/{example}/expected.txt")


SETTINGS = {
    "README.md": {
        "scripts/demo": run_by("fresh-user"),
        "lite_run model.ptl": Shell(),
        "torch.jit.script": Python(
            before=f"{PY_CLASSIFIER}\nopen('model.ptl', 'w')", after=PY_LOADS
        ),
        "import litevm": Python(
            before="import numpy\nimage = numpy.load('input.npy')", after="assert scores[0, 7] > 90"
        ),
        "litevm::load": Cpp(before=CPP_PIXELS, after="assert(scores[7] > 90);"),
    },
    "CONTRIBUTING.md": {".ci/run": NotRun("runs this test")},
    "docs/add-an-operator.md": {
        "first_half": Cpp(
            flags='-I"$CHECKOUT" -I$PREFIX/include build/release/lib/liblitevm_static.a -lfmt',
            after="""
                const auto whole = litevm::Tensor::from_values<float>({1, 2, 3, 4}, {4});
                const auto half = litevm::first_half(whole, 0).to_vector<float>();
                assert((half == std::vector<float>{1, 2}));""",
        ),
        "check_samples.py": run_by("unit operators"),
    },
    "docs/architecture.md": {"serializer/": NotRun("a diagram")},
    "docs/arm.md": {
        "scripts/arm-sysroot": run_by("arm"),
        ".ci/arm": run_by("arm"),
        "arm-tiles.py": run_by("arm"),
    },
    "docs/backends.md": {
        "lite_tool tune": Shell(),
        "choose_backend": Python(prints="native ...'threads': 1..."),
        "litevm-tuning": File(
            "tuning.json",
            f"lite_tool tune {DIGITS} randn:1x1x8x8 --threads 1 --out tuning.json\n"
            "grep -q net.pte tuning.json",
        ),
    },
    "docs/building.md": {
        "cmake --install": run_by("package"),
        "find_package": File(
            "CMakeLists.txt",
            f"cmake -B built >/dev/null\ncmake --build built >/dev/null\nbuilt/app {DIGITS}",
            before="cmake_minimum_required(VERSION 3.25)\nproject(app C)\n"
            "add_executable(app examples/c/classify.c)",
            prints=expected("c"),
        ),
        "pkg-config": Shell(
            files={"app.cpp": "examples/digits/classify.cpp", "app.c": "examples/c/classify.c"},
            after=f"LD_LIBRARY_PATH=$PREFIX/lib ./a.out {DIGITS}",
            prints=expected("c"),
        ),
        "ANDROID_NDK_HOME": NotRun("needs the NDK"),
        "scripts/xcframework": NotRun("needs Xcode"),
    },
    "docs/c-api.md": {
        "litevm_module_forward": C(after="assert(scores[7] > 90);", prints=""),
        "AAsset": C(
            definitions="""
                static int AAsset_openFileDescriptor64(char* path, off64_t* start, off64_t* size) {
                  const int descriptor = open(path, O_RDONLY);
                  *start = 0;
                  *size = lseek(descriptor, 0, SEEK_END);
                  return descriptor;
                }""",
            before=C_HANDLES + 'char* asset = "model.ptl";',
            after="assert(status == LITEVM_OK);",
        ),
        "litevm_options_add_data_file": C(before=C_HANDLES, after="assert(program && !error);"),
        "aten::softmax.int": C(
            definitions=C_HELPERS,
            before=C_HANDLES
            + """
                litevm_value *scores = row(0, 0, -1000), *minus_one = NULL, *chances = NULL;
                litevm_value_from_int(-1, &minus_one, &error);""",
            after="print_row(chances);",
            prints="0.5 0.5 0",
        ),
        "litevm_options_add_operator": C(
            files={"scaling.ptl": "tests/fixtures/c/custom.ptl"},
            definitions=C_HELPERS,
            before=C_HANDLES
            + """
                litevm_options_add_operator(options, "app::split(str text) -> (str, int[])", scale,
                                            NULL, NULL, &error);
                litevm_options_add_operator(options, "app::fill(Tensor(a!) x) -> ()", scale,
                                            NULL, NULL, &error);""",
            after='run("scaling.ptl", options, 1);',
            prints="4 7 10",
        ),
        "litevm_register_delegate": C(
            files=BACKEND_DEMO,
            definitions=C_HELPERS
            + """
                static litevm_status init(
                    void* user_data, const litevm_value* payload, const litevm_value* specs,
                    const litevm_delegate_data* data, void** state, litevm_error** error) {
                  return LITEVM_OK;
                }
                static void destroy(void* user_data, void* state) {}""",
            before=C_HANDLES,
            after='run("model.pte", NULL, 3);',
            prints="50 70 90",
        ),
        "OpaquePointer": NotRun("needs Swift"),
    },
    "docs/command-line.md": {
        "lite_tool info": Shell(prints="class ... 7 ...format ... ptl-zip..."),
        "[OPTIONS]": NotRun("a synopsis"),
        "photo.jpg": Shell(),
        "--dump-operators": Shell(after="test -s dump.npz"),
        "register_forward_hook": Python(
            before=f"{PY_CLASSIFIER}\nimport os\n"
            "os.system('lite_run model.ptl input.npy --no-optimize --dump-operators dump.npz')",
            prints="...0000/stem.conv/aten::conv2d .../head/aten::linear ...",
        ),
        "--profile": Shell(after="test -s trace.json"),
    },
    "docs/delegates.md": {
        "class Adder": Python(
            files=BACKEND_DEMO,
            before="import litevm, numpy",
            after="print(model(*numpy.float32([[[1, 2, 3]], [[4, 5, 6]], [[10, 10, 10]]])))",
            prints="[[50. 70. 90.]]",
        ),
        "the device is too hot": Output(
            f"lite_tool verify vendor.pte; scripts/torch-python -c {shlex.quote(PY_HOT_DEVICE)}",
            files={
                name: f"tests/fixtures/delegates/{name}"
                for name in ("vendor.pte", "chain.pte", "chain.ptd")
            },
        ),
    },
    "docs/embedding.md": {
        "Program::load": Cpp(before=CPP_PIXELS, after="assert(values[7] == 1);"),
        "Cancellation": Cpp(before=CPP_MODEL + CPP_IMAGE),
    },
    "docs/errors.md": {
        "Module hierarchy": Output("lite_run gated.ptl randn:1x3 randn:1x10"),
        "in module stem.conv": Output("lite_run no_records.ptl randn:1x2x5x5"),
        "aten::index_select": Output(
            "lite_run lookup.pte '[3, 0]'", files={"lookup.pte": f"{PTE}/lookup.pte"}
        ),
        "outside its bound": Output(
            "lite_run dynamic.pte randn:9x3; lite_run scalars.pte randn: 4 0.5 true",
            files={name: f"{PTE}/{name}" for name in ("dynamic.pte", "scalars.pte")},
        ),
    },
    "docs/executorch.md": {
        "lite_tool info": Shell(),
        "external_data": Cpp(after=CPP_IMAGE + "model.forward({image});"),
    },
    "docs/formats.md": {
        "lite_tool convert": Shell(after="lite_tool info small.ptl", prints="...ptl-flatbuffer..."),
        "litevm::convert": Cpp(
            before='litevm::Module module = litevm::load("model.ptl");',
            after="""
                litevm::load("small.ptl");
                assert(litevm::Program::load("checkpoint.ptl").extra_file("step") == "1200");""",
        ),
    },
    "docs/instruction-set.md": {
        "method forward": Output("lite_tool disasm --optimized flagged.ptl forward")
    },
    "docs/java.md": {
        "TensorImageUtils": Android(
            before="Bitmap bitmap = new Bitmap(4, 4, new int[16]);", after="assert scores[7] > 90;"
        ),
        "loadModuleFromAssets": Android(
            before='String modelPath = "model.pte", weightsPath = "weights.ptd";'
        ),
        "gradle": NotRun("needs Gradle, the Android SDK and the NDK"),
    },
    "docs/kernel-libraries.md": {
        "VMModule": Python(after="assert torch.jit.load('digits.pt')([torch.zeros(1, 1, 8, 8)])")
    },
    "docs/libtorch.md": {
        "_load_for_mobile": Cpp(
            flags=LIBTORCH,
            before=CPP_PIXELS + 'const char* path = "model.ptl";',
            after="assert(scores.data_ptr<float>()[7] == 1);",
        ),
        "native()": Cpp(
            flags=LIBTORCH,
            definitions="#include <torch/script.h>",
            before='const char* path = "model.ptl"; at::Tensor x = torch::zeros({1});',
            after="assert(errors.item<float>() == 0);",
        ),
    },
    "docs/moving-from-pytorch-mobile.md": {
        "lite_tool verify": Shell(prints="model.ptl: ok"),
        "torch.jit.load": Python(before="import torch\nopen('model.ptl', 'w')", after=PY_LOADS),
        "-implementation": NotRun("needs Gradle"),
        "allprojects": NotRun("needs Gradle"),
    },
    "docs/operator-table.md": {
        "operator_table.py": Shell(
            files={"scripts/operator_table.py": "scripts/operator_table.py"}, before="mkdir docs"
        )
    },
    "docs/operators.md": {
        "correct_gamma": Cpp(
            files={"brighten.ptl": "examples/custom_operator/brighten.ptl"},
            definitions="""
                litevm::Tensor correct_gamma(const litevm::Tensor& image, double) {
                  return image;
                }""",
            after=CPP_IMAGE + "model.forward({image});",
        )
    },
    "docs/performance.md": {"scripts/benchmark": run_by("benchmarks")},
    "docs/python.md": {
        "pip install": run_by("package"),
        "probabilities": Python(prints="7"),
        "report_nan": Python(before=PY_DIGITS),
        "model.profile": Python(before=PY_DIGITS, prints="...aten::conv2d..."),
        "litevm.torch": Python(),
        "litevm.runtime": Python(
            files={f"{PTE}/add.pte": f"{PTE}/add.pte"},
            after="assert (total == 2).all()",
        ),
    },
    "docs/selective-builds.md": {
        "lite_tool ops": Shell(
            files=dict.fromkeys(("detector.ptl", "classifier.ptl", "newer_detector.ptl"), DIGITS),
            without={"cmake": run_by("selective").reason},
            prints="newer_detector.ptl: ok",
        ),
        "list_version": File(
            "ops.yaml",
            "lite_tool ops --builtin --ops ops.yaml --format text",
            prints="...aten::add.Tensor...aten::conv2d...",
        ),
    },
    "docs/testing.md": {
        "check_samples.py": run_by("operators"),
        "check_programs.py": run_by("conformance"),
        "make_zoo.py": run_by("conformance"),
        "make_cases.py": run_by("executorch"),
        "scripts/fuzz": run_by("fuzz"),
    },
    "docs/xnnpack.md": {
        "lite_tool disasm": Shell(
            files={"model.pte": f"{PTE}/net_xnnpack.pte"}, prints="...aten::conv2d..."
        )
    },
    "examples/c/README.md": {
        "classify_in_c": Shell(before="cd examples/c", prints="..." + expected("c"))
    },
    "examples/custom_operator/README.md": {
        "brighten": Shell(
            after="build/release/bin/brighten examples/custom_operator/brighten.ptl",
            prints=f"{expected('custom_operator')}...{expected('custom_operator')}",
        )
    },
    "examples/delegate/README.md": {
        "calculate": Shell(
            after="build/release/bin/calculate examples/delegate/calculate.pte",
            prints=f"{expected('delegate')}...{expected('delegate')}",
        )
    },
    "examples/digits/README.md": {
        "classify_digit": Shell(
            before='python() { scripts/torch-python "$@"; }',
            prints=f"class ... 7 ...seven (...%)\n{expected('digits')}",
        )
    },
    "examples/java/README.md": {
        "javac": Shell(before="cd examples/java", prints="..." + expected("java"))
    },
    "examples/kernels/README.md": {
        "compile_kernels.py": Shell(
            without={".venv/bin/pip": "`.ci/full docs` has installed TVM"},
            prints="...[10, 5]...",
        )
    },
    "examples/libtorch/README.md": {
        "classify_with_libtorch": Shell(prints="..." + expected("libtorch"))
    },
    "examples/resnet18/README.md": {"classify_photo.py": NotRun("downloads the weights")},
}

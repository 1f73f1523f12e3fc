"""The ways to check a fenced block. Each has what a sample of its kind may take for granted."""

import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field

from manual import ROOT


def bash(script, folder):
    """What a script prints, on either stream. It must succeed."""
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, f"{script}\nfailed with:\n{done.stdout}"
    return done.stdout


def assert_matches(output, expected):
    """An ellipsis in `expected` stands for any text."""
    pattern = ".*".join(map(re.escape, re.split(r"\.\.\.|…", expected.strip())))
    assert re.fullmatch(pattern, output.strip(), re.DOTALL), (
        f"expected:\n{expected}\ngot:\n{output}"
    )


@dataclass
class NotRun:
    reason: str


@dataclass(kw_only=True)
class Sample:
    # More stand-ins, or other ones: each one's name, and its path in the checkout.
    files: dict[str, str] = field(default_factory=dict)
    # Code in the sample's language, to go round it.
    before: str = ""
    after: str = ""
    prints: str = "..."

    def check(self, text, folder):
        for name, source in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / source, folder / name)
        self.compare(bash(self.prepare(text, folder), folder), text)

    def prepare(self, text, folder):
        """Writes the sample into the folder, and returns the script that runs it."""
        raise NotImplementedError

    def compare(self, output, text):
        assert_matches(output, self.prints)

    def surround(self, text):
        return f"{self.before}\n{text}\n{self.after}\n"


@dataclass
class Shell(Sample):
    # Commands to leave out, by how they begin, each with its reason.
    without: dict[str, str] = field(default_factory=dict)

    def prepare(self, text, folder):
        for start in self.without:
            text, count = re.subn(rf"^{re.escape(start)}.*", "", text, flags=re.MULTILINE)
            assert count == 1, f"{count} commands begin with {start}"
        return self.surround(text.replace("/opt/litevm", "$PREFIX"))


@dataclass
class Output(Sample):
    """The block is what this script prints, less "error: " and the folders of source files."""

    script: str

    def prepare(self, text, folder):
        return f"set +e\n{self.script}\ntrue"

    def compare(self, output, text):
        output = re.sub(r'(?<=File ")/\S*/', "", output)
        assert_matches(re.sub(r"^error: ", "", output, flags=re.MULTILINE), text)


@dataclass
class File(Sample):
    """The block is a file that this script reads."""

    name: str
    script: str

    def prepare(self, text, folder):
        (folder / self.name).write_text(self.surround(text))
        return self.script


class Python(Sample):
    def prepare(self, text, folder):
        (folder / "sample.py").write_text(self.surround(text))
        return "scripts/torch-python -W ignore::DeprecationWarning sample.py"


@dataclass
class Native(Sample):
    """Includes and definitions stay at file scope, and the statements after them become main()."""

    definitions: str = ""
    flags: str = "$(pkg-config --cflags --libs litevm)"

    def prepare(self, text, folder):
        top, statements = re.fullmatch(
            r"(.*^(?:#include|\})[^\n]*\n)?(.*)", text, re.M | re.S
        ).groups("")
        source = f"{top}\n{self.definitions}\nint main(void) {{\n{self.surround(statements)}}}\n"
        (folder / self.SOURCE).write_text(self.HEADERS + source)
        warnings = "-Wall -Wextra -Werror -Wno-unused -Wno-unused-parameter"
        warnings += " -Wno-missing-field-initializers"
        command = f"{self.COMPILER} {warnings} {self.SOURCE} {self.flags} -Wl,-rpath,$PREFIX/lib"
        return f"{command}\n./a.out"


class C(Native):
    SOURCE = "sample.c"
    COMPILER = "cc -std=c99 -D_GNU_SOURCE"
    HEADERS = "".join(
        f"#include <{name}.h>\n" for name in ("assert", "fcntl", "stdio", "unistd", "litevm/c_api")
    )


class Cpp(Native):
    SOURCE = "sample.cpp"
    COMPILER = "c++ -std=c++20"
    HEADERS = "#include <cassert>\n#include <litevm/litevm.h>\n"


class Android(Sample):
    """Runs on the Android sources, over the Java tests' stand-ins for the framework."""

    SOURCES = (
        "bindings/java/src/main/java",
        "bindings/java/src/android/java",
        "tests/bindings/java/android_doubles",
    )
    ACTIVITY = """
        import android.content.res.AssetManager;
        import android.graphics.Bitmap;
        import java.io.File;
        import org.pytorch.*;
        import org.pytorch.Module;
        import org.pytorch.torchvision.TensorImageUtils;

        class Activity {
          static AssetManager getAssets() {
            AssetManager assets = new AssetManager();
            for (File file : new File(".").listFiles()) {
              assets.addStored(file.getName(), file, 0, file.length());
            }
            return assets;
          }

          public static void main(String[] args) { %s }
        }"""

    def prepare(self, text, folder):
        (folder / "Activity.java").write_text(self.ACTIVITY % self.surround(text))
        sources = shlex.quote(":".join(str(ROOT / path) for path in self.SOURCES))
        return (
            f"javac -encoding UTF-8 -sourcepath {sources} -d classes Activity.java\n"
            "java -enableassertions --add-opens java.base/java.io=ALL-UNNAMED"
            " -cp classes -Djava.library.path=$PREFIX/lib Activity"
        )

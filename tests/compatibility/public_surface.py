"""Lists what programs may rely on, a declaration a line. Run this to add to surface.txt."""

import ast
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("LITEVM_BUILD_DIR", ROOT / "build/release")).resolve() / "bin"
PINNED = Path(__file__).with_name("surface.txt")

STRING = r"\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])'"
UNSEEN = re.compile(rf"({STRING})|//[^\n]*|/\*.*?\*/|^\s*#(?:\\\n|[^\n])*", re.S | re.M)
TOKEN = re.compile(rf"{STRING}|\b(?:public|protected|private):|[{{}}();]|\w+|\s+|.")
SCOPE = re.compile(
    r"(?:template <[^{]*> |public |static |final |abstract |typedef )*"
    r"(enum class|enum|namespace|class|struct|interface|extern)\b ?(?:LITEVM_API )?([\w:]*)[^()]*"
)
# Those two classes of glue hold the methods of torch::jit::Module and Method.
INTERNAL_SCOPE = re.compile(r"detail|glue(?!/(Module|Method)$)")
INTERNAL = re.compile(r"^(friend|namespace|,) |detail::|native_type|from_native")
# Classes whose instances only litevm makes.
INTERNAL_PYTHON = re.compile(
    r"^[^(]*: (_[a-z]|__module__)|_native"
    r"|\.(Method|MethodMeta|TensorInfo|Profile|LiteScriptModule): __init__"
)


def skip_block(tokens):
    """The text up to the brace that closes the one just read."""
    text, depth = "", 1
    for token in tokens:
        depth += {"{": 1, "}": -1}.get(token, 0)
        if depth == 0:
            break
        text += token
    return " ".join(text.split())


def declarations(tokens, scope="", is_open=True):
    """The declarations of C, C++ or Java up to a closing brace, without bodies or private parts."""
    text, parentheses = "", 0
    for token in tokens:
        parentheses += {"(": 1, ")": -1}.get(token, 0)
        if token in ("public:", "protected:", "private:"):
            is_open = token != "private:"
            continue
        if parentheses > 0 or token not in ("{", "}", ";"):
            text += token
            continue
        if token == "}":
            return
        head, text = " ".join(text.split()), ""
        found = [(scope, head)] if head else []
        if token == "{" and (opened := SCOPE.fullmatch(head)):
            kind, name = opened.groups()
            inner = f"{scope}/{name}"
            if kind.startswith("enum"):
                # An enumerator's value is its position, unless it has one of its own.
                cases = filter(None, map(str.strip, skip_block(tokens).split(";")[0].split(",")))
                found += [
                    (inner, f"public {case}" if "=" in case else f"public {case} #{position}")
                    for position, case in enumerate(cases)
                ]
            else:
                starts_open = kind != "class" or head.startswith("public ")
                found += declarations(tokens, inner if name else scope, starts_open)
        elif token == "{":
            skip_block(tokens)
            found = [(scope, re.sub(r"\) ?(noexcept )?: .*", ")", head))] if head else []
        if is_open:
            yield from found


def declared_in(pattern):
    for path in ROOT.glob(pattern):
        code = UNSEEN.sub(lambda match: match[1] or "", path.read_text(encoding="utf-8"))
        for scope, text in declarations(iter(TOKEN.findall(code))):
            if not INTERNAL_SCOPE.search(scope) and not INTERNAL.search(text.partition(" : ")[0]):
                yield path, scope.strip("/"), re.sub(r"^(@\w+(\([^)]*\))? )+", "", text)


def headers():
    for pattern in ("include/litevm/*.h", "bindings/libtorch/include/litevm_libtorch/*.h"):
        for _, scope, text in declared_in(pattern):
            text = re.sub(r"^public |LITEVM_(C_)?API ", "", text)
            yield f"header {scope}: {text}"


def java():
    for path, scope, text in declared_in("bindings/java/src/**/*.java"):
        if text.startswith(("public ", "protected ")):
            yield f"java {path.relative_to(ROOT).parts[3]} {scope}: {text}"


def python_members(node, scope):
    if isinstance(node, ast.FunctionDef):
        yield f"python {scope}: {node.name}({ast.unparse(node.args)})"
    elif isinstance(node, ast.AnnAssign):
        yield f"python {scope}: {ast.unparse(node.target)}"
    elif isinstance(node, ast.Assign):
        yield f"python {scope}: {ast.unparse(node)}"
    elif isinstance(node, ast.ClassDef):
        yield f"python {scope}: class {node.name}"
        for member in node.body:
            for line in python_members(member, f"{scope}.{node.name}"):
                if not INTERNAL_PYTHON.search(line):
                    yield line


def python():
    package = ROOT / "bindings/python/litevm"
    trees = {path.stem: ast.parse(path.read_bytes()).body for path in package.glob("*.py")}
    for module, scope in (
        ("__init__", "litevm"),
        ("runtime", "litevm.runtime"),
        ("torch", "litevm.torch"),
    ):
        (names,) = (n.value for n in trees[module] if ast.unparse(n).startswith("__all__ ="))
        homes = {
            alias.name: node.module.removeprefix("litevm.")
            for node in trees[module]
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for name in ast.literal_eval(names):
            (node,) = (n for n in trees[homes.get(name, module)] if getattr(n, "name", "") == name)
            yield from python_members(node, scope)


def help_of(program, *words):
    command = [BIN / program, *words, "--help"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def flags():
    listed = help_of("lite_tool").split("Subcommands:")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", listed, re.M)
    for command in (["lite_run"], ["lite_tool"], *(["lite_tool", name] for name in names)):
        for flag in re.findall(r"^  (?:-\w,)?(--[\w-]+)", help_of(*command), re.M):
            yield f"flag {' '.join(command)}: {flag}"


def surface():
    return {*headers(), *java(), *python(), *flags()}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    lines = sorted(pinned() | surface())
    PINNED.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

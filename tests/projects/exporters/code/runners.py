"""Run each kind of export on given inputs, as its user would."""

import math
import re
import runpy
import shutil
import subprocess

import numpy as np
import pytest

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-O1"]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run_python(path, inputs, known):
    return runpy.run_path(str(path))["simulate"](inputs, known)


def build_c(folder):
    sources = sorted(path.name for path in folder.glob("*.c"))
    subprocess.run([program("cc"), *STRICT, *sources, "-lm", "-o", "test"], cwd=folder, check=True)


def self_test(folder):
    return subprocess.run([folder / "test"], cwd=folder, capture_output=True).returncode


def run_octave(path, inputs, known):
    for name, values in (("inputs", inputs), ("known", known)):
        np.savetxt(path.parent / f"{name}.txt", values, "%.17g")
    script = f"printf('%.17g ', {path.stem}(load('inputs.txt'), load('known.txt'))')"
    command = [program("octave-cli"), "--norc", "--no-history", "--eval", script]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, check=True)
    return np.array(done.stdout.split(), float).reshape(len(inputs), -1)


def run_structured_text(path, inputs, known, lead):
    """No PLC is at hand, so turn the function block's few constructs back into Python."""
    text = re.sub(r"(?m)^ *//.*\n", "", path.read_text(encoding="utf-8"))
    declarations, body = text.rsplit("END_VAR", 1)
    names = {"ABS": abs, "MIN": min, "MAX": max, "EXP": math.exp, "TRUE": True}
    names["LIMIT"] = lambda low, value, high: min(max(value, low), high)
    declared = re.findall(r"(\w+) : (?:ARRAY\[(.*?)\] OF )?(\w+)(?: := ([^;]*))?;", declarations)
    assert len({name.lower() for name, *_ in declared}) == len(declared)
    for name, bounds, kind, value in declared:
        shape = [int(last) + 1 for last in re.findall(r"\.\.(\d+)", bounds)]
        values = np.reshape(eval(value), shape) if value else np.zeros(shape)
        names[name] = values.astype({"LREAL": float, "DINT": int, "BOOL": bool}[kind])[()]
    for pattern, replacement in (
        (r"FOR (\w+) := (.*) TO (.*) DO", r"for \1 in range(\2, \3 + 1):"),
        (r"END_\w+;?", ""),
        (r"IF (.*) THEN", r"if \1:"),
        ("ELSE", "else:"),
        (r"\b(NOT|OR)\b", lambda word: word[0].lower()),
        (":=", "="),
    ):
        body = re.sub(pattern, replacement, body)
    cycle, outputs, before = compile(body, path.name, "exec"), [], set(names)
    for t in range(-lead, len(inputs)):
        names["inputs"] = inputs[min(t + lead, len(inputs) - 1)]
        names["follow"], names["known"] = t < len(known), known[np.clip(t, 0, len(known) - 1)]
        exec(cycle, names)
        outputs.append(names["outputs"].copy())
    assert set(names) - before == {"__builtins__"}, "every variable must be declared"
    return np.array(outputs[lead:])

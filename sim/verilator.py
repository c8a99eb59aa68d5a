"""Compile SystemVerilog with Verilator, and run cocotb against it.

cocotb's own runner makes every signal public, which slows a large design several times, and
compiles Verilator's run-time library again for each design. Here only the named signals are
public, and the library, the headers and each design are compiled once and cached.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution, version
from pathlib import Path

import cocotb_tools.config as cocotb_config
from cocotb_tools.check_results import get_results
from find_libpython import find_libpython

from irdc.hw.cache import cached
from irdc.hw.driver.errors import IrdcError

ROOT = Path(str(distribution("verilator").locate_file("verilator")))
CXX = os.environ.get("CXX", "c++")
JOBS = min(os.cpu_count() or 1, 8)
FLAGS = (
    *("-std=c++20", "-march=native", "-w", "-DVM_VPI=1", "-DVM_TRACE=0", "-DVM_COVERAGE=0"),
    *(f"-I{ROOT / 'include'}", f"-I{ROOT / 'include' / 'vltstd'}"),
)
LIBRARY = ("", "_dpi", "_vpi", "_threads", "_timing", "_vcd_c")
HEADERS = ("", "_dpi", "_vpi", "_syms", "_timing")
SMALL_DESIGN_BYTES = 400_000  # Of generated C++. Less than this is quickest as one file.


class SimulationError(IrdcError):
    """A design did not compile, or its bench failed."""


def _call(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, "VERILATOR_ROOT": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise SimulationError(f"{Path(command[0]).name} failed:\n{done.stdout[-4000:]}")
    return done.stdout


def verilate(*arguments: str | Path) -> str:
    return _call(ROOT / "bin" / "verilator_bin", *arguments)


def _includes(target: Path, files: Sequence[str | Path]) -> Path:
    target.write_text("".join(f'#include "{file}"\n' for file in files))
    return target


def _compile(jobs: Sequence[Sequence[str | Path]], folder: Path) -> None:
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(lambda job: _call(CXX, *FLAGS, *job, cwd=folder), jobs))


def _toolchain() -> list[str]:
    """What compiled code depends on, this processor's instruction set included."""
    if not shutil.which(CXX):
        raise SimulationError(f"simulation needs a C++ compiler, and {CXX} is not on the path")
    target = _call(CXX, *FLAGS, "-dM", "-E", "-x", "c++", os.devnull)
    return [target, version("verilator"), version("cocotb"), str(cocotb_config.libs_dir)]


def _make_runtime(folder: Path) -> None:
    library = _includes(folder / "runtime.cpp", [f"verilated{part}.cpp" for part in LIBRARY])
    header = _includes(folder / "runtime.h", [f"verilated{part}.h" for part in HEADERS])
    _compile([("-O1", "-c", library), ("-O0", "-x", "c++-header", header)], folder)


def _link(generated: Path, runtime: Path, executable: Path, optimise: bool, waves: bool) -> None:
    main = cocotb_config.share_dir / "lib" / "verilator" / "verilator.cpp"
    files = sorted(generated.glob("*.cpp"), key=lambda file: -file.stat().st_size)
    hot = [file for file in files if optimise and "__Slow" not in file.name]
    size = sum(file.stat().st_size for file in hot)
    shares = min(len(hot), 1 if size < SMALL_DESIGN_BYTES else 2 * JOBS)
    units = [("-O1", hot[share::shares]) for share in range(shares)]
    units.append(("-O0", [main, *(file for file in files if file not in hot)]))
    common = ["-c", "-I.", "-include", str(runtime / "runtime.h"), *(["-DVM_TRACE=1"] * waves)]
    _compile(
        [
            [level, *common, str(_includes(generated / f"unit{index}.cc", members))]
            for index, (level, members) in enumerate(units)
        ],
        generated,
    )
    libraries = cocotb_config.libs_dir
    linking = f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lcocotbvpi_verilator", "-pthread"
    _call(CXX, *generated.glob("*.o"), runtime / "runtime.o", "-o", executable, *linking)


def build(
    sources: Sequence[Path],
    top: str,
    parameters: Mapping[str, int | str] | None = None,
    *,
    public: Sequence[str] = ("*",),
    arguments: Sequence[str] = (),
    optimise: bool = True,
) -> Path:
    """Return the simulator of `top`, which takes that name.

    cocotb sees the signals of `top` that match a pattern of `public`. `parameters` are
    SystemVerilog literals, and `arguments` go to Verilator. Short runs are quicker without
    `optimise`. With the argument `--trace-vcd`, the simulator accepts `--trace --trace-file FILE`.
    """
    toolchain = _toolchain()
    options = [
        *("--cc", "--vpi", "--timing", "--assert", "-O3", "--prefix", "Vtop"),
        *("--top-module", top, "--timescale", "1ns/1ps", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
        *(f"-G{name}={value}" for name, value in (parameters or {}).items()),
        *arguments,
    ]

    def make(folder: Path) -> None:
        runtime = cached(
            "verilator-runtime", toolchain, _make_runtime, "Compiling Verilator's library"
        )
        with tempfile.TemporaryDirectory() as scratch:
            generated = Path(scratch)
            control = generated / "public.vlt"
            rules = (f'public_flat_rw -module "{top}" -var "{name}"\n' for name in public)
            control.write_text("".join(["`verilator_config\n", *rules]))
            verilate(*options, "-Mdir", generated, control, *sources)
            _link(generated, runtime, folder / top, optimise, "--trace-vcd" in arguments)

    parts: list[str | Path] = [
        *toolchain,
        *options,
        *public,
        str(optimise),
        Path(__file__),
        *sources,
    ]
    return cached("simulators", parts, make, "Compiling the simulator") / top


def environment(executable: Path, test_module: str, results: Path) -> dict[str, str]:
    """The environment in which `executable` runs the cocotb tests of `test_module`."""
    libpython = find_libpython()
    if libpython is None:
        raise SimulationError(f"cocotb needs a Python with a shared library: {sys.executable}")
    return {
        **os.environ,
        "GPI_USERS": f"{libpython};{cocotb_config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "COCOTB_TOPLEVEL": executable.name,
        "COCOTB_TEST_MODULES": test_module,
        "COCOTB_RESULTS_FILE": str(results),
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "TOPLEVEL_LANG": "verilog",
    }


def run(
    executable: Path,
    test_module: str,
    cwd: Path,
    extra_env: Mapping[str, str] | None = None,
    plusargs: Sequence[str] = (),
) -> None:
    """Run a module of cocotb tests in `cwd`, where `$readmemh` looks, and raise if any fails."""
    results = cwd / "results.xml"
    results.unlink(missing_ok=True)
    done = subprocess.run(
        [executable, *plusargs],
        cwd=cwd,
        env={**environment(executable, test_module, results), **(extra_env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    tests, failures = get_results(results) if results.exists() else (0, 0)
    if done.returncode or failures or not tests:
        raise SimulationError(f"{test_module} failed on {executable.name}:\n{done.stdout[-4000:]}")

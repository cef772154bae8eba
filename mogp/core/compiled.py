"""The decorators by which mogp compiles with numba, and the cache of their machine code."""

import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba.core import caching, codegen, compiler, event
from numba.extending import register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates: callers pass the outputs in. That lets us turn off numba's
# reference counts (`_nrt`), whose atomic updates cost more than the simulator's own work.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_FASTMATH_FLAGS = {"reassoc", "contract"}


def jit(function: Function) -> Function:
    """Compile a function that Python calls, and cache the result on disk."""
    return _compile_entry_point(function, pipeline_class=_make_pipeline(_EntryLibrary))


def jit_branching(function: Function) -> Function:
    """As `jit`, with less optimisation: for code with many branches and short loops."""
    return _compile_entry_point(function, pipeline_class=_make_pipeline(_LightlyOptimisedLibrary))


def jit_fastmath(function: Function) -> Function:
    """As `jit`, but sums may be reordered, which lets loops use vector instructions."""
    return _compile_entry_point(function, fastmath=_FASTMATH_FLAGS)


def jit_helper(function: Function) -> Function:
    """Compile a function into its compiled callers. Called from Python, it stays Python."""
    pipeline = _make_pipeline(_HelperLibrary)
    return cast(Function, register_jitable(**_OPTIONS, pipeline_class=pipeline)(function))


def jit_helper_fastmath(function: Function) -> Function:
    """A helper of `jit_fastmath` functions, whose sums may be reordered too."""
    return cast(Function, register_jitable(**_OPTIONS, fastmath=_FASTMATH_FLAGS)(function))


def _compile_entry_point(function: Function, **options: Any) -> Function:
    dispatcher: Any = numba.njit(**_OPTIONS, **options)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT returns the function unchanged
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _HelperLibrary(codegen.JITCodeLibrary):
    """A helper, as LLVM code for its callers to link.

    By default numba optimises each helper with its callees, and emits machine code for it that
    nothing runs. For the simulator, that is half of the compile time.
    """

    def _optimize_functions(self, ll_module: llvm.ModuleRef) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        """Link its callees only now. Done earlier, every helper would hold copies of its own."""
        helpers, others = [self], {}
        for helper in helpers:
            for callee in helper._linking_libraries:
                if not isinstance(callee, _HelperLibrary):
                    others[callee] = callee._get_module_for_linking()
                elif callee not in helpers:
                    helpers.append(callee)
        linked = self._final_module.clone()
        # The others come last, since their functions are linked only if something calls them.
        for module in (*(helper._final_module for helper in helpers[1:]), *others.values()):
            linked.link_in(module, preserve=True)
        for function in linked.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"  # so that two callers' copies can be merged
        return linked

    @property
    def codegen(self) -> Any:
        """A stub: numba calls it to store a pointer in the machine code, and a helper has none."""
        return SimpleNamespace(set_env=lambda name, env: None)


class _EntryLibrary(codegen.JITCodeLibrary):
    """A function that Python calls. Its helpers are private to it, which lets them be inlined."""

    def _optimize_final_module(self) -> None:
        for helper in self._final_module.functions:
            if helper.linkage == llvm.Linkage.linkonce_odr:
                helper.linkage = "internal"
        self._optimize()

    def _optimize(self) -> None:
        super()._optimize_final_module()


class _LightlyOptimisedLibrary(_EntryLibrary):
    def _optimize(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        options.loop_unrolling = options.loop_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


@functools.cache
def _make_pipeline(library: type[codegen.JITCodeLibrary]) -> type[compiler.Compiler]:
    """numba's own compiler, with its output kept in this kind of library."""

    class Pipeline(compiler.Compiler):
        def compile_extra(self, func: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), func.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(func)

    return Pipeline


class _Locator(caching.UserProvidedCacheLocator):
    """Names the cache folder by a digest of the sources, so copies of one version share it."""

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Self:
        return cls(py_func, py_file)

    def __init__(self, py_func: Any, py_file: str) -> None:
        super().__init__(py_func, py_file)
        root = Path(cast(Any, numba.config).CACHE_DIR or user_cache_path("mogp"))
        self._cache_path = str(root / cache_key(_subpackage_of(Path(py_file))) / py_func.__module__)


class _Cache(caching.FunctionCache):
    """A cache only saves time: if it is damaged or cannot be written, compile and carry on."""

    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes = [_Locator]  # noqa: RUF012 (numba's own type)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
            super().save_overload(sig, data)


def _subpackage_of(source: Path) -> Path:
    """The top-level subpackage of mogp that holds a file."""
    root = Path(__file__).parents[1]
    return next((folder for folder in source.parents if folder.parent == root), source.parent)


@functools.cache
def cache_key(subpackage: Path) -> str:
    """A digest of all that the compiled code in one folder can depend on.

    numba notices neither an edit to a callee in another file nor a change of NUMBA_BOUNDSCHECK.
    """
    core = Path(__file__).parent
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    digest.update(Path(__file__).read_bytes())
    callees = ["gp", "dialogue"] if subpackage.name == "commands" else ["gp"]
    for folder in (core, *map(core.with_name, callees), subpackage):
        for path in sorted(folder.rglob("*.py")):
            if b"from mogp.core.compiled import" in (source := path.read_bytes()):
                digest.update(source)
    return digest.hexdigest()[:16]


class _Announcer(event.Listener):
    announced = False

    def on_start(self, event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            print("Compiling. This takes about 15 seconds and happens once.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Say on standard error if code inside this block has to be compiled."""
    with event.install_listener("numba:compile", _Announcer()):
        yield

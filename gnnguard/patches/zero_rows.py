"""Run a user's function on zero rows.

Skipping the function would lose its output's shape and the zero gradients that
DistributedDataParallel waits for. So it runs on the real, empty input. Only where the program
would then end, for lack of rows, does it get two dummy rows whose result is cut to none.
"""

from __future__ import annotations

import contextlib
import dis
import random
import re
import threading
import warnings
from typing import Any, Callable, Iterable, Iterator, Mapping

import numpy
import torch
from torch import Tensor
from torch.nn import Module

from ..core.errors import GuardError, is_interruption
from ..core.site import Site, in_library
from ..guards.failures import BAD_INPUT
from .empty_tensors import tolerating_empty_tensors

DUMMY_ROWS = 2  # BatchNorm refuses one
_NAMES_EMPTINESS = re.compile(r"(?<!dimension )(?<!dim )\b0\b|empty|zero", re.IGNORECASE)
_thread = threading.local()


def dummy_rows(like: Tensor, dim: int = 0) -> Tensor:
    """Rows shaped as those of the empty tensor `like`, and tied to it for autograd."""
    shape = list(like.shape)
    shape[dim] = DUMMY_ROWS
    if not like.is_floating_point():
        return like.new_zeros(shape)  # a valid index
    return like.new_ones(shape) + zero_link([like])


def zero_link(tensors: Iterable[Tensor]) -> Any:
    """A zero that depends on each tensor. Empty slices keep NaN and inf out of it."""
    zeros = [t.reshape(-1)[:0].sum() for t in tensors if t.requires_grad]
    return sum((zero.to(zeros[0].device) for zero in zeros), 0)


def emptied(result: Any, inputs: Iterable[Tensor], dim: int = 0) -> Any:
    """Drop the dummy rows from a tensor or a dict of tensors.

    Backward must not pass through them, where 0 * inf would give NaN. So the result is tied
    directly to the inputs and parameters that they came from.
    """
    inputs = list(inputs)
    if isinstance(result, Mapping):
        return {name: emptied(value, inputs, dim) for name, value in result.items()}
    empty = result.detach().narrow(dim, 0, 0).clone()
    if not result.requires_grad:
        return empty
    return empty + zero_link(_sources(result, inputs)).to(empty.device, empty.dtype)


def _sources(result: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    stops = {tensor.grad_fn: tensor for tensor in inputs if tensor.grad_fn is not None}
    found = []
    seen = set()
    waiting: list[Any] = [result.view_as(result).grad_fn]
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        parents = [parent for parent, _ in node.next_functions]
        if node in stops:
            found.append(stops[node])
        elif hasattr(node, "variable"):
            found.append(node.variable)
        elif getattr(node, "_saved_sparse", False) and hasattr(parents[0], "variable"):
            table = parents[0].variable  # SparseAdam refuses a dense gradient
            no_ids = table.new_zeros(0, dtype=torch.long)
            found.append(torch.nn.functional.embedding(no_ids, table, sparse=True))
        else:
            waiting += parents
    return found


def lacks_rows(error: Exception) -> bool:
    """Whether an op failed on an empty tensor. What the user's own code raises is never that."""
    if not isinstance(error, (*BAD_INPUT, ZeroDivisionError)) or isinstance(error, GuardError):
        return False
    place: Any = error.__traceback__
    while place.tb_next is not None:
        place = place.tb_next
    deliberate = place.tb_frame.f_code.co_code[place.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    if (deliberate and not in_library(place.tb_frame)) or is_interruption(error):
        return False
    return _NAMES_EMPTINESS.search(str(error)) is not None


def run(
    site: Site,
    owner: object,
    device: torch.device,
    on_zero_rows: Callable[[], Any],
    on_dummy_rows: Callable[[], Any],
    zero_rows_are_harmful: bool = False,
) -> Any:
    """The result on zero rows, or else on dummy rows. If both fail, the first error is raised."""

    def attempt_on_dummy_rows() -> Any:
        if getattr(_thread, "unasked", False):
            return None
        try:
            with traceless(owner, device):
                result = on_dummy_rows()
        except Exception as error:
            if is_interruption(error):
                raise
            return None
        site.stepped_in()
        return result

    result = attempt_on_dummy_rows() if zero_rows_are_harmful else None
    if result is not None:
        return result
    try:
        with tolerating_empty_tensors(site, run.__code__):
            return on_zero_rows()
    except Exception as error:
        if not zero_rows_are_harmful and lacks_rows(error):
            result = attempt_on_dummy_rows()
        if result is None:
            raise
    return result


def run_unasked(site: Site, owner: object, device: torch.device, call: Callable[[], Any]) -> Any:
    """Make a call that upstream leaves out: on zero rows only, silently, and None if it fails."""
    earlier = getattr(_thread, "unasked", False)
    _thread.unasked = True
    try:
        with traceless(owner, device), warnings.catch_warnings(), tolerating_empty_tensors(site):
            warnings.simplefilter("ignore")
            return call()
    except Exception as error:
        if is_interruption(error):
            raise
        return None
    finally:
        _thread.unasked = earlier


@contextlib.contextmanager
def traceless(owner: object, device: torch.device) -> Iterator[None]:
    """Restore the random streams, and the buffers of `owner` and of each module called inside."""
    buffers: dict[tuple[Module, str], tuple[Tensor, Tensor]] = {}
    lazy: set[Module] = set()
    thread = threading.get_ident()

    def remember(root: object, inputs: object = None) -> None:
        if not isinstance(root, Module) or threading.get_ident() != thread:
            return
        for module in root.modules():
            if any("Uninitialized" in type(t).__name__ for t in module.parameters(recurse=False)):
                lazy.add(module)
            for name, buffer in module.named_buffers(recurse=False):
                if "Uninitialized" in type(buffer).__name__:
                    lazy.add(module)
                elif (module, name) not in buffers:
                    buffers[module, name] = buffer, buffer.detach().clone()

    remember(getattr(owner, "__self__", owner))
    watch = getattr(torch.nn.modules.module, "register_module_forward_pre_hook", None)
    hook = watch(remember) if watch else None
    streams = torch.get_rng_state(), random.getstate(), numpy.random.get_state()
    cuda_stream = torch.cuda.get_rng_state(device) if device.type == "cuda" else None
    try:
        yield
    finally:
        if hook is not None:
            hook.remove()
        for (module, name), (buffer, saved) in buffers.items():
            setattr(module, name, buffer)
            if buffer.is_sparse or buffer.shape != saved.shape:
                buffer.data = saved
            elif not torch.equal(buffer, saved):
                buffer.data.copy_(saved)  # through .data: a pending backward may have saved it
        for module in lazy:
            getattr(module, "reset_running_stats", lambda: None)()
        if not lazy:  # the numbers that initialised a lazy module must not be drawn twice
            torch.set_rng_state(streams[0])
            random.setstate(streams[1])
            numpy.random.set_state(streams[2])
            if cuda_stream is not None:
                torch.cuda.set_rng_state(cuda_stream, device)

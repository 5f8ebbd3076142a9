"""What lasts from one product to the next, and the order that the calls must come in."""

from typing import Any

from ascsim.device import launch_scope
from ascsim.engine import kernel_calls
from ascsim.kernel.enums import Memory
from ascsim.kernel.scalars import Number
from ascsim.library import calls
from ascsim.library.matmul import fitness, sharing
from ascsim.library.matmul.jobs import Job
from ascsim.library.matmul.rules import Types
from ascsim.library.matmul.settings import Callback, Settings
from ascsim.library.matmul.vocabulary import ENUMS

IterateMode = ENUMS["IterateMode"]


def _unended() -> tuple[Any, ...]:
    """The key of the running core's object that still holds the shared memory."""
    return "unended matmul", *kernel_calls.core_info()[:5]


class Sequencing(Settings):
    def __init__(
        self, types: Types, config: Any, constant: Any, callbacks: tuple[Callback, ...], policy: Any, is_remote: bool
    ) -> None:
        """`is_remote` says that its settings travel to the cube core in requests."""
        self._policy, self._is_remote = policy, is_remote
        self._checked: Any = None
        self._reads_ub = False
        # In mixed mode, what the next request is to carry, and the shape that the cube core has.
        self._unsent: dict[str, None] = {}
        self._turned = [False, False]
        self._sent_single: list[int] = []
        super().__init__(types, config, constant, callbacks)

    def _require_switch(self, call: str, switch: str, is_on: Any) -> None:
        if self._is_remote and not is_on:
            message = f"the cube core has no code for {call}, which the MatmulConfig's {switch} leaves out"
            calls.report("bad-parameter", message, f"change {switch}, or leave the call out")

    def _set_input(self, index: int, value: Any, transpose: Any) -> None:
        super()._set_input(index, value, transpose)
        self._unsent[f"SetTensor{'AB'[index]}"], self._turned[index] = None, bool(transpose)

    def set_bias(self, tensor: Any) -> None:
        super().set_bias(tensor)
        self._unsent["SetBias"] = None
        if not self._is_remote:
            self._is_fresh = True
            self._restart()

    def set_tail(self, tail_m: Number = -1, tail_n: Number = -1, tail_k: Number = -1) -> None:
        before = self._single
        super().set_tail(tail_m, tail_n, tail_k)
        if self._single != before:
            self._unsent["SetTail"] = None
            self._require_switch("SetTail", "enableSetTail", self._config.enable_set_tail)

    def set_quant_vector(self, quant_vector: Any) -> None:
        super().set_quant_vector(quant_vector)
        self._require_switch("SetQuantVector", "enableQuantVector", self._config.enable_quant_vector)

    def set_org_shape(
        self, org_m: Number, org_n: Number, org_ka: Number, org_kb: Number = None, org_kc: Number = None
    ) -> None:
        before = self._whole[:4]
        super().set_org_shape(org_m, org_n, org_ka, org_kb, org_kc)
        self._require_switch(
            "SetOrgShape", "enableSetOrgShape", self._config.enable_set_org_shape or self._whole[:4] == before
        )
        self._send_alone("SetOrgShape")

    def set_user_def_info(self, tiling_ptr: Any) -> None:
        super().set_user_def_info(tiling_ptr)
        self._send_alone("SetUserDefInfo")

    def _send_alone(self, call: str) -> None:
        """Such a call is a request of its own, and so wipes what the next one was to carry."""
        if self._is_remote and self._unsent:
            message = f"in mixed mode {call} undoes the {' and '.join(self._unsent)} before it"
            calls.report("bad-parameter", message, f"call {call} first", "warning")
            self._single, self._is_fresh = self._sent_single or self._single, False
            self._forget_sent()

    def _forget_sent(self) -> None:
        """A request carries the bias and the transpositions, and the next one starts without them."""
        self._bias, self._sent_single, self._unsent = None, self._single, {}
        self._inputs = [given and (given[0], False, given[2]) for given in self._inputs]

    def _begin(self, call: str, mode: Any, *, stays_open: bool = False) -> Job:
        """The job of a new product."""
        job, is_batch = self._job(), mode >= IterateMode.ITERATE_MODE_BATCH
        if not self._is_fresh and (self._is_remote or not is_batch):
            message = f"{call} computes nothing, since no matrix has been set since the last product"
            calls.report("bad-parameter", message, "call SetTensorA and SetTensorB before each product")
        if self._checked != (job.tiling, self._single):
            self._checked = job.tiling, self._single
            fitness.check_tiling(self._config, self._types, self._policy, job.tiling, self._single)
            if self._config.do_ib_share_norm and not self._is_direct:
                sharing.check(job, self._types)
        # The cube core's code for IterateAll comes with that for Iterate.
        modes = mode | IterateMode.ITERATE_MODE_NORMAL * (mode == IterateMode.ITERATE_MODE_ALL)
        self._require_switch(call, "iterateMode", self._config.iterate_mode & modes)
        self._note_use(stays_open or not (self._is_remote or is_batch))
        places = (job.a.place, job.b.place, job.bias)
        self._is_fresh, self._reads_ub = False, any(place and place.memory == Memory.UB for place in places)
        for name, given, was_turned in zip("AB", self._inputs, self._turned, strict=True):
            if given and was_turned and not given[1]:
                message = f"in mixed mode {name} is no longer transposed, since it was not set again for this product"
                calls.report("bad-parameter", message, f"call SetTensor{name} before each product", "warning")
        if self._is_remote:
            self._forget_sent()
        return job

    def _note_use(self, needs_end: bool) -> None:
        """In mixed mode the cube core ends every product by itself, but for a synchronous Iterate."""
        key = _unended()
        if launch_scope.kept.pop(key, self) is not self:
            message = "this Matmul starts while another, whose memory it shares, has not been ended"
            calls.report("queue-misuse", message, "call End on that one first", "warning")
        if needs_end:
            launch_scope.kept[key] = self

    def _note_end(self) -> None:
        if launch_scope.kept.get(_unended()) is self:
            del launch_scope.kept[_unended()]

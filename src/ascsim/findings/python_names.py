"""How Python spells the names that the table and the rules give in C++."""

import functools
import re

from ascsim.elements import BY_SHORT_NAME
from ascsim.isa import ARCHS, buffers

_IRREGULAR = {
    "And": "bitwise_and",
    "Or": "bitwise_or",
    "Not": "bitwise_not",
    "EnQue": "enque",
    "DeQue": "deque",
    "TransDataTo5HD": "trans_data_to_5hd",
    "ICachePreLoad": "icache_preload",
    "GetTPipePtr": "get_tpipe_ptr",
    "GetSysWorkSpacePtr": "get_sys_workspace",
    "SetFixpipePreQuantFlag": "set_fix_pipe_pre_quant_flag",
}
# The library's own names, which its faces add as they are loaded.
ADDED: dict[str, str] = {}
# Whole phrases, which go before single names.
_PHRASES = {
    r"(\w+)<HardEvent::(\w+)>\((?:EVENT_ID)?(\d+)\);": r"asc.\1(asc.HardEvent.\2, \3)",
    r"(\w+)<HardEvent::(\w+)>\(id\);": r"asc.\1(asc.HardEvent.\2, event_id)",
    r"auto id = GetTPipePtr\(\)->(\w+)\W+HardEvent::(\w+).*;": r"event_id = asc.GetTPipePtr().\1(asc.HardEvent.\2)",
    r"PipeBarrier<(\w+)>\(\);": r"asc.pipe_barrier(asc.PipeID.\1)",
    r"(\w+)<T, CacheLine::(\w+)>\((.*)\);": r"asc.\1(asc.CacheLine.\2, \3)",
    r"(?m)^(\w+\(\));": r"asc.\1",
    r"__mix__\((\d), 0\)": r"MIX_AIC_\1_0",
    r"__mix__\(0, (\d)\)": r"MIX_AIV_\1_0",
    r"__mix__\((\d), (\d)\)": r"MIX_AIC_\1_\2",
    r"__vector__": "AIV_ONLY",
    r"__cube__": "AIC_ONLY",
    r"memory from aclrtMalloc": "an array argument",
}


@functools.cache
def spelled(name: str) -> str:
    return _IRREGULAR.get(name) or re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


@functools.cache
def methods() -> frozenset[str]:
    return frozenset(member for text in buffers.CLASSES.values() for member in text.split())


@functools.cache
def _words() -> dict[str, str]:
    functions = [function for arch in ARCHS.values() for function in arch.functions]
    fields = (field.name for arch in ARCHS.values() for record in arch.records.values() for field in record.fields)
    arguments = (argument.name for function in functions for argument in function.arguments)
    names = {*methods(), *(function.name for function in functions), *fields, *arguments}
    return {name: spelled(name) for name in names} | {dtype.cpp: dtype.name for dtype in BY_SHORT_NAME.values()}


def translated(text: str) -> str:
    """A finding's words for the author of a Python kernel. The author's own names, in backticks, stay."""
    for pattern, replacement in _PHRASES.items():
        text = re.sub(pattern, replacement, text)
    return re.sub(r"`[^`]*`|\S+:\d+|\w+", lambda word: _words().get(word[0]) or ADDED.get(word[0], word[0]), text)

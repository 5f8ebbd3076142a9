"""The engine's side of TPipe, queues, pools and tensors. Their C++ classes are in sdk/include/ascsim/."""

from ascsim.isa.model import Family, native, steady

FAMILY = Family()
instruction = FAMILY.instruction

# Such an instruction overwrites its first parameters with the start, the length and the lease.
_GIVES = "gives_memory"

instruction("TPipe", native("open_pipe"))
instruction("Reset", native("reset_pool", "pool how"))
instruction("InitBufPool", native("create_pool", "previous parent memory length maxBuffers shared"), traits=_GIVES)
instruction("InitQueue", native("create_queue", "previous pool memory source target depth isPlain isLoop"))
instruction("InitBuffer", native("add_buffer", "queue pool address length fromTop later"))
instruction("LocalTensor", steady("static_buffer", "memory address length isAllocator"), traits=_GIVES)
instruction("PopStackBuffer", native("spare_buffer", "memory"), traits=_GIVES)
instruction("Get", steady("get_buffer", "queue offset length hasLength elementBits"), traits=_GIVES)
instruction("AllocTensor", steady("alloc_tensor", "queue"), traits=_GIVES)
instruction("FreeTensor", steady("free_tensor", "queue buffer"))
instruction("EnQue", steady("enqueue", "queue buffer source target"))
instruction("DeQue", steady("dequeue", "queue buffer source target"), traits=_GIVES)
instruction("FreeAllEvent", native("free_events", "queue"))
instruction("QueryQueue", steady("query_queue", "queue what"))
instruction("UserTag", native("user_tag", "buffer store value"))
# The fourth word of its answer is the buffer's state.
instruction("GetBufferAddr", native("find_buffer", "buffer length lease state"), traits=_GIVES)
instruction("GetSize", native("size_unset"))
instruction("EventID", steady("event_id", "source target request id"))

# Scalar accesses have their own entries into the engine. These name them in findings.
_SCALAR = steady("hint")
for _name in ("GetValue", "SetValue", "Load", "Store"):
    instruction(_name, _SCALAR, "S", "tensor:GM|UB@1")

# The classes and members that the headers offer, for `ascsim api`.
CLASSES = {
    "LocalTensor": "GetValue SetValue operator() operator[] GetPhyAddr ReinterpretCast GetSize SetSize GetLength "
    "SetBufferLen GetPosition SetUserTag GetUserTag SetShapeInfo GetShapeInfo SetAddrWithOffset SetAddr "
    "GetBufferHandle InitBuffer address_",
    "GlobalTensor": "SetGlobalBuffer GetValue SetValue operator() operator[] GetPhyAddr ReinterpretCast GetSize "
    "SetShapeInfo GetShapeInfo SetL2CacheHint address_",
    "TPipe": "Init InitBuffer InitBufPool AllocEventID FetchEventID ReleaseEventID Reset Destroy DestroyWithoutPipeAll "
    "GetAbsAddr",
    "TQueBind": "AllocTensor FreeTensor EnQue DeQue VacantInQue HasTensorInQue GetTensorCountInQue HasIdleBuffer "
    "FreeAllEvent GetState FreeBuffer GetBufferAddr InitStartBufHandle InitBufHandle",
    "TQue": "",
    "TSCM": "",
    "TBuf": "Get GetWithOffset AllocTensor FreeTensor EnQue DeQue GetState FreeBuffer GetBufferAddr",
    "TBuffAddr": "",
    "TBufPool": "InitBuffer InitBufPool Reset",
    "TQueSync": "SetFlag WaitFlag",
    "LocalMemAllocator": "Alloc GetCurAddr",
    "GroupBarrier": "Arrive Wait GetWorkspaceLen",
    "ListTensorDesc": "Init GetDesc GetDataPtr GetSize",
    "TensorDesc": "SetShapeAddr GetDim GetIndex GetShape GetDataPtr GetDataObj",
    "AscendCUtils": "GetBitSize GetC0Size GetC0Count GetDefaultBlockNum SetMask SetMaskCount SetMaskNorm ResetMask "
    "SetOverflow",
    "ShapeInfo": "",
}

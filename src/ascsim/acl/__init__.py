"""The acl runtime calls. Importing a family registers its functions."""

from ascsim.acl import (
    capturing,
    contexts,
    copies,
    hardware_sync,
    kernels,
    memory,
    ordering,
    queries,
    rtc,
    tdt,
    virtual_memory,
)

FAMILIES = (capturing, contexts, copies, hardware_sync, kernels, memory, ordering, queries, rtc, tdt, virtual_memory)

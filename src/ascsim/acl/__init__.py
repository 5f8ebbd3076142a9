"""The acl runtime calls. Importing a family registers its functions."""

from ascsim.acl import capturing, contexts, copies, kernels, memory, ordering, queries, rtc, tdt, virtual_memory

FAMILIES = (capturing, contexts, copies, kernels, memory, ordering, queries, rtc, tdt, virtual_memory)

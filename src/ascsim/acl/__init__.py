"""The acl runtime calls. Importing a family registers its functions."""

from ascsim.acl import contexts, kernels, memory, ordering, queries, rtc, tdt

FAMILIES = (contexts, kernels, memory, ordering, queries, rtc, tdt)

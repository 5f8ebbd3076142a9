"""The acl runtime calls. Importing a family registers its functions."""

from ascsim.device.acl import contexts, kernels, memory, ordering, queries

FAMILIES = (contexts, kernels, memory, ordering, queries)
